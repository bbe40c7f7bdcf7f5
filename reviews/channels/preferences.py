"""The page where a person turns mail on or off, and sees what was sent to them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from connectors.email.outbox import mail_goes_to_outbox
from reviews.channels.health import failing_destinations
from trust.middleware import MemberRequest
from trust.pages import member_required

RECENT = 10


@require_http_methods(["GET", "HEAD", "POST"])
@member_required
def preferences(request: MemberRequest) -> HttpResponse:
    member = request.member
    if request.method == "POST":
        member.change(wants_email="wants_email" in request.POST)
        messages.success(request, "Mail is on." if member.wants_email else "Mail is off. Items still reach your inbox.")
        return redirect("channels:preferences")
    context = {
        "outbox": mail_goes_to_outbox(),
        "recent": member.workspace.deliveries.filter(member=member).select_related("item").order_by("-id")[:RECENT],
        "troubles": failing_destinations(member.workspace) if member.is_admin else [],
    }
    return render(request, "channels/preferences.html", context)
