"""Gives each signed-in request its member and actor, in the workspace that the person has chosen."""

from collections.abc import Callable, Iterable, Mapping

from django.http import HttpRequest, HttpResponseBase

from trust.actors import Actor, acting_as
from trust.models import Member

WORKSPACE_SESSION_KEY = "workspace"
_METHOD_NAMES = {"socialaccount": "sso", "password_reset": "mailed_link"}


class MemberRequest(HttpRequest):
    """For annotations: a request that has passed `actor_middleware`. Both are `None` for a stranger."""

    member: Member
    actor: Actor


def actor_middleware(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        actor = _actor_of(request)
        vars(request).update(actor=actor, member=actor and actor.member)
        with acting_as(actor):
            return get_response(request)

    return middleware


def sign_in_methods(steps: Iterable[Mapping[str, object]]) -> list[str]:
    """allauth's records of how someone proved who they are, in the audit stream's words."""
    methods = (str(step.get("type") or step["method"]) for step in steps)
    return list(dict.fromkeys(_METHOD_NAMES.get(method, method) for method in methods))


def _actor_of(request: HttpRequest) -> Actor | None:
    if not request.user.is_authenticated:
        return None
    memberships = list(Member.objects.active().filter(user=request.user).order_by("id"))
    if not memberships:
        return None
    chosen = request.session.get(WORKSPACE_SESSION_KEY)
    member = next((member for member in memberships if member.workspace_id == chosen), memberships[0])
    methods = sign_in_methods(request.session.get("account_authentication_methods", []))
    via = "admin" if request.path_info.startswith("/admin/") else "inbox"
    return Actor.of(member, via=via, signed_in_with="+".join(methods) or "session")
