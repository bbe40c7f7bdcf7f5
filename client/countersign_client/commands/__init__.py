"""The `countersign-client` command."""
