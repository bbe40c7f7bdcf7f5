from django.urls import path

from reviews.inbox import acting, bulk, delegates, editing, views

app_name = "inbox"
urlpatterns = [
    path("", views.item_list, name="list"),
    path("bulk/", bulk.decide_selected, name="bulk"),
    path("delegate/", delegates.delegate, name="delegate"),
    path("delegate/<int:id>/end/", delegates.end_delegation, name="end-delegation"),
    path("<int:id>/", views.item_page, name="item"),
    path("<int:id>/decide/", acting.decide_item, name="decide"),
    path("<int:id>/answer/", acting.answer_question, name="answer"),
    path("<int:id>/edit/", editing.edit, name="edit"),
    path("<int:id>/snooze/", acting.snooze, name="snooze"),
    path("<int:id>/assign/", acting.assign, name="assign"),
    path("<int:id>/comment/", acting.comment, name="comment"),
    path("<int:id>/reveal/", acting.reveal, name="reveal"),
    path("<int:id>/revoke/", acting.revoke, name="revoke"),
    path("<int:id>/resolve/", acting.resolve, name="resolve"),
    path("<int:id>/again/", acting.propose_again, name="again"),
]
