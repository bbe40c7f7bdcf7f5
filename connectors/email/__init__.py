"""Mail through EMAIL_URL, or into the outbox folder when there is none."""
