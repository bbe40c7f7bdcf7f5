from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from approvals_project.management.base import CountersignCommand
from reviews.earned.backtest import Backtest, backtest_change
from workflows.files.applying import FilesAtFault, apply_files


class Command(CountersignCommand):
    help = "Check every workspace file, print the changes, and apply all of them or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="print and backtest the changes, and make none")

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
            if report.changes:
                result = backtest_change(workspace=report.workspace, before=report.before, after=report.after)
                for text in _describe(result):
                    self.stdout.write(text)
            self.stdout.write(f"Dry run: {changes} would be made to `{workspace}`.")
        else:
            self.stdout.write(f"Applied {changes} to `{workspace}`. workspaceSha {report.after.sha}")


def _describe(result: Backtest) -> Iterator[str]:
    if not result.replayed:
        return
    proposals = _count(result.replayed, "past proposal")
    yield f"Backtest against {proposals} since {result.since:%Y-%m-%d}, of which {result.reviewed} went to a person:"
    yield f"  {_count(result.saved, 'review')} saved, {result.added} added"
    if result.spot_checks:
        yield f"  about {_count(result.spot_checks, 'spot check')}"
    if result.refused:
        yield f"  {result.refused} refused outright"
    if result.unrefused:
        yield f"  {result.unrefused} refused then, let through now"
    yield f"  {len(result.misses)} let through that people stopped or changed"
    for miss in result.misses:
        yield f"    item {miss.id}, {miss.objection}: {miss.title}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
