"""The routes for items."""
