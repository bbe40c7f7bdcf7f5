"""Notices by mail, Slack and webhook."""
