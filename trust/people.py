"""Who is in a workspace."""

from collections.abc import Sequence

from django.contrib.auth.hashers import make_password
from django.db import transaction

from trust.models import Group, Member, Role, User, Workspace
from trust.rules import ADMINS


@transaction.atomic
def add_member(*, workspace: Workspace, email: str, role: str | None = None, groups: Sequence[str] = ()) -> Member:
    """Make the user and their membership as needed. A member keeps their role unless one is given."""
    email = email.strip().lower()
    User(email=email).clean_fields(exclude=["password"])
    user, _ = User.objects.get_or_create(email=email, defaults={"password": make_password(None)})
    member, _ = Member.objects.get_or_create(workspace=workspace, user=user, defaults={"role": role or Role.APPROVER})
    member.change(role=role or member.role, is_active=True)
    for name in groups:
        Group(name=name.strip()).clean_fields(exclude=["workspace"])
        member.groups.add(Group.objects.get_or_create(workspace=workspace, name=name.strip().lower())[0])
    return member


def known_approvers(workspace: Workspace) -> set[str]:
    """Every name that a policy could give as an approver today."""
    people = workspace.members.voters().values_list("user__email", flat=True)
    groups = workspace.groups.values_list("name", flat=True)
    return {ADMINS, *people, *groups, *(agent.handle for agent in workspace.agents.active())}
