"""The real settings, and one more action: the benchmark's effect."""

from importlib import import_module

from django.apps import AppConfig

from approvals_project.settings import *  # noqa: F403
from approvals_project.settings import INSTALLED_APPS
from benchmarks.effect import take_effect


class BenchmarkConfig(AppConfig):
    name = "benchmarks"

    def ready(self) -> None:
        actions = import_module("connectors.actions")
        action = actions.Action(id="bench.effect", run=lambda call: take_effect(call.input["key"]))
        actions.register(action.id)(lambda configuration: action)


INSTALLED_APPS = [*INSTALLED_APPS, "benchmarks.settings.BenchmarkConfig"]
