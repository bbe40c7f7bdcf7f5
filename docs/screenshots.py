"""Make docs/inbox.png from the demo: `python docs/screenshots.py`. It needs the dev extra and a Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
START_SECONDS = 120


@contextmanager
def demo() -> Iterator[dict[str, str]]:
    """A demo in a data folder of its own. Gives the address and the sign-in that it prints."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = ("COUNTERSIGN_", "DJANGO_", "DATABASE_URL", "CELERY_", "EMAIL_URL")
    env = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, str(DOCS.parent / "manage.py"), "demo", "--port", str(port)]
        log = Path(home) / "log"
        with log.open("w") as output:
            server = subprocess.Popen(command, env=env | {"COUNTERSIGN_HOME": home}, stdout=output, stderr=output)
        try:
            give_up = time.monotonic() + START_SECONDS
            while not is_listening(port):
                if server.poll() is not None or time.monotonic() > give_up:
                    sys.exit(f"The demo did not start:\n{log.read_text()}")
                time.sleep(0.3)
            yield dict(re.findall(r"^ +(Open|Email|Password) +(\S+)", log.read_text(), re.MULTILINE))
        finally:
            server.terminate()
            server.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with demo() as printed, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(
            viewport={"width": 1280, "height": 820}, device_scale_factor=2, timezone_id="America/New_York"
        )
        page.goto(printed["Open"])
        page.fill("[name=login]", printed["Email"])
        page.fill("[name=password]", printed["Password"])
        page.press("[name=password]", "Enter")
        page.wait_for_selector(".row")
        page.locator(".row > a").first.click()
        page.wait_for_selector("#approve")
        page.reload(wait_until="networkidle")  # without the greeting that signing in leaves
        page.screenshot(path=DOCS / "inbox.png")
    print(f"Wrote {DOCS / 'inbox.png'}")


if __name__ == "__main__":
    main()
