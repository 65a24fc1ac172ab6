"""Bad attributes, shapes, sizes and state give an error return and a message in the logger."""

import re
import zlib
from contextlib import contextmanager

import numpy as np
import pytest

from operators import EXAMPLES
from plugin_host import HostError
from samples import assert_close, example

ATTRIBUTES, (IMAGE, GRID), EXPECTED = example("GridSampler")


@contextmanager
def refused(version, v2_call, v3_call, message):
    with pytest.raises(HostError) as failure:
        yield
    assert failure.value.call == {"1": v2_call, "2": v3_call}[version]
    assert re.match(rf'trtmend: \w+ plugin of layer "node": .*{message}', failure.value.log[0])


def hollow(shape, dtype=np.float16):
    """An array of any size, in no memory."""
    return np.broadcast_to(dtype(0), shape)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"padding_mode": 3}, "`padding_mode` is 3, but must be one of 0"),
        ({"align_corners": -1}, "`align_corners` is -1"),
        ({"align_corners": np.int64([2**32])}, "`align_corners` is 4294967296"),
        ({"mode": 1}, "no attribute `mode`"),
        ({"padding_mode": 1.0}, r"`padding_mode` is \[1.0\], but must be one of 0"),
        ({"padding_mode": b"border"}, "must be int32, int64 or float32"),
        ({"padding_mode": [1, 1]}, r"`padding_mode` is \[1, 1\]"),
        ({"padding_mode": np.int32([])}, r"`padding_mode` is \[\]"),
    ],
)
def test_bad_attributes(host, version, attributes, message):
    with refused(version, "createPlugin", "createPlugin", message):
        host.build("GridSampler", version, attributes, [IMAGE, GRID])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"voxel_size": [0.5, np.nan, 0.5]}, r"`voxel_size` is \[0.5, NaN, 0.5\]"),
        ({"voxel_size": [0.5, 0.5]}, "must be 3 floats above 0"),
        ({"max_voxels": None}, "`max_voxels`"),
    ],
)
def test_bad_lists_and_missing_attributes(host, version, changes, message):
    case = next(it for it in EXAMPLES if it.op == "Voxelize")
    attributes = {name: it for name, it in (case.attributes | changes).items() if it is not None}
    with refused(version, "createPlugin", "createPlugin", message):
        host.build(case.op, version, attributes, case.inputs)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([IMAGE[0], GRID], r"ranks \[3, 4\]"),
        ([IMAGE, GRID[..., :1]], "axis 3 of `grid` is 1, but must be 2"),
        ([IMAGE[None], hollow((1, 1, 1, 1, 3))], "bicubic interpolation is defined for 2-D"),
    ],
)
def test_bad_shapes_when_building(host, version, inputs, message):
    with refused(version, "getOutputDimensions", "getOutputShapes", message):
        host.build("GridSampler", version, ATTRIBUTES, inputs, dynamic=False)


def test_bad_types_and_counts(host, version):
    with refused(version, "supportsFormatCombination", "getOutputDataTypes", "`grid` is int32"):
        host.build("GridSampler", version, {}, [IMAGE, GRID.astype(np.int32)])
    with refused(version, "getOutputDimensions", "getOutputDataTypes", "takes 2 inputs, not 3"):
        host.build("GridSampler", version, {}, [IMAGE, GRID, GRID])


def test_shapes_that_disagree_at_run_time_launch_nothing_and_spoil_nothing(host, version):
    host.deserialize(host.build("GridSampler", version, ATTRIBUTES, [IMAGE, GRID]).state)
    with refused(version, "enqueue", "onShapeChange", "axis 0 of `grid` is 2, but must be 1"):
        host.run([IMAGE, np.concatenate([GRID, GRID])])
    assert host.counters()["launches"] == 0
    assert_close(host.run([IMAGE, GRID]).outputs[0], EXPECTED)


@pytest.mark.parametrize(
    ("image", "grid", "message"),
    [
        ((1, 1, 2**16, 2**15), (1, 1, 1, 2), "elements in one channel"),
        ((1, 1, 2**16, 2**16), (1, 1, 1, 2), "elements in one channel"),
        ((1, 2**32 + 1, 1, 1), (1, 1, 1, 2), "channels"),
        ((2**16, 1, 1, 1), (2**16, 2**8, 2**8, 2), "queries"),
        ((1, 1, 1, 2**24 + 1), (1, 1, 1, 2), "pixels on one axis"),
    ],
)
def test_sizes_past_a_kernels_range(host, version, image, grid, message):
    inputs = [hollow(image), hollow(grid)]
    host.deserialize(host.build("GridSampler", version, {}, inputs).state)
    with refused(version, "enqueue", "enqueue", f"too many {message}"):
        host.run(inputs, unbacked=True)
    assert host.counters()["launches"] == 0


def envelope(payload, state_version=1):
    """Encodes proto/plugin_state.proto by hand, which also pins the stored format."""
    checksum = zlib.crc32(payload).to_bytes(4, "little")
    return bytes([0x08, state_version, 0x12, len(payload)]) + payload + b"\x1d" + checksum


PAYLOAD = (
    b"\x0a\x0bGridSampler"
    b"\x12\x16\x0a\x12interpolation_mode\x10\x02"
    b"\x12\x10\x0a\x0cpadding_mode\x10\x02"
    b"\x12\x11\x0a\x0dalign_corners\x10\x01"
)


def test_state_has_the_documented_format(host, version):
    [field] = host.build("GridSampler", version, ATTRIBUTES, [IMAGE, GRID]).state
    assert field.data == envelope(PAYLOAD)
    assert version == "1" or field.name == "trtmend_state"


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (b"", "truncated or corrupt"),
        (envelope(PAYLOAD)[:-5], "truncated or corrupt"),
        (envelope(PAYLOAD).replace(b"corners\x10\x01", b"corners\x10\x00"), "truncated or corrupt"),
        (envelope(PAYLOAD, state_version=2), "has version 2, but this library reads up to 1"),
        (envelope(b"\x0a\x10ThreeInterpolate"), "is that of `ThreeInterpolate`"),
        (envelope(PAYLOAD[:-1] + b"\x07"), "`align_corners` is 7"),
    ],
    ids=["empty", "truncated", "altered", "newer", "another operator's", "out of range"],
)
def test_bad_state(host, version, state, message):
    [field] = host.build("GridSampler", version, ATTRIBUTES, [IMAGE, GRID]).state
    with refused(version, "deserializePlugin", "createPlugin", message):
        host.deserialize([field._replace(length=len(state), data=state)])


def test_an_engine_without_state_does_not_run_with_the_defaults(host):
    host.build("GridSampler", "2", ATTRIBUTES, [IMAGE, GRID])
    with refused("2", None, "createPlugin", "holds no state"):
        host.deserialize([])
