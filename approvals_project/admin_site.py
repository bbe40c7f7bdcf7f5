"""The admin site. Rights come from a person's role in the workspace, and signing in belongs to allauth."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from trust.jsondata import scalar_problem


class Site(admin.AdminSite):
    site_title = site_header = "Countersign"
    index_title = "Overview"
    empty_value_display = "—"

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        # Django and allauth register pages that know nothing of workspaces, and would show everyone's rows.
        if hasattr(admin_class, "workspace_field"):
            super().register(model_or_iterable, admin_class, **options)

    def has_permission(self, request: Any) -> bool:
        return request.actor is not None and request.actor.reads_everything

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        guarded = super().admin_view(view, cacheable)

        @wraps(guarded)
        def storable_only(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            # PostgreSQL raises on a NUL even in a lookup.
            if scalar_problem(request.path + "".join(v for _, values in request.GET.lists() for v in values)):
                raise BadRequest("The address holds a NUL character.")
            return guarded(request, *args, **kwargs)

        return storable_only

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Where the admin sends whoever it does not let in. It never takes a password."""
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next") or reverse("admin:index"))
        return redirect("admin:index" if self.has_permission(request) else "inbox:list")

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_logout")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_change_password")
