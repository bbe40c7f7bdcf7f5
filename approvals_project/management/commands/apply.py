from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from approvals_project.management.base import CountersignCommand
from workflows.files.applying import FilesAtFault, apply_files


class Command(CountersignCommand):
    help = "Check every workspace file, print the changes, and apply all of them or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="print the changes without making them")

    def handle(self, *, folder: Path, workspace: str, dry_run: bool, **options: Any) -> None:
        try:
            report = apply_files(folder=folder, slug=workspace, dry_run=dry_run)
        except FilesAtFault as error:
            self.stderr.write(error.message)
            raise CommandError(f"{_count(len(error.faults), 'fault')}. Nothing was applied.") from None
        for file, line, message in report.warnings:
            self.stdout.write(f"{file}:{line}: warning: {message}")
        for text in [*report.changes, *(f"kept: {note}" for note in report.kept)]:
            self.stdout.write(text)
        changes = _count(len(report.changes), "change")
        if dry_run:
            self.stdout.write(f"Dry run: {changes} would be made to `{workspace}`.")
        else:
            self.stdout.write(f"Applied {changes} to `{workspace}`. workspaceSha {report.after.sha}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
