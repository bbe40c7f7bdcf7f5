"""My Approvals."""
