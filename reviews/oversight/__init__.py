"""The Oversight page, and decisions as evidence."""
