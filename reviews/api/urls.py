from django.urls import path

from reviews.api import acting, bulk, reading

ITEM = "reviews/<slug:kind>/<int:id>"

urlpatterns = [
    path("reviews/propose", acting.Propose.as_view()),
    path("reviews/decide", acting.Decide.as_view()),
    path("reviews/decide-bulk", bulk.DecideBulk.as_view()),
    path("reviews/assign", acting.Assign.as_view()),
    path("reviews/snooze", acting.Snooze.as_view()),
    path("reviews/auto-executed", reading.AutoExecuted.as_view()),
    path("reviews", reading.ItemList.as_view()),
    path(ITEM, reading.ItemDetail.as_view()),
    path(f"{ITEM}/wait", reading.Wait.as_view()),
    path(f"{ITEM}/claim", acting.Claim.as_view()),
    path(f"{ITEM}/result", acting.Result.as_view()),
    path(f"{ITEM}/cancel", acting.Cancel.as_view()),
    path(f"{ITEM}/resubmit", acting.Resubmit.as_view()),
    path(f"{ITEM}/comments", acting.Comments.as_view()),
    path(f"{ITEM}/revoke", acting.Revoke.as_view()),
    path(f"{ITEM}/resolve", acting.Resolve.as_view()),
]
