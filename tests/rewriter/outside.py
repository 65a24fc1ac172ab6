"""An outside operator, written from docs/operator-files.md alone."""

import base64
import json

from harness import parse

BODY = """
g () => () {}
<domain: "acme", opset_import: ["": 15]>
Fold (x, bias, scale, sign) => (y) {
    shape = Constant<value_ints = [0, -1, 4]>()
    last = Constant<value_ints = [2]>()
    signs = Constant<value_floats = [1.0, -1.0]>()
    wide = Cast<to = 1>(x)
    fours = Reshape(wide, shape)
    sums = ReduceSum<keepdims = 0>(fours, last)
    chosen = Gather(signs, sign)
    factor = Mul(scale, chosen)
    scaled = Mul(sums, factor)
    wide_bias = Cast<to = 1>(bias)
    column = Flatten(wide_bias)
    total = Add(scaled, column)
    y = CastLike(total, x)
}
"""


def fold(x, bias=None, scale=1.0, sign="plus"):
    """For NumPy and PyTorch alike."""
    sums = x.reshape(x.shape[0], -1, 4).sum(2) * (scale if sign == "plus" else -scale)
    return sums if bias is None else sums + bias[:, None]


def encoded(text):
    return base64.b64encode(parse(text, 15).SerializeToString()).decode()


def catalog():
    floats = ["float32", "float16"]
    rows, length = {"named": "B"}, {"named": "N"}
    quarter = {"computed": [length, "floor_divide", {"fixed": 4}]}
    zeros = {"value": 0, "like": 0, "axes": [0, 1]}
    kinds = [
        ("scale", {"float": {"start": 0, "end": 100}}, 1),
        ("sign", {"choice": ["plus", "minus"]}, 0),
    ]
    contract = {
        "namespace": "acme",
        "name": "Fold",
        "summary": "Sums each four numbers of a row.",
        "definition": "The sums are scaled, and then each row gets its bias.",
        "attributes": [
            {"name": name, "doc": "", "kind": kind, "default": it} for name, kind, it in kinds
        ],
        "conditions": [],
        "inputs": [
            {"name": "x", "doc": "", "elements": floats, "optional": None},
            {"name": "bias", "doc": "", "elements": floats, "optional": zeros},
        ],
        "outputs": [{"name": "y", "doc": "", "element": {"like_input": 0}}],
        "forms": [
            {"inputs": [[rows, length], [rows]], "outputs": [[rows, quarter]], "conditions": []}
        ],
    }
    operator = {
        "contract": contract,
        "spellings": ["*::fold4=Fold,scale=@factor"],
        "cost": None,
        "fallback": [{"opsets": {"start": 15, "end": 21}, "onnx": encoded(BODY)}],
    }
    return {"trtmend_operators": 1, "library": "libacme.so", "operators": [operator]}


def save(path, contents=None):
    path.write_text(json.dumps(contents or catalog(), indent=2))
    return path
