from django.urls import path

from workflows.pages import run_views, views

app_name = "workflows"
urlpatterns = [
    path("", views.index, name="list"),
    path("start/<slug:slug>/", views.workflow, name="workflow"),
    path("runs/", views.runs, name="runs"),
    path("runs/<uuid:id>/", run_views.page, name="run"),
    path("runs/<uuid:id>/poll/", run_views.poll, name="poll"),
    path("runs/<uuid:id>/cancel/", run_views.cancel, name="cancel"),
    path("runs/<uuid:id>/retry/", run_views.retry, name="retry"),
]
