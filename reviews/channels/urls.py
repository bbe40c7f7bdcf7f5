from django.urls import path

from reviews.channels.preferences import preferences
from reviews.channels.slack.clicks import interactions

app_name = "channels"
urlpatterns = [
    path("preferences/", preferences, name="preferences"),
    path("slack/<slug:workspace>/interactions", interactions, name="slack-interactions"),
]
