"""The links that answer an item without a sign-in: a request's own, and those in a person's mail."""
