import base64

import pytest
import yaml

from tests.reviews.channels.slack_double import SIGNING_SECRET, TOKEN, Slack
from tests.support.cast import PEOPLE


@pytest.fixture
def slack(cast, monkeypatch):
    """Connected, with `bot` routed to #approvals. Each of the cast has an account, such as UALICE."""
    monkeypatch.setenv("COUNTERSIGN_SECRET_SLACK_BOT", TOKEN)
    monkeypatch.setenv("COUNTERSIGN_SECRET_SLACK_SIGNING", SIGNING_SECRET)
    with Slack() as server:
        for name in PEOPLE:
            server.add_user(f"U{name.upper()}", cast.email(name))
        options = {"secret": "SLACK_BOT", "signingSecret": "SLACK_SIGNING", "baseUrl": f"{server.url}/api"}
        cast.configure(
            {
                "connectors.yaml": {"connectors": {"slack": options}},
                "agents/bot.yaml": {"slug": "bot", "name": "Support bot", "notify": ["slack:#approvals"]},
            }
        )
        yield server


@pytest.fixture
def hook(cast, receiver, monkeypatch):
    """`hook(events=..., agent=...)` declares a webhook to `receiver`, and returns its secret."""
    secret = "whsec_" + base64.b64encode(b"twenty-four bytes or more").decode()
    monkeypatch.setenv("COUNTERSIGN_SECRET_HOOK", secret)

    def declare(**more):
        webhook = {"url": f"{receiver.url}/hook", "secret": "HOOK", "events": ["task_*", "approval_*"], **more}
        path = cast.folder / "connectors.yaml"
        declared = yaml.safe_load(path.read_text()) if path.exists() else {}
        cast.configure({"connectors.yaml": declared | {"webhooks": [webhook]}})
        return secret

    return declare


@pytest.fixture
def policy(cast):
    """`policy(quorum=2)` sends refunds to the finance group, on those terms."""
    return lambda **terms: cast.configure(
        policies=[{"trigger": "billing.refund", "requiredApprover": "finance", **terms}]
    )
