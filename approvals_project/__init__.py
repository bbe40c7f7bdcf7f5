"""The Django project: settings, URLs, the ASGI entry, background processes, accounts and the `countersign` command."""
