from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.core.management import call_command
from django.db.models.signals import post_migrate


def create_cache_table(*, using: str, **kwargs: Any) -> None:
    """Sign-in throttles are counted there. No model describes it, so no generated migration would make it."""
    call_command("createcachetable", database=using, verbosity=0)


class AccountsConfig(AppConfig):
    name = "approvals_project.accounts"

    def ready(self) -> None:
        for module in ("events", "mails"):  # their receivers, event types and job
            import_module(f"{self.name}.{module}")
        post_migrate.connect(create_cache_table, sender=self)
