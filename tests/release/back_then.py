"""The `countersign` command, with its clock set back and the stored addresses routed to today's doubles."""

import json
import os
import time

import time_machine

from approvals_project.cli import main
from tests.release.routing import route

if __name__ == "__main__":
    route(json.loads(os.environ["RELEASE_PORTS"]))
    with time_machine.travel(time.time() + float(os.environ["RELEASE_CLOCK_SHIFT"])):
        main()
