from django.urls import path

from trust.api import audit, policies

urlpatterns = [
    path("audit", audit.AuditFeed.as_view()),
    path("policies", policies.PolicyList.as_view()),
    path("policies/<int:id>", policies.PolicyDetail.as_view()),
]
