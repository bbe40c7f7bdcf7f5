"""Request Approval, and the links that answer items."""
