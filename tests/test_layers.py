"""Dependencies point one way, between crates and between modules."""

import graphlib
import json
import re
import subprocess
from pathlib import Path

import pytest

from plugin_build import ROOT

# A crate may depend only on those in earlier rows.
LAYERS = [
    ["trtmend-device", "trtmend-contract", "trtmend-headers", "ptx-executor"],
    ["trtmend-ir", "trtmend-ptx"],
    ["trtmend-sdk"],
    ["trtmend-operators", "trtmend-tensorrt", "trtmend-testing"],
    ["trtmend"],
    ["trtmend-plugins"],
]
LAYER = {crate: row for row, crates in enumerate(LAYERS) for crate in crates}

# The same for the modules of the `trtmend` crate, whose order the architecture page shows.
REWRITER = ["options", "engine", "rules", "precision", "checks", "report", "measuring", "build"]

METADATA = ["cargo", "metadata", "--no-deps", "--format-version=1"]
PACKAGES = json.loads(subprocess.check_output(METADATA, cwd=ROOT))["packages"]
FOLDERS = {it["name"]: Path(it["manifest_path"]).parent for it in PACKAGES}


def test_crates_depend_only_on_lower_layers():
    in_product = {name for name, it in FOLDERS.items() if it.parent == ROOT / "plugins"}
    assert in_product <= LAYER.keys() <= FOLDERS.keys()
    for package in (it for it in PACKAGES if it["name"] in LAYER):
        ours = [
            it["name"] for it in package["dependencies"] if "path" in it and it["kind"] != "dev"
        ]
        upward = [it for it in ours if LAYER.get(it, len(LAYERS)) >= LAYER[package["name"]]]
        assert upward == [], package["name"]


def expanded(code):
    """The code with each `a::{b, c::d}` as `a::b, a::c::d`."""

    def spread(group):
        return ", ".join(group[1] + it.strip() for it in group[2].split(",") if it.strip())

    while (plainer := re.sub(r"((?:\w+::)+)\{([^{}]*)\}", spread, code)) != code:
        code = plainer
    return code


def modules_in(source):
    """Each module's code by its path, without comments, strings and unit tests."""
    modules = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        code = re.sub(r'//.*|"(?:\\[\s\S]|[^"\\])*"', "", file.read_text())
        path = parts[:-1] if parts[-1] in ("mod", "lib") else parts
        modules[path] = expanded(code.split("#[cfg(test)]\nmod tests")[0])
    return modules


def owner(modules, path):
    """The module that defines `path`, through any re-exports."""
    module = next(path[:end] for end in range(len(path), -1, -1) if path[:end] in modules)
    for item in path[len(module) :][:1]:
        imports = " ".join(re.findall(r"\buse [^;]*;", modules[module]))
        for child, rest in re.findall(
            rf"(?<![:\w])(?:self::)?(\w+)((?:::\w+)*::{item})\b", imports
        ):
            if (*module, child) in modules:
                return owner(modules, (*module, child, *rest.split("::")[1:]))
    return module


def dependencies(source):
    """For each module at the top of a crate, and each folder further down, the siblings it uses."""
    modules, edges = modules_in(source), {}
    folders = {path[:-1] for path in modules}
    for user, code in modules.items():
        for start, rest in re.findall(r"\b(crate::|(?:super::)+)([\w:]*\w)", code):
            base = () if start == "crate::" else user[: len(user) - start.count("super")]
            used = owner(modules, (*base, *rest.split("::")))
            depth = next(
                (n for n, (a, b) in enumerate(zip(user, used, strict=False), 1) if a != b), 0
            )
            pair = user[:depth], used[:depth]
            # The files of one folder may describe one recursive structure, such as a graph.
            if depth == 1 or (depth and folders.issuperset(pair)):
                edges.setdefault("::".join(pair[0]), set()).add("::".join(pair[1]))
    return edges


@pytest.mark.parametrize("crate", LAYER)
def test_modules_have_no_cycle(crate):
    graphlib.TopologicalSorter(dependencies(FOLDERS[crate] / "src")).prepare()


def test_the_rewriters_modules_keep_their_order():
    edges = dependencies(ROOT / "src")
    assert "engine" in edges["rules"]
    for position, module in enumerate(REWRITER):
        assert edges.get(module, set()).isdisjoint(REWRITER[position:]), module


def test_a_cycle_through_a_re_export_is_seen(tmp_path):
    files = {"lib": "pub use b::{Thing};", "a": "use crate::{Thing};", "b": "super::a::call();"}
    for name, code in files.items():
        (tmp_path / f"{name}.rs").write_text(code)
    assert dependencies(tmp_path) == {"a": {"b"}, "b": {"a"}}
