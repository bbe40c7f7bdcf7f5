"""Workspace files that other people wrote, applied unchanged. They are not ours to ship, so these skip without them."""

import re

import pytest

from tests.support.installation import ROOT
from workflows.files.applying import FilesAtFault

SAMPLES = ROOT.parent / "shared" / "samples"
ARTICLE = ROOT.parent / "shared" / "sources" / "vocion-approval-workflow.txt"

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the sample workspace files")


@pytest.fixture
def apply(cast):
    def apply(name, content=None):
        path = "trust.yaml" if name.endswith("trust") else f"workflows/{name}/workflow.yaml"
        content = content or next(SAMPLES.glob(f"{name.removesuffix('.trust')}.*.yaml")).read_bytes()
        report = cast.configure({path: content, "connectors.yaml": "connectors:\n  gmail: {transport: smtp}"})
        return "\n".join(map(str, report.warnings))

    return apply


def bodies_to(smtp, address):
    return [mail.get_content().strip() for mail in smtp.messages if mail["To"] == address]


def test_the_articles_workflow_and_rules_load_word_for_word_and_mail_the_approved_text(cast, apply, smtp):
    article = ARTICLE.read_text()
    apply("discovery", re.search(r"^slug: discovery-followup\n.*?\n\n", article, re.S | re.M)[0])
    apply("trust", re.search(r"^rules:\n.*?\n\n", article, re.S | re.M)[0])
    run = cast.admin.start("discovery-followup")
    for answer in ({"body": "Transcript"}, {"body": "Approved words"}, {"to": "lee@example.org"}):
        cast.alice.approve(cast.admin.run(run)["pause"], editedInput=answer)
    assert (cast.admin.run(run)["status"], bodies_to(smtp, "lee@example.org")) == ("completed", ["Approved words"])


def test_release_approval_mails_the_edit(cast, apply, smtp):
    apply("release-approval")
    run = cast.admin.start("release-approval", version="2.1", notes="Draft", to="all@example.org")
    cast.alice.approve(run["pause"], editedInput={"body": "Edited"})
    assert (cast.admin.run(run)["status"], bodies_to(smtp, "all@example.org")) == ("completed", ["Edited"])


def test_support_triage_takes_one_approval_and_sends_one_mail(cast, apply, smtp):
    apply("support-triage")
    run = cast.bot.start("support_triage", ticket="Help", customer_email="lee@example.org", draft_reply="Done")
    cast.alice.approve(run["pause"])
    assert (cast.bot.run(run)["status"], bodies_to(smtp, "lee@example.org")) == ("completed", ["Done"])


def test_kit_intake_reports_its_unknown_source_and_goes_on(cast, apply):
    assert "kit-photos" in apply("kit-intake")
    run = cast.bot.start("kit_intake")
    assert cast.alice.approve(run["pause"])["input"]["body"]["kit-photos"]["status"] == "unknown"
    assert cast.bot.run(run)["status"] == "completed"


def test_trust_files_load_with_their_warnings(apply):
    warnings = apply("support-org.trust")
    assert "`rung` has no effect" in warnings and "`risk` has no effect" in warnings
    assert "`qc.hold` is not a declared action" in apply("kit-qc.trust")


def test_a_skill_step_is_refused_with_file_and_line(apply):
    with pytest.raises(FilesAtFault, match=r"workflow.yaml:\d+: .*there is no `skill` step"):
        apply("support-triage-with-skill-steps")
