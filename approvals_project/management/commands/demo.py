from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from approvals_project.demo import EMAIL, set_up_demo
from approvals_project.management.base import CountersignCommand
from approvals_project.management.commands.serve import claim_address, serve
from connectors.email.outbox import mail_goes_to_outbox

WELCOME = """
Countersign is running, with a few items waiting for you.

  Open      {url}/approvals/
  Email     {email}
  Password  {password}

Be the agent: start a workflow, and watch it appear in the inbox.

  curl {url}/api/v1/workflows/support-reply \\
    -H 'Authorization: Bearer {token}' \\
    -d '{{"input": {{"to": "lee@example.org", "draft": "Your order ships today."}}}}'
"""


class Command(CountersignCommand):
    help = "Serve the starter workspace with a few items waiting."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, port: int, workspace: str, **options: Any) -> None:
        claim_address("127.0.0.1", port)
        demo = set_up_demo(workspace)
        self.stdout.write(
            WELCOME.format(url=settings.COUNTERSIGN_URL, email=EMAIL, password=demo.password, token=demo.agent_token)
        )
        if mail_goes_to_outbox():
            self.stdout.write(f"\nEMAIL_URL is not set, so mail is written to {settings.COUNTERSIGN_HOME / 'outbox'}")
        self.stdout.flush()
        serve("127.0.0.1", port)
