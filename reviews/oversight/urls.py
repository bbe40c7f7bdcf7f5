from django.urls import path

from reviews.oversight import views

app_name = "oversight"
urlpatterns = [
    path("", views.index, name="index"),
    path("audit.jsonl", views.export, name="export"),
    path("check/", views.check, name="check"),
    path("decisions.csv", views.decisions, name="decisions"),
    path("checkpoint.json", views.checkpoint, name="checkpoint"),
]
