"""The real settings with every row lock taken out, to show that the fault run's checker can fail."""

from django.db.models import QuerySet

from approvals_project.settings import *  # noqa: F403

QuerySet.select_for_update = lambda self, *args, **kwargs: self  # type: ignore[method-assign]
