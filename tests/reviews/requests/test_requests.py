import pytest
from django.utils.dateparse import parse_datetime

from tests.reviews.requests.asking import QUOTE, ask, call, confirm, links_in
from tests.support.cast import refusal, sweep


def test_a_request_is_answered_with_exactly_the_keys_that_prompts_rely_on(cast):
    response = cast.bot.post("requests", QUOTE | {"details": "Two weeks of work.", "approver": "Site manager"})

    body = response.json()
    assert response.status_code == 201
    assert list(body) == [
        *("status", "pause_id", "title", "summary", "details", "approver", "approve_url", "reject_url"),
        *("how_to_answer", "expires_at", "next_step"),
    ]
    assert (body["status"], body["approver"]) == ("pending_approval", "Site manager")
    assert body["reject_url"] == body["approve_url"].replace("decision=approve", "decision=reject")
    item = cast.bot.read({"kind": "request", "id": body["pause_id"]})
    assert (parse_datetime(body["expires_at"]) - parse_datetime(item["createdAt"])).total_seconds() == 72 * 3600


def test_a_quote_is_approved_from_a_mail_that_the_agent_sent(cast, smtp):
    cast.configure({"agents/boss.yaml": {"slug": "boss", "autonomyLevel": 4, "notify": ["inbox"]}})
    request = ask(cast.boss, approver="Site manager", state={"quote": 17, "step": "send"})
    body = f"Approve: {request['approve_url']}\nReject: {request['reject_url']}"
    cast.boss.propose("email.send", {"to": "manager@builders.test", "subject": request["title"], "body": body})
    sweep()

    [mail] = smtp.messages
    page = confirm(links_in(mail.get_content())["approve"], "Take 5% off if they pay early")
    cast.boss.post(f"requests/{request['id']}/reply", {"text": "Sent, with the discount."})

    item = cast.boss.read(request)
    assert "Approved" in page.text
    assert (item["status"], item["state"]) == ("approved", {"quote": 17, "step": "send"})
    assert item["decision"]["reason"] == "Take 5% off if they pay early"
    assert (item["decision"]["byType"], item["decision"]["via"], item["decision"]["data"]) == ("link", "link", None)
    assert cast.admin.read(request)["reply"] == "Sent, with the discount."
    assert cast.event_types(request) == ["approval_requested", "vote_cast", "approval_granted", "request_replied"]


def test_a_signature_service_calls_back_with_its_data(cast):
    signed, declined = ask(cast.bot, approver="E-signature service"), ask(cast.bot, title="Another contract")

    response = call(signed["approve_url"], {"message": "Signed", "data": {"signer": "Customer 7", "page": 3}})
    call(declined["reject_url"], {"message": "Declined"})

    assert response.json() == {"ok": True, "pause_id": signed["id"], "status": "approved"}
    assert cast.bot.read(signed)["decision"]["data"] == {"signer": "Customer 7", "page": 3}
    assert cast.bot.read(declined)["status"] == "rejected"


def test_another_system_answers_with_an_empty_post_and_only_the_first_answer_counts(cast):
    request = ask(cast.bot)

    first, second = call(request["reject_url"]), call(request["approve_url"])

    assert first.status_code == 200
    assert refusal(second) == (409, "ALREADY_DECIDED")
    assert "already rejected" in second.json()["error"]["message"]
    assert cast.bot.read(request)["status"] == "rejected"


def test_an_answer_given_in_chat_is_recorded_as_the_agents_word(cast):
    request = ask(cast.bot, approver="finance")

    item = cast.bot.post(f"requests/{request['id']}/answer", {"action": "approve", "message": "Go on"}).json()

    decision = item["decision"]
    assert (item["status"], decision["reason"]) == ("approved", "Go on")
    assert (decision["by"], decision["byType"], decision["via"]) == ("bot", "agent", "chat")


@pytest.mark.parametrize("route", ["answer", "reply"])
def test_the_relay_routes_know_no_other_kind_agent_or_workspace(cast, rival, route):
    action, request = cast.bot.refund(120), ask(cast.bot)
    body = {"action": "approve"} if route == "answer" else {"text": "Done"}

    for agent, item in [(cast.bot, action), (cast.boss, request), (rival.bot, request), (cast.bot, {"id": 10**30})]:
        assert refusal(agent.post(f"requests/{item['id']}/{route}", body)) == (404, "NOT_FOUND")
    assert refusal(cast.admin.post(f"requests/{request['id']}/{route}", body)) == (403, "FORBIDDEN")
    assert [cast.bot.read(item)["status"] for item in (action, request)] == ["pending", "pending"]


def test_an_agent_cannot_reply_before_there_is_an_answer(cast):
    request = ask(cast.bot)
    assert refusal(cast.bot.post(f"requests/{request['id']}/reply", {"text": "Done"})) == (409, "NOT_ANSWERED")


@pytest.mark.parametrize(
    ("label", "approvers"),
    [("Finance", ["finance"]), ("Carol@acme.test", ["carol@acme.test"]), ("auditor@acme.test", []), ("Legal", [])],
)
def test_the_approver_routes_the_request_only_when_it_names_a_voter_or_a_group(cast, label, approvers):
    request = ask(cast.bot, approver=label)
    assert (request["approver"], cast.bot.read(request)["approvers"]) == (label, approvers)


def test_a_routed_request_is_for_its_approvers_to_answer_in_the_inbox(cast):
    request = ask(cast.bot, approver="finance")

    assert cast.carol.decide(request).status_code == 403
    assert cast.alice.approve(request)["decision"]["by"] == cast.email("alice")
    assert refusal(call(request["reject_url"])) == (409, "ALREADY_DECIDED")


@pytest.mark.parametrize(
    ("more", "status"),
    [({}, "rejected"), ({"onExpire": "approve"}, "approved"), ({"onExpire": "expire"}, "expired")],
)
def test_the_deadline_has_three_outcomes(cast, later, more, status):
    request = ask(cast.bot, **more)
    later(hours=72, seconds=1)

    assert refusal(call(request["approve_url"])) == (409, "ALREADY_DECIDED")  # before any sweep
    item = cast.bot.read(request)
    assert (item["status"], item["decision"]["byType"]) == (status, "deadline")


def test_a_deadline_of_zero_never_comes(cast, later):
    request = ask(cast.bot, expiryHours=0)
    later(days=400)
    sweep()

    assert request["expires_at"] is None
    assert call(request["approve_url"]).json()["status"] == "approved"


def test_a_repeat_gets_the_same_links_and_the_truth_about_its_status(cast):
    first = ask(cast.bot, dedupKey="quote-17")
    repeat = cast.bot.post("requests", QUOTE | {"dedupKey": "quote-17"})
    assert (repeat.status_code, repeat.json()["approve_url"]) == (200, first["approve_url"])

    call(first["reject_url"])
    assert ask(cast.bot, dedupKey="quote-17")["status"] == "rejected"
    other = cast.bot.post("requests", QUOTE | {"dedupKey": "quote-17", "summary": "Something else"})
    assert refusal(other) == (409, "DEDUP_CONFLICT")


def test_an_agent_whose_links_are_withheld_has_no_way_to_answer_itself(cast):
    earlier = ask(cast.bot, title="Before the setting")
    cast.configure({"agents/bot.yaml": {"slug": "bot", "withholdLinks": True}})
    request = ask(cast.bot)

    assert (request["approve_url"], request["reject_url"]) == (None, None)
    assert refusal(call(earlier["approve_url"])) == (403, "FORBIDDEN")
    assert cast.bot.post(f"requests/{request['id']}/answer", {"action": "approve"}).status_code == 403
    assert cast.bot.decide(request).status_code == 403
    assert cast.bot.post("requests", QUOTE | {"onExpire": "approve", "expiryHours": 0.001}).status_code == 400
    assert cast.alice.approve(request)["status"] == "approved"


def test_a_resubmitted_request_has_new_links_and_the_old_ones_are_stale(cast):
    request = ask(cast.bot)
    cast.alice.decide(request, "request_changes", reason="Take 5% off")

    item = cast.bot.on(request, "resubmit", input=QUOTE | {"title": "Quote for Northwind: 7,790 EUR"}).json()

    assert (item["title"], [change["field"] for change in item["changes"]]) == (item["input"]["title"], ["title"])
    assert refusal(call(request["approve_url"])) == (409, "STALE_INPUT")
    assert call(cast.bot.get(f"requests/{request['id']}").json()["approve_url"]).json()["status"] == "approved"


@pytest.mark.parametrize(
    ("fault", "field"),
    [
        ({"title": " "}, "title"),
        ({"title": "x" * 301}, "title"),
        ({"summary": None}, "summary"),
        ({"details": "a\x00b"}, "details"),
        ({"expiryHours": -1}, "expiryHours"),
        ({"onExpire": "never"}, "onExpire"),
        ({"aprover": "finance"}, "aprover"),
    ],
)
def test_a_bad_request_names_its_field(cast, fault, field):
    response = cast.bot.post("requests", QUOTE | fault)
    assert (response.status_code, list(response.json()["error"]["details"]["fields"])) == (400, [field])


def test_a_persons_token_cannot_ask(cast):
    assert refusal(cast.admin.post("requests", QUOTE)) == (403, "FORBIDDEN")


@pytest.mark.parametrize("ending", ["reject", "expire", "cancel", "request_changes"])
def test_every_ending_reaches_the_waiter_with_its_reason(cast, later, ending):
    request = ask(cast.bot, onExpire="expire", state="resume-here")
    reason = "It was not answered in time." if ending == "expire" else "Not this one"
    if ending == "reject":
        call(request["reject_url"], {"message": reason})
    elif ending == "expire":
        later(hours=73)
        sweep()
    elif ending == "cancel":
        cast.admin.on(request, "cancel", reason=reason)
    else:
        cast.alice.decide(request, ending, reason=reason)

    item = cast.bot.get(f"reviews/request/{request['id']}/wait").json()
    assert (item["decision"]["reason"], item["state"]) == (reason, "resume-here")
