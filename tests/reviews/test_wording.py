"""What people are told will happen is what happens, on every surface."""

from tests.reviews.channels.test_mail import mails, text_of


def test_nobody_is_told_that_a_deadline_will_approve_a_question_with_no_answer(cast, smtp, later):
    question = {"name": "draft", "type": "ask", "prompt": "Write it", "expiryHours": 1, "onExpire": "approve"}
    cast.configure({"workflows/w.yaml": {"agent": "bot", "steps": [question]}})
    run, admin = cast.bot.start("w"), cast.signed_in("admin")
    item = run["pause"]["id"]
    paths = [f"/approvals/{item}/", f"/admin/reviews/reviewitem/{item}/change/", f"/workflows/runs/{run['id']}/"]

    for text in [text_of(mails(smtp)[0]), *(admin.get(path).text for path in paths)]:
        assert "it expires" in text and "is approved" not in text
    later(hours=2)
    assert (cast.bot.run(run)["status"], cast.bot.read(run["pause"])["status"]) == ("failed", "expired")


def test_a_mail_a_refusal_and_the_card_name_the_admins_in_words(cast, smtp):
    cast.configure(policies=[{"trigger": "billing.refund", "requiredApprover": "role:admin"}])
    item = cast.bot.refund(120)
    assert "for approval from an admin." in text_of(mails(smtp)[0])
    assert cast.alice.decide(item).json()["error"]["message"] == "This is for an admin to decide."
    assert "One from <strong>the admins</strong>" in cast.signed_in("admin").get(item["url"]).text
