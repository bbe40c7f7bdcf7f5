import sys
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.management import CommandError, CommandParser
from django.db import transaction

from approvals_project.accounts.events import PASSWORD_CHANGED, record_for
from approvals_project.management.base import CountersignCommand
from trust.actors import Actor, acting_as
from trust.models import Role, Workspace
from trust.people import add_member


class Command(CountersignCommand):
    help = "Add a person to a workspace, or change their role, groups or password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("verb", choices=["add"])
        parser.add_argument("email", metavar="EMAIL")
        parser.add_argument("--role", choices=Role.values, help="default: approver")
        parser.add_argument("--group", action="append", default=[], dest="groups", metavar="GROUP")
        parser.add_argument("--password-stdin", action="store_true", help="read their password from standard input")

    @transaction.atomic
    def handle(self, *, email: str, role: str | None, groups: list[str], **options: Any) -> None:
        workspace, _ = Workspace.objects.get_or_create(slug=options["workspace"])
        with acting_as(Actor.automatic(workspace, via="cli")):
            member = add_member(workspace=workspace, email=email, role=role, groups=groups)
        if options["password_stdin"]:
            password = sys.stdin.readline().rstrip("\r\n")
            if not password:
                raise CommandError("No password came on standard input.")
            validate_password(password, member.user)
            member.user.set_password(password)
            member.user.save(update_fields=["password"])
            record_for(member.user, PASSWORD_CHANGED, proven=False)
        self.stdout.write(f"{member.email} is an {member.role} of `{workspace.slug}`.")
        if not member.user.has_usable_password():
            self.stdout.write("They have no password yet. They can set one from the sign-in page, by mail.")
