"""What the docs show, works."""

import re
import subprocess

import pytest

from tests.project.test_main_job import mails_to
from tests.support.installation import ROOT
from tests.support.loopback import eventually

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FILE_NAME = r"(?m)^# ([\w/-]+\.yaml)\n"
# A block may show several files that belong together, each under a comment that names it.
EXAMPLES = [
    pytest.param(dict(zip(parts[1::2], parts[2::2], strict=True)), id=f"{page.stem}-{parts[1]}")
    for page in PAGES
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    if len(parts := re.split(FILE_NAME, block)) > 1
]


@pytest.mark.parametrize("files", EXAMPLES)
def test_each_workspace_file_in_the_docs_applies(cast, files):
    assert cast.configure(files).changes


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_to_a_file_and_heading_that_exist(page):
    for target, heading in re.findall(r"\]\((?!https?:|/)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], heading


def test_the_first_workflows_commands_run_as_printed(installation):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / "first-workflow.md").read_text(), re.DOTALL)
    prelude = f'set -e\ncountersign() {{ {" ".join(installation.command)} "$@"; }}\n'
    script = prelude + "".join(blocks).replace("http://127.0.0.1:8000", installation.url)
    installation.serve()
    environment = installation.env | {"NO_PROXY": "*"}
    done = subprocess.run(
        ["bash", "-c", script], env=environment, cwd=installation.folder, capture_output=True, text=True
    )
    assert done.returncode == 0 and '"approval_granted"' in done.stdout, done.stderr
    [mail] = eventually(lambda: mails_to(installation, "lee@example.org"))
    assert mail.get_content().strip() == "It ships today."
