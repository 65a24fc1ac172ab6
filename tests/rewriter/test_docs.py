"""The manual says what the command says, and leads to things that exist."""

import json
import os
import re
import runpy
import shlex
import shutil
import sys

import numpy as np
import pytest

import figures
import manual
import rule_examples
from harness import assert_equal, normal, one_node
from operators import ball_query
from plugin_build import ROOT

each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda it: str(it.relative_to(ROOT)))


def assert_current(path, text):
    if os.environ.get("UPDATE_DOCS"):
        path.write_text(text)
    assert path.read_text() == text, "run this test with UPDATE_DOCS=1"


@pytest.mark.parametrize("page", ["checks", "restrictions", "operators", "nodes", "targets"])
def test_a_generated_page_is_current(trtmend, page):
    assert_current(ROOT / f"docs/reference/{page}.md", trtmend("explain", page).stdout)


def test_the_generated_page_of_rules_is_current(trtmend):
    assert_current(ROOT / "docs/reference/rules.md", rule_examples.page(trtmend))


def test_the_generated_figures_are_current(trtmend):
    assert_current(ROOT / "docs/figures/graph.svg", figures.graph(trtmend))
    assert_current(ROOT / "docs/figures/speed.svg", figures.speed())


def test_the_generated_python_functions_are_current(trtmend):
    generator = runpy.run_path(str(ROOT / "python/generate_ops.py"))
    for path, text in generator["files"](json.loads(trtmend("catalog").stdout)).items():
        assert_current(path, text)


def test_the_readme_shows_real_output(trtmend):
    shutil.copytree(ROOT / "examples", trtmend.folder / "examples")
    command, _, shown = manual.block("README.md", "$ trtmend").partition("\n")
    said = trtmend(*shlex.split(command)[2:], f"--python={sys.executable}").stdout
    without_a_gpu = "The engine was built and not run: there is no GPU."
    assert said.replace("It ran, and its answers are ONNX Runtime's.", without_a_gpu) == shown


def test_the_manuals_mapping_does_what_it_says(trtmend):
    [mapping] = re.findall(r"^    (--map .*)", (ROOT / "docs/command.md").read_text(), re.M)
    points, queries = normal(1, 40, 3) / 5, normal(1, 6, 3, seed=1) / 5
    hits = ball_query.reference(points, queries, 4, 0.2)[0].astype(np.int64)
    model, feed = one_node("my::Query", {"nsample": 4}, [queries, points], [hits])
    assert_equal(trtmend.fix(model, *mapping.split()).run(feed), {"y0": hits})


def test_troubleshooting_names_real_rules_and_checks(trtmend):
    page = (ROOT / "docs/troubleshooting.md").read_text()
    remedies = [row.split("|")[-2] for row in page.splitlines() if row.startswith("|")]
    names = set(re.findall(r"`(\w[\w-]*)`", "".join(remedies))) - {
        "fix",
        "check",
        "verify_inputs",
        "initLibNvInferPlugins",
    }
    assert {"tile", "constant-output"} <= names
    assert [name for name in names if trtmend("explain", name).returncode] == []


def test_the_manual_lists_every_option_and_no_other(trtmend):
    listed = re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/command.md").read_text().split("## ")[1])
    offered = re.findall(r"^ {2}(?:-v,|   ) (--[a-z-]+)", trtmend("fix", "--help").stdout, re.M)
    assert set(listed) == set(offered)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


@each_page
def test_the_files_that_a_page_names_exist(page):
    folders = "benchmarks|cpp|examples|fuzz|platforms|proto|src|tests"
    paths = re.findall(rf"(?<=[`\s])(?:{folders})/[\w./-]*\w(?![\w./-]*<)", page.read_text())
    places = ROOT, ROOT / "tests", ROOT / "examples/plugin", page.parent
    assert [it for it in paths if not any((place / it).exists() for place in places)] == []
