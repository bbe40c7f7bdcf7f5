"""Items as Slack messages, and their buttons as votes."""
