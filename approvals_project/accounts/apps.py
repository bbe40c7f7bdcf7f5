from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "approvals_project.accounts"

    def ready(self) -> None:
        for module in ("events", "mails"):  # their receivers, event types and job
            import_module(f"{self.name}.{module}")
