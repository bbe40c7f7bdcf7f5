"""Connected accounts, and consent to act as a user."""
