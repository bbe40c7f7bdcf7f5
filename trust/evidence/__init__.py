"""The audit stream as a signed file, and the check of such a file. docs/audit.md gives the format."""
