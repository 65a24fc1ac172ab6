"""Takes commands and code out of the manual, so that tests run what readers will type."""

import os
import re
import subprocess
from pathlib import Path

from plugin_build import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("fuzz/README.md")]
PAGES += ROOT.glob("tests/*/README.md")


def block(page: str, containing: str) -> str:
    """The one fenced block on a page that has this text."""
    blocks: list[str] = re.findall(r"^```\w+\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    [found] = [it for it in blocks if containing in it]
    return found


def run(
    script: str, folder: Path = ROOT, **environment: str | Path
) -> subprocess.CompletedProcess[str]:
    """Stops at the first command that fails."""
    return subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=folder,
        env=os.environ | {name: str(it) for name, it in environment.items()},
        capture_output=True,
        text=True,
        timeout=600,
    )
