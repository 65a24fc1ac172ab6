"""The engine's shapes and values. For values, ONNX Runtime stands on both sides."""

import numpy as np
import pytest

from harness import normal, parse

BRANCHES = parse("""g (float[N,4] x) => (float[N,4] other, float[N,4] y) {
    a = Sin(x)  side = Cos(x)  other = Neg(side)  b = Exp(a)  c = Mul(b, side)  y = Sqrt(c)
}""")
SHAPES = "--min-shapes=x:1x4", "--max-shapes=x:3x4"

# TensorRT keeps a last window, which starts in the padding, if the length is odd.
POOL = """g (float[1,1,5] x) => (float[1,1,?] y) {
    a = Relu(x)  y = AveragePool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(a)
}"""


def test_without_a_gpu_the_engine_is_built_and_not_run(trtmend):
    done = trtmend.stand_in()("build", trtmend.save(BRANCHES), "-o", "model.engine", "--strict")
    assert done.returncode == 0 and "was built and not run: there is no GPU" in done.stdout
    assert trtmend.build(BRANCHES).report["engine"]["ran"] is False


def test_equal_answers_are_confirmed(trtmend):
    built = trtmend.stand_in(gpu=True).build(BRANCHES, *SHAPES)
    assert built.report["engine"]["ran"] and built.report["builds"] and built.builds == 1


@pytest.mark.parametrize("fault", ["side", "c"])
def test_the_first_tensor_that_differs_is_named(trtmend, fault):
    built = trtmend.stand_in(gpu=True, fault=fault).build(BRANCHES, *SHAPES)
    assert (built.blocker["check"], built.blocker["node"]) == ("wrong-values", fault)
    assert f'differs is "{fault}": 12 of its 12 elements' in built.blocker["cause"]
    assert built.report["engine"]["ran"]


def test_a_fault_among_a_thousand_tensors_takes_a_few_builds(trtmend):
    nodes = " ".join(f"v{it + 1} = Neg(v{it})" for it in range(1000))
    model = parse(f"g (float[2] v0) => (float[2] v1000) {{ {nodes} }}")
    built = trtmend.stand_in(gpu=True, fault="v613").build(model)
    assert built.blocker["node"] == "v613" and built.builds <= 3


def test_the_users_inputs_and_tolerance_decide(trtmend):
    model = parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    np.savez(trtmend.folder / "large.npz", x=[1000.0, 2000.0])
    trtmend.stand_in(gpu=True, fault="y")
    assert not trtmend.build(model).report["builds"]
    assert trtmend.build(model, "--inputs=large.npz").report["builds"]
    assert not trtmend.build(model, "--inputs=large.npz", "--tolerance=1e-4").report["builds"]
    engine = trtmend.build(model, "--no-run").report["engine"]
    assert engine["built"] and not engine["ran"]


def test_what_keeps_an_engine_from_running_is_a_warning(trtmend):
    built = trtmend.stand_in(gpu=True, hides="polygraphy").build(BRANCHES)
    [warning] = built.report["warnings"]
    assert "pip install polygraphy" in warning["remedy"] and not built.report["engine"]["ran"]
    model = parse("g (int64[50] i) => (float[50] y) { y = Gather(w, i) }", w=normal(1))
    [warning] = trtmend.stand_in(gpu=True).build(model).report["warnings"]
    assert "ONNX Runtime cannot run" in warning["cause"] and "--inputs" in warning["remedy"]


def test_an_engine_with_another_shape_is_not_kept(trtmend):
    built = trtmend.stand_in(shape=[-1, 5]).build(BRANCHES, "--max-builds=1")
    assert built.blocker["check"] == "wrong-shape"
    assert "is ?x5 in the engine, but ?x4 in the model" in built.blocker["cause"]


def test_the_real_builders_shapes_are_checked_at_each_end_of_the_profile(trtmend):
    # Nothing is inferred for this operator, so the file's word stands: wrongly, for one image.
    model = parse(
        """g (float[N,1,2,2] x) => (float[2,1,2,2] y) {
            y = ImageScaler<scale = 2.0, bias = [0.0]>(x)
        }"""
    )
    assert trtmend.build(model, "--max-shapes=x:2x1x2x2").report["builds"]
    shapes = "--min-shapes=x:1x1x2x2", "--max-shapes=x:2x1x2x2"
    cause = trtmend.build(model, *shapes, "--max-builds=1").blocker["cause"]
    assert "is 1x1x2x2 in the engine, but 2x1x2x2 in the model, for x:1x1x2x2" in cause


def test_a_blocker_that_foresees_wrong_answers_is_never_overruled(trtmend):
    built = trtmend.build(parse(POOL, opset=19), "--disable=ceil-mode")
    assert (built.blocker["check"], built.builds) == ("silently-wrong", 0)
    impostor = parse("g (float[2] x) => (float[2] y) { y = my.Relu(x) }", domains=["my"])
    assert trtmend.build(impostor).builds == 0


def test_a_blocker_that_foresees_rejection_is_overruled(trtmend):
    model = parse("g (float[2] x) => (float[2] y) { y = Gelu(x) }", opset=20)
    built = trtmend.stand_in(version="8.6.1").build(model, "--disable=missing-function")
    [warning] = built.report["warnings"]
    assert built.ops == ["Gelu"] and "has built it, although" in warning["cause"]


def test_a_copy_of_its_inputs_does_not_settle_what_a_node_means(trtmend):
    model = parse(
        """g (float[1,1,2] x, int64[1,1,2] at) => (float[1,1,5] y) {
            y = MaxUnpool <kernel_shape = [2], strides = [2]> (x, at, shape)
        }""",
        shape=[1, 1, 5],
    )
    assert not trtmend.build(model).report["builds"]
