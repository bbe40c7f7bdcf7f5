from django.urls import path

from workflows.api import views

urlpatterns = [
    path("workflows", views.WorkflowList.as_view()),
    path("workflows/<slug:slug>", views.WorkflowDetail.as_view()),
    path("missions/<slug:slug>/runs", views.MissionRuns.as_view()),
    path("runs", views.RunList.as_view()),
    path("runs/<uuid:id>", views.RunDetail.as_view()),
    path("runs/<uuid:id>/cancel", views.CancelRun.as_view()),
    path("runs/<uuid:id>/retry", views.RetryRun.as_view()),
    path("events", views.Events.as_view()),
]
