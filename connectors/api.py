from typing import Any, Literal

from django.http import HttpResponse
from django.urls import path
from rest_framework.request import Request

from connectors.actions import Action
from connectors.catalogue import catalogue
from trust.api.base import Endpoint, answer, operation
from trust.api.shapes import Page, Paging, Shape
from trust.configuration import configuration_of


class CatalogueEntry(Shape):
    id: str
    name: str
    version: str
    description: str
    external: bool
    approval_required: bool
    repeatable: bool
    run_by: Literal["server", "caller"]
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    sensitive: list[str]


def _entry(action: Action) -> CatalogueEntry:
    return CatalogueEntry.model_validate(vars(action) | {"run_by": "server" if action.run else "caller"})


class ActionList(Endpoint):
    @operation("actions_list", query=Paging, answers=Page[CatalogueEntry])
    def get(self, request: Request) -> HttpResponse:
        """The catalogue. An agent sees the actions that it may propose."""
        configuration = configuration_of(self.actor.workspace)
        actions = sorted(catalogue(configuration).values(), key=lambda action: action.id)
        if agent := self.actor.agent:
            actions = [action for action in actions if configuration.agents[agent.slug].may_propose(action.id)]
        return answer(Page[CatalogueEntry].of(actions, self.query(Paging), _entry))


urlpatterns = [path("actions", ActionList.as_view())]
