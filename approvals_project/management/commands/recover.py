from typing import Any

from django.core.management import CommandError

from approvals_project.backups import recover
from approvals_project.management.base import CountersignCommand
from trust.models import Workspace


class Command(CountersignCommand):
    help = (
        "Run once on a restored database, before serving it. Pauses every workspace, and hands each approved action "
        "that had not finished to a person, since it may have run after the backup was made."
    )

    def handle(self, **options: Any) -> None:
        if not (workspaces := Workspace.objects.order_by("slug")):
            raise CommandError("This database has no workspace. Restore the backup first.")
        for workspace in workspaces:
            self.stdout.write(f"{workspace.slug}: paused. Actions that may or may not have run: {recover(workspace)}.")
        self.stdout.write("Settle those under Needs attention, look over what is pending, then resume in the admin.")
