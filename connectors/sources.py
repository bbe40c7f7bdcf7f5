"""What a `sync` step reads. A kind of source is one function, from its settings and cursor to what is new."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from connectors.credentials import connector_options
from connectors.failures import Failure
from connectors.models import Source
from trust import jsondata
from trust.configuration import Configuration, configuration_of
from trust.errors import Refusal
from trust.jsondata import JSON, JSONObject
from trust.models import Workspace
from trust.specs import Spec

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Fetch:
    workspace: Workspace
    configuration: Configuration
    config: Any  # an instance of the kind's `config` class
    cursor: JSON = None
    agent: str = ""
    on_behalf_of: str = ""


@dataclass(frozen=True)
class Fetched:
    data: JSON
    cursor: JSON = None


@dataclass(frozen=True)
class SourceKind:
    config: type[Spec]
    fetch: Callable[[Fetch], Fetched]


KINDS: dict[str, SourceKind] = {}


def source_kind(name: str, *, config: type[Spec]) -> Callable[[Callable[[Fetch], Fetched]], SourceKind]:
    def register(fetch: Callable[[Fetch], Fetched]) -> SourceKind:
        KINDS[name] = SourceKind(config, fetch)
        return KINDS[name]

    return register


@dataclass(frozen=True)
class Synced:
    """What the step outputs for one source. Call `keep_cursor` in the transaction that stores it."""

    report: JSONObject
    source_id: int | None = None
    cursor: JSON = None

    def keep_cursor(self) -> None:
        if self.source_id and self.cursor is not None:
            Source.objects.filter(pk=self.source_id).update(cursor=self.cursor)


def sync(*, workspace: Workspace, slug: str, agent: str = "", on_behalf_of: str = "") -> Synced:
    """Fetch one source. Whatever goes wrong is reported, never raised: a source does not fail a run."""
    configuration = configuration_of(workspace)
    source = workspace.sources.filter(slug=slug).first()
    if source is None and slug in KINDS and connector_options(configuration, slug):
        source = Source(slug=slug, kind=slug)  # a connector's name reads it with the default settings
    if source is None:
        return Synced({"status": "unknown", "error": f"There is no source named {slug}."})
    if source.kind not in KINDS:
        return Synced({"status": "unknown", "error": f"There is no kind of source named {source.kind}."})
    kind = KINDS[source.kind]
    try:
        fetched = kind.fetch(
            Fetch(
                workspace=workspace,
                configuration=configuration,
                config=kind.config.parse(source.config),
                cursor=source.cursor,
                agent=agent,
                on_behalf_of=on_behalf_of,
            )
        )
        jsondata.check([fetched.data, fetched.cursor])
    except (Failure, Refusal) as error:
        return Synced({"status": "failed", "error": jsondata.storable(str(error))})
    except Exception as error:
        logger.exception("The source %s raised", slug)
        return Synced({"status": "failed", "error": f"The source stopped with {type(error).__name__}."})
    return Synced({"status": "ok", "data": fetched.data}, source.pk, fetched.cursor)
