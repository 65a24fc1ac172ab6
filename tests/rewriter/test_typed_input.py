"""Options as people type them give the report of their plain form."""

import pytest

from harness import parse

ONE_INPUT = parse("g (float[B, 4, N] x) => (float[B, 4, N] y) { y = Relu (x) }")


@pytest.mark.parametrize(
    "typed", ["10.3", "TRT10.3", "trt10.3.0", "TensorRT-10.3.0.30", "JetPack 6.1", "jetpack6.2"]
)
def test_a_target(trtmend, typed):
    model = trtmend.save(ONE_INPUT)
    assert trtmend.check(model, "--target", typed) == trtmend.check(model, "--target=trt10.3")


@pytest.mark.parametrize("typed", ["x:9,4,6", "x:[9, 4, 6]", "x:9X4X6", "x: 9x4x6", "9x4x6"])
def test_a_shape(trtmend, typed):
    model = trtmend.save(ONE_INPUT)
    plain = trtmend.check(model, "--max-shapes=x:9x4x6")
    assert "--maxShapes=x:9x4x6" in plain["next_command"]
    assert trtmend.check(model, "--max-shapes", typed) == plain


def test_trtexecs_own_flags(trtmend):
    flags = ["--minShapes=x:1x4x2", "--optShapes=x:2x4x5", "--maxShapes=x:9x4x6"]
    assert trtmend.check(ONE_INPUT, *flags)["next_command"].split()[-3:] == flags
    assert "the usual shape" in trtmend.error(ONE_INPUT, "--optShapes=9x4x9", flags[2])


def test_a_bare_shape_for_several_inputs_names_them(trtmend):
    model = parse("g (float[N] a, float[N] b) => (float[N] y) { y = Add (a, b) }")
    assert 'which of the inputs ["a", "b"]' in trtmend.error(model, "--max-shapes=9")
