"""Copying a live SQLite installation, and making any restored database safe to start."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from connectors import executions
from connectors.models import Execution
from reviews.models import ReviewItem
from trust.actors import Actor, acting_as
from trust.audit import RESTORED
from trust.errors import Invalid
from trust.models import Workspace

IN_DOUBT = "The database was restored from a backup. This may have run after the backup was made."


def back_up(folder: Path) -> None:
    """Make `folder` a whole data folder: the database at one instant, and the generated keys. All or nothing."""
    if connection.vendor != "sqlite":
        raise Invalid("Back PostgreSQL up with pg_dump, and keep the keys too. docs/deployment.md has the steps.")
    if folder.exists():
        raise Invalid(f"{folder} exists. Name a new folder, so that no earlier backup is lost.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir(mode=0o700)
        connection.ensure_connection()
        # A plain copy of the file would miss whatever is still in the write-ahead log.
        with closing(sqlite3.connect(draft / "db.sqlite3")) as copy:
            connection.connection.backup(copy)
            if (finding := copy.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise Invalid(f"The database is damaged: {finding}")
        for key in settings.COUNTERSIGN_HOME.glob("*.key"):
            shutil.copy2(key, draft)
        draft.rename(folder)


def recover(workspace: Workspace) -> int:
    """The world went on after the backup, so nothing in it may run by itself. Returns how many are now in doubt."""
    with acting_as(Actor.automatic(workspace, via="cli")), transaction.atomic():
        workspace.change(paused=True)
        # Someone may have rejected these since.
        self_approving = list(ReviewItem.objects.filter(workspace=workspace, on_expire="approve").open())
        for item in self_approving:
            item.change(on_expire="expire")
        unfinished = list(workspace.executions.select_for_update().filter(status__in=Execution.UNFINISHED))
        for execution in unfinished:
            executions.finish(execution, Execution.Status.UNKNOWN, error=IN_DOUBT)
        data = {
            "inDoubt": [execution.item_id for execution in unfinished],
            "noLongerApprovedByDeadline": [item.pk for item in self_approving],
        }
        RESTORED.record(workspace_id=workspace.pk, data=data)
    return len(unfinished)
