"""What the shipped files are made of."""

import re
import subprocess

import pytest

import toolkit
from plugin_build import PTX_MODULES, binaries

PTX = "".join(it.read_text() for it in PTX_MODULES)
GPUS = [75, 87, 90, 120]
GPUS += [pytest.param(it, marks=pytest.mark.slow) for it in (80, 86, 89, 100, 103, 110, 121)]


def output_of(*command):
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


def most_registers(kernel):
    """64 let 1024 threads share a multiprocessor. Some kernels have one to themselves, for 512
    threads that launch with up to 128; the rest is a margin for other drivers' compilers."""
    if kernel.startswith(("sparse_mma", "sparse_conv")):  # A tile's sums take up to 64 themselves.
        return 144
    return 96 if kernel.startswith(("furthest_point", "three_interpolate_staged")) else 64


@pytest.mark.parametrize("gpu", GPUS, ids="sm_{}".format)
def test_every_kernel_assembles_into_registers_alone(gpu):
    resources = toolkit.resources(PTX_MODULES, gpu)
    assert len(resources) == PTX.count(".entry ") > 0
    for kernel, (registers, local_bytes) in resources.items():
        assert registers <= most_registers(kernel), kernel
        assert local_bytes == 0, kernel


def test_no_kernel_has_two_copies_of_its_tile():
    """rustc can copy a block's code for each side of a branch, barriers and all."""
    for kernel in PTX.split(".entry ")[1:]:
        large_arrays = re.findall(r"\.shared .*\[(\d{3,})\]", kernel)
        assert len(set(large_arrays)) == len(large_arrays), kernel.partition("(")[0]


def test_the_ptx_does_not_depend_on_where_the_checkout_is():
    """A mangled name has a hash of its crate's path."""
    assert not re.findall(r"\b_(?:ZN|R[A-Z])\w+", PTX)


def test_the_library_links_neither_tensorrt_nor_cuda():
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", output_of("readelf", "-d", binaries().library))
    system = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++"}
    assert "libc" in needed
    assert [name for name in needed if name not in system and not name.startswith("ld-")] == []
    undefined = output_of("nm", "-D", "--undefined-only", binaries().library)
    assert not re.findall(r" (cu[A-Z]|cuda|getInferLib|getPluginRegistry|\w*nvinfer).*", undefined)


def test_the_library_has_a_soname_and_exports_only_what_is_documented():
    assert "soname: [libtrtmend_plugins.so.0]" in output_of("readelf", "-d", binaries().library)
    defined = output_of("nm", "-D", "--defined-only", binaries().library)
    ours = ["trtmendFix", "trtmendFree", "trtmendRegister"]
    assert defined.split()[2::3] == ["getCreators", "setLoggerFinder", *ours]
