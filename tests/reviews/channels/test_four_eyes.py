"""One item, one requester, and every way there is to answer."""

from tests.project.admin.pages import Page
from tests.reviews.inbox.conftest import Viewer, words
from tests.reviews.requests.asking import call, links_in
from tests.support.cast import sweep


def test_the_requester_is_refused_in_the_admin_the_inbox_bulk_the_api_slack_and_by_link(cast, slack, smtp, policy):
    # An admin whom the policy names, so that nothing but four eyes stands in the way.
    requester, approvers = cast.email("admin"), [cast.email("admin"), cast.email("bob")]
    cast.configure({"agents/bot.yaml": {"slug": "bot", "notify": ["email", "slack:#approvals"]}})
    policy(requiredApprover=approvers)
    item = cast.bot.refund(120, onBehalfOf=requester)
    sweep()
    [mail] = [mail for mail in smtp.messages if mail["To"] == requester]
    link = links_in(mail.get_body(["plain"]).get_content())["approve"]
    policy(requiredApprover=approvers, fourEyes=True)  # only now, or they would have been sent no link
    sweep()
    browser, button = cast.signed_in("admin"), slack.messages[-1].buttons["approve"]
    inbox = Viewer(browser)

    slack.click("UADMIN", button, reason="Mine")
    sweep()
    told = {
        "slack": slack.private[0][1],
        "admin": Page.open(browser, f"reviews/reviewitem/{item['id']}/change/").submit(action="approve").errors,
        "inbox": words(inbox.send(item, "decide", action="approve", reason="Mine")),
        "bulk": words(inbox.bulk([item], action="approve", reason="Mine", confirmed="yes")),
        "api": cast.admin.decide(item, reason="Mine").text,
        "link": call(link, {"message": "Mine"}).text,
    }

    assert [surface for surface, text in told.items() if "Four eyes: you started this" not in text] == []
    refused = [event["actor"]["via"] for event in cast.events(item) if event["type"] == "decision_refused"]
    assert refused == ["slack", "admin", "inbox", "inbox", "api", "email"]
    assert (cast.bot.read(item)["status"], cast.bot.read(item)["votes"]) == ("pending", [])
    assert cast.bob.approve(item)["status"] == "approved"
