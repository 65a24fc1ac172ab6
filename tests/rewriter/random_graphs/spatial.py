import numpy as np

from .sketch import maker


def image(g, axes, least=6):
    return g.input(g.normal(2, 2, *g.sizes(axes, least, least + 3)), free=(0, 2, 3))


def window(g, axes, dilated=True):
    kernel = g.sizes(axes, 1, 3)
    return {
        "kernel_shape": kernel,
        "strides": g.sizes(axes, 1, 3),
        "pads": [g.randrange(it) for it in kernel * 2],
    } | ({"dilations": [2, *g.sizes(axes - 1, 1, 2)]} if dilated else {})


@maker("ceil-mode", opsets=(19, 22))
def ceil_mode(g):
    op = g.choice(["AveragePool", "LpPool", "MaxPool"])
    counted = {"count_include_pad": g.flip()} if op == "AveragePool" else {}
    kernel, stride, pad = g.choice([(2, 2, 1), (1, 2, 0), (2, 3, 1), (3, 3, 1), (2, 4, 0)])
    settings = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
    return g.op(op, image(g, 2, 4), ceil_mode=1, **settings, **counted)


@maker("pooling", opsets=(19, 22))
def dilated_pooling(g):
    axes = g.randint(1, 3)
    op, own = g.choice(
        [("AveragePool", {"count_include_pad": g.flip()}), ("LpPool", {"p": 3}), ("MaxPool", {})]
    )
    return g.op(op, image(g, axes), ceil_mode=g.flip(), **window(g, axes), **own)


@maker("pooling", opsets=(11, 13, 22), tolerance=0)
def pooling_indices(g):
    axes = g.randint(1, 3)
    ties = g.Relu(image(g, axes))
    return g.MaxPool(ties, outputs=2, storage_order=g.flip(), **window(g, axes, g.flip()))


@maker("pooling", opsets=(11, 13, 22), tolerance=0)
def unpooling(g):
    x, settings = image(g, 2), {"kernel_shape": [2, 2], "strides": [2, 2]}
    return g.MaxUnpool(*g.MaxPool(x, outputs=2, **settings), g.Shape(x), **settings)


# ONNX Runtime's Col2Im misplaces patches in 3-D when the pads are uneven.
@maker("image-geometry", opsets=(18, 21), reference="onnx")
def col2im(g):
    axes = g.randint(1, 3)
    settings, sizes = window(g, axes, g.flip()), np.array(g.sizes(axes, 5, 7))
    block, pads = np.array(settings.pop("kernel_shape")), np.reshape(settings["pads"], (2, -1))
    extents = (block - 1) * settings.get("dilations", 1) + 1
    places = (sizes + pads.sum(0) - extents) // settings["strides"] + 1
    columns = g.input(g.normal(2, 2 * block.prod(), places.prod()))
    return g.Col2Im(columns, sizes, block, **settings)


@maker("image-geometry", opsets=(20,))
def affine_grid(g):
    axes = g.randint(2, 3)
    theta = g.input(g.normal(2, axes, axes + 1))
    return g.AffineGrid(theta, g.Shape(image(g, axes, 2)), align_corners=g.flip())


@maker("image-geometry")
def dynamic_kernels(g):
    axes, groups = g.randint(1, 2), g.randint(1, 2)
    settings = window(g, axes, g.flip())
    weight = g.input(g.normal(4, 2 // groups, *settings["kernel_shape"]))
    return g.Conv(
        image(g, axes), weight, g.normal(4) if g.flip() else None, group=groups, **settings
    )


@maker("resize", opsets=(19, 21))
def resize(g):
    settings = {
        "mode": g.choice(["nearest", "linear", "cubic"]),
        "nearest_mode": g.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]),
        "exclude_outside": 0,
    }
    x, sizes = image(g, 2), g.sizes(2, 2, 13)
    match g.choice(["antialias", "aspect", "crop", "scales", "symmetric"]):
        case "antialias":
            settings |= {"mode": g.choice(["linear", "cubic"]), "exclude_outside": g.flip()}
            return g.Resize(x, None, None, sizes, axes=[2, 3], antialias=1, **settings)
        case "aspect":
            policy = g.choice(["not_larger", "not_smaller"])
            settings |= {"keep_aspect_ratio_policy": policy, "mode": "linear"}
            return g.Resize(x, None, None, sizes, axes=[2, 3], **settings)
        case "crop":
            region = [0, 0, 0.21, -0.13, 1, 1, 0.83, 1.17]
            settings |= {"coordinate_transformation_mode": "tf_crop_and_resize"}
            # Unlike ONNX, ONNX Runtime does not crop an axis that keeps its length.
            sizes = [it + 4 if 6 <= it <= 9 else it for it in sizes]
            sizes = g.Concat(g.Shape(x, end=2), sizes, axis=0)
            return g.Resize(x, region, None, sizes, extrapolation_value=7.0, **settings)
        case "scales":
            name = g.choice(["align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel"])
            scales = g.Concat([1.0, 1.0], g.input(np.float32([0.73, 1.61]), ()), axis=0)
            return g.Resize(x, None, scales, coordinate_transformation_mode=name, **settings)
    settings |= {"coordinate_transformation_mode": "half_pixel_symmetric", "mode": "linear"}
    return g.Resize(x, None, [1, 1, 0.7, 1.9], **settings)


@maker("convolution-offset", tolerance=0)
def convolution_offset(g):
    def convolution():
        if g.flip():
            return g.Conv(image(g, 1), g.normal(4, 2, 3), g.normal(4))
        return g.Squeeze(g.Conv(g.Unsqueeze(image(g, 1), [3]), g.normal(4, 2, 1, 1)), [3])

    def offset(op, is_swapped=False):
        y = g.choice([lambda it: it, g.Identity, lambda it: g.Mul(it, 1.0)])(convolution())
        numbers = [
            lambda: g.normal(*[1] * g.randint(0, 3)),
            lambda: g.ConstantOfShape(g.Shape(y)),
            lambda: g.Expand(0.5, g.Shape(y)),
        ]
        return g.op(op, *[y, g.choice(numbers)()][:: -1 if is_swapped else 1])

    return offset("Add"), offset("Add", is_swapped=True), offset("Sub"), offset("Sum", g.flip())


@maker("dynamic-channels", tolerance=0)
def transposed_convolution_of_dynamic_channels(g):
    axes = g.randint(1, 3)
    x = g.input(g.normal(2, 4, *g.sizes(axes, 2)), free=(0, 1, 2))
    return g.ConvTranspose(x, g.normal(4, 3, *g.sizes(axes)), group=g.choice([1, 2]))


@maker("resize")
def resize_after_control_flow(g):
    axes = g.choice([1, 3])
    x = image(g, axes, 3)
    if g.flip():
        x = g.loop(3, None, [x], lambda _, goes_on, it: [goes_on, g.Tanh(it)])
    else:
        x = g.branch(g.input(True), lambda: g.Tanh(x), lambda: g.Relu(x))
    return g.Resize(g.Neg(x), None, [1.0, 1.0, *[2.0] * axes], mode=g.choice(["nearest", "linear"]))
