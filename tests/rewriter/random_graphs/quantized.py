import numpy as np

from .sketch import maker


def scales(g, *shape):
    return np.float32(g.numpy.uniform(0.01, 0.03, shape))


def quantized(g, dtype, *shape, zero=None):
    """A quantized input, its scale and its zero point."""
    scale, zero = scales(g), g.integers(dtype) if zero is None else dtype(zero)
    return g.QuantizeLinear(g.input(g.normal(*shape)), scale, zero), scale, zero


@maker("asymmetric-quantization", opsets=(21,))
def conversions(g):
    dtype, axis = g.choice([np.int8, np.uint8, np.int16, np.uint16]), g.randint(-2, 1)
    shape, settings = g.choice(
        [((), {}), ((4,), {"axis": axis}), ((4, 2), {"axis": 1, "block_size": 2})]
    )
    parameters = scales(g, *shape), g.integers(dtype, *shape)
    x = g.QuantizeLinear(g.input(g.normal(4, 4) * 3, ()), *parameters, **settings)
    bias = g.DequantizeLinear(g.integers(np.int32, 4, below=500), scales(g))
    return g.Add(g.DequantizeLinear(x, *parameters, **settings), bias)


@maker("shifted-int8", opsets=(13, 19))
def shifted_int8(g):
    weight = g.integers(np.uint8, 3, 2, 3, 3), scales(g, 3), np.full(3, 128, np.uint8)
    x = g.DequantizeLinear(*quantized(g, np.uint8, 1, 2, 5, 5, zero=128))
    return g.Conv(x, g.DequantizeLinear(*weight, axis=0))


@maker("integer-product", "asymmetric-quantization", opsets=(11, 13, 21), reference="onnx")
def integer_products(g):
    x, _, zero = g.DynamicQuantizeLinear(g.input(g.normal(2, 3, 4, 5)), outputs=3)
    dtype = g.choice([np.int8, np.uint8])
    return (
        g.MatMulInteger(x, g.integers(dtype, 5, 60), zero, g.integers(dtype)),
        g.ConvInteger(x, g.integers(dtype, 2, 3, 2, 2), zero, g.integers(dtype), pads=[1] * 4),
    )


@maker("integer-product", opsets=(13, 21))
def qlinear_products(g):
    dtype, zero = g.choice([(np.int8, 0), (np.uint8, 131)])
    x, result = quantized(g, dtype, 2, 3, 4, 5, zero=zero), (np.float32(0.1), dtype(zero))
    kernels = g.integers(dtype, 2, 3, 2, 2), scales(g, 2), np.full(2, zero, dtype)
    matrix = g.integers(dtype, 5, 6), scales(g), dtype(zero)
    bias = g.integers(np.int32, 2, below=900)
    products = g.QLinearConv(*x, *kernels, *result, bias), g.QLinearMatMul(*x, *matrix, *result)
    return [g.DequantizeLinear(it, *result) for it in products]


@maker("integer-product", opsets=(13, 21), tolerance=1e-3)
def contributed_products(g):
    x, bias = g.input(g.normal(3, 40)), g.normal(6)
    left, left_scale, left_zero = quantized(g, np.uint8, 3, 40)
    right, scale, zero = g.integers(np.uint8, 40, 6), scales(g, 6), g.integers(np.uint8, 6)
    packed = (
        g.integers(np.uint8, 6, 3, 8),
        scales(g, 18),
        g.choice([None, g.integers(np.uint8, 12)]),
    )
    return (
        g.microsoft("DynamicQuantizeMatMul", x, right, scale, zero, bias),
        g.microsoft("MatMulIntegerToFloat", left, right, left_scale, scale, left_zero, zero, bias),
        g.microsoft("QGemm", left, left_scale, left_zero, right.T, scale, zero, transB=1),
        g.microsoft("MatMulNBits", x, *packed, K=40, N=6, bits=4, block_size=16),
    )


@maker("qlinear-operator", opsets=(13, 21))
def qlinear_operators(g):
    dtype = g.choice([np.int8, np.uint8])
    (x, y), result = (quantized(g, dtype, 2, 3, 3, 3) for _ in "xy"), (scales(g), dtype(100))
    softmax_result = np.float32(1 / 256), dtype(np.iinfo(dtype).min)
    outputs = [
        g.microsoft(g.choice(["QLinearAdd", "QLinearMul"]), *x, *y, *result),
        g.microsoft("QLinearSigmoid", *x, *result),
        g.microsoft("QLinearLeakyRelu", *x, *result, alpha=0.3),
        g.microsoft("QLinearGlobalAveragePool", *x, *result, channels_last=g.flip()),
        g.microsoft("QLinearAveragePool", *x, *result, kernel_shape=[2, 2]),
        g.microsoft("QLinearConcat", *result, *x, *y, axis=1),
        g.microsoft("QLinearWhere", g.normal(3) > 0, *x, *y, *result),
        g.microsoft("QLinearSoftmax", *x, *softmax_result, axis=1, opset=13),
    ]
    return [g.cast(it, np.int32) for it in outputs]
