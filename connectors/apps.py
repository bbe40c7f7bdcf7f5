from importlib import import_module

from django.apps import AppConfig

# Importing each of these registers its events, actions or sources.
MODULES = ["events", "email.actions", "gmail.actions", "governance.actions", "http.sources", "slack.actions"]


class ConnectorsConfig(AppConfig):
    name = "connectors"
    verbose_name = "Actions and connections"

    def ready(self) -> None:
        for module in MODULES:
            import_module(f"connectors.{module}")
