"""Request Approval: items that release nothing on the server."""
