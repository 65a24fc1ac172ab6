"""The generated pages and the README's example say what the command says."""

import os
import re
import shlex
import shutil

import pytest

from plugin_build import ROOT


@pytest.mark.parametrize("page", ["rules", "checks", "operators", "targets"])
def test_a_generated_page_is_current(trtmend, page):
    path, text = ROOT / f"docs/reference/{page}.md", trtmend("explain", page).stdout
    if os.environ.get("UPDATE_DOCS"):
        path.write_text(text)
    assert path.read_text() == text, "run this test with UPDATE_DOCS=1"


def test_the_readme_shows_real_output(trtmend):
    shutil.copytree(ROOT / "examples", trtmend.folder / "examples")
    [(command, shown)] = re.findall(
        r"```console\n\$ (.*?)\n(.*?)```", (ROOT / "README.md").read_text(), re.S
    )
    said = trtmend(*shlex.split(command)[1:]).stdout
    assert re.sub(r"=/\S+/", "=.../", said) == shown


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page, link)
