"""A small model that would grow without bound is refused, soon and within 1 GB of memory."""

import resource
import runpy
import subprocess

import numpy as np
import pytest
from onnx import helper

from harness import executable, parse
from plugin_build import ROOT

FUNCTION = '<domain: "own", opset_import: ["": 17, "own": 1]>'


def attempt(trtmend, model, *flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    command = [executable(), "fix", trtmend.save(model), "-o", trtmend.folder / "out.onnx", *flags]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


def branch(inner, result):
    otherwise = "else_branch = e () => (float[1] other) { other = Neg(p) }"
    return f"If(flag) <then_branch = t () => (float[1] {result}) {{ {inner} }}, {otherwise}>"


def calls(depth, body, name="q"):
    """F0 to F`depth`, each of which has `body`, with NEXT for a call of the next."""
    functions = [
        f"{FUNCTION} F{it} (p, flag) => (q) {{ {body.replace('NEXT', f'own.F{it + 1}')} }}"
        for it in range(depth)
    ]
    last = f"{FUNCTION} F{depth} (p, flag) => ({name}) {{ {name} = Exp(p) }}"
    graph = "g (float[1] x, bool flag) => (float[1] y) { y = own.F0(x, flag) }"
    return parse("\n".join([graph, *functions, last]), domains=["own"])


def nested_ifs(depth):
    """Built in place, since protobuf would refuse to copy it."""
    model = parse("g (float[1] p, bool flag) => (float[1] r0) {}")
    graph = model.graph
    for level in range(depth):
        node = graph.node.add(op_type="If", input=["flag"], output=[f"r{level}"])
        for name in ("else_branch", "then_branch"):
            graph = node.attribute.add(name=name, type="GRAPH").g
            graph.output.append(helper.make_tensor_value_info(f"r{level + 1}", 1, [1]))
            if name == "else_branch" or level == depth - 1:
                graph.node.add(op_type="Neg", input=["p"], output=[f"r{level + 1}"])
    return model


def unrolled_loops(count):
    """Each is within the limit for one Loop."""
    steps = " ".join(f"s{it + 1} = Exp(s{it})" for it in range(300))
    loops = " ".join(
        f"""v{it + 1} = Loop(trips, , v{it}) <body = b (int64 i, bool c, float[?] s0) =>
            (bool d, float[?] r) {{ d = Identity(c) {steps} r = Concat <axis = 0> (s300, x) }}>"""
        for it in range(count)
    )
    graph = f"g (float[1] v0, float[1] x) => (float[?] v{count}) {{ {loops} }}"
    return parse(graph, trips=np.int64(256))


def chain(op, count, first, *others):
    model = parse(f"g () => (float[?] v{count}) {{}}", v0=first, **dict(others))
    for it in range(count):
        model.graph.node.add(op_type=op, input=[f"v{it}", *dict(others)], output=[f"v{it + 1}"])
    return model


TWICE = "a = NEXT(p, flag) q = NEXT(a, flag)"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        pytest.param(lambda: nested_ifs(31), "nested more than 30 deep", id="subgraphs"),
        pytest.param(lambda: nested_ifs(200), "nested more than 30 deep", id="past protobuf"),
        pytest.param(
            lambda: calls(40, "q = " + branch("r = NEXT(p, flag)", "r")),
            "nested more than 30 deep",
            id="subgraphs through calls",
        ),
        pytest.param(lambda: calls(70, "q = NEXT(p, flag)"), "more than 64 deep", id="calls"),
        pytest.param(lambda: calls(60, TWICE), "expand to more than", id="inlining"),
        pytest.param(lambda: unrolled_loops(20), "add more than 400000 values", id="unrolling"),
        pytest.param(
            lambda: chain("Neg", 5000, np.ones(4096, np.float32)),
            "more than 16777216 elements",
            id="folding",
        ),
    ],
)
def test_a_model_beyond_a_limit_is_refused(trtmend, make, message):
    done = attempt(trtmend, make())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: nested_ifs(30), id="subgraphs"),
        pytest.param(lambda: calls(14, TWICE, name="q" * 100_000), id="long names"),
        pytest.param(
            lambda: chain("Unsqueeze", 2000, np.ones(1, np.float32), ("axes", np.arange(60))),
            id="axes",
        ),
    ],
)
def test_a_model_within_the_limits_fits(trtmend, make):
    assert attempt(trtmend, make()).returncode in (0, 1)


def each(count, text, separator=" "):
    return separator.join(text.replace("#", str(it)) for it in range(count))


def many_functions(count, call="own.F#", domain="own", name="F#", domains=("own",)):
    header = FUNCTION.replace("own", domain)
    outputs, nodes = each(count, "float[1] y#", ","), each(count, f"y# = {call} (x)")
    graph = f"g (float[1] x) => ({outputs}) {{ {nodes} }}"
    return parse(
        graph + each(count, f" {header} {name} (p) => (q) {{ q = Exp(p) }}"), domains=domains
    )


def many_outputs(count, nodes, functions=""):
    inputs, outputs = each(count, "float[1] x#", ","), each(count, "float[1] y#", ",")
    graph = f"g (bool flag, int64 trips, float[{count}] whole, {inputs}) => ({outputs})"
    for short, text in (
        ("YS", "y#"),
        ("XS", "x#"),
        ("PS", "p#"),
        ("QS", "q#"),
        ("TYPED_Q", "float[1] q#"),
    ):
        nodes, functions = (it.replace(short, each(count, text, ",")) for it in (nodes, functions))
    return parse(f"{graph} {{ {nodes} }} {functions}", domains=["own"])


WIDE = {
    "inlined functions": many_functions,
    "functions that stay": lambda n: many_functions(n, 'own.F# <plugin_version = "1">'),
    "functions of one name": lambda n: many_functions(
        n, "d#.F", "d#", "F", [f"d{it}" for it in range(n)]
    ),
    "folded outputs": lambda n: many_outputs(n, each(n, "s# = Shape(x#) y# = Cast <to = 1> (s#)")),
    "rewritten outputs": lambda n: many_outputs(n, each(n, "y# = Celu(x#)")),
    "unknown nodes": lambda n: many_outputs(n, each(n, "y# = own.Op#(x#)")),
    "one Split": lambda n: many_outputs(n, "YS = Split(whole)"),
    "one call": lambda n: many_outputs(
        n, "YS = own.F(XS)", f"{FUNCTION} F (PS) => (QS) {{ {each(n, 'q# = Exp(p#)')} }}"
    ),
    "one If": lambda n: many_outputs(
        n,
        f"""YS = If(flag) <then_branch = t () => (TYPED_Q) {{ {each(n, "q# = Exp(x#)")} }},
            else_branch = e () => (TYPED_Q) {{ {each(n, "q# = Neg(x#)")} }}>""",
    ),
    "one Loop": lambda n: many_outputs(
        n,
        f"""YS = Loop(trips, , XS) <body = b (int64 i, bool c, {each(n, "float[1] p#", ",")}) =>
            (bool d, TYPED_Q) {{ d = Identity(c) {each(n, "q# = Exp(p#)")} }}>""",
    ),
}


@pytest.mark.parametrize("shape", WIDE)
def test_time_is_linear_in_functions_and_outputs(trtmend, shape):
    def seconds(count):
        model, start = WIDE[shape](count), resource.getrusage(resource.RUSAGE_CHILDREN)
        done = attempt(trtmend, model)
        assert done.returncode in (0, 1), done.stderr
        end = resource.getrusage(resource.RUSAGE_CHILDREN)
        return end.ru_utime - start.ru_utime

    executable()
    # Ten times the size takes a hundred times as long, if the time is quadratic.
    assert seconds(10_000) < 25 * max(seconds(1_000), 0.02)


@pytest.mark.slow
def test_ten_times_the_nodes_take_at_most_twelve_times_the_instructions(tmp_path):
    write = runpy.run_path(str(ROOT / "benchmarks/rewriter/models.py"))["shape_arithmetic"]

    def instructions(nodes):
        write(tmp_path, nodes)
        counter = [
            "valgrind",
            "--tool=cachegrind",
            "--cache-sim=no",
            "--cachegrind-out-file=counts",
        ]
        command = [*counter, executable(), "fix", "model.onnx", "-o", f"{nodes}.onnx"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return int((tmp_path / "counts").read_text().split()[-1])

    ratio = instructions(100_000) / instructions(10_000)
    print(f"{ratio:.2f} times the instructions")
    assert ratio <= 12
