"""The kernels' work against the baselines', as the executor counts it. Counts are not times.

Counting also holds the two to the same values. benchmarks/kernels/run.py prints all the counts.
"""

from dataclasses import replace

import numpy as np
import pytest

import totals
from counting import count, count_network, count_plugin
from operators import (
    COUNTED,
    ball_query,
    fixed_shape_unique,
    furthest_point_sample,
    knn,
    sort,
    sparse_sites,
    sparse_table,
    three_nn,
    voxelize,
)
from operators._sizes import ints
from operators._workload import harder_clouds, with_strays
from plugin_host import Host

SECTOR_BYTES = 32


def each(*operators):
    chosen = [it for it in COUNTED if it.op in operators]
    assert {it.op for it in chosen} == set(operators)
    return pytest.mark.parametrize("workload", chosen, ids=str)


def sectors(counts):
    return counts["global_load_sectors"] + counts["global_store_sectors"]


@each("FurthestPointSample")
def test_sampling_seldom_waits_or_reads(workload):
    _, plugin, baseline = count(workload)
    assert plugin["barriers"] <= 2 * workload.attributes["samples"]
    assert sectors(plugin) <= sectors(baseline) / 10


@each("BallQuery", "Knn", "ThreeNN")
def test_a_search_is_spread_over_short_blocks(workload):
    _, plugin, baseline = count(workload)
    assert plugin["longest_block_instructions"] <= baseline["longest_block_instructions"] / 5


@pytest.mark.parametrize("search", [ball_query, knn, three_nn], ids=lambda it: it.OP)
def test_a_query_in_a_large_cloud_reads_little_of_it(search):
    few, many = (count_plugin(search.workload(40_000, it)).plugin for it in (8, 208))
    assert (sectors(many) - sectors(few)) / 200 <= 40_000 * 12 / SECTOR_BYTES / 10


@pytest.mark.parametrize(
    "workload",
    [it.workload(20_000, 64) for it in (ball_query, furthest_point_sample, knn, three_nn)],
    ids=lambda it: it.op,
)
def test_stray_points_add_little_work(workload):
    strayed = [with_strays(it) if it.shape[1] == 20_000 else it for it in workload.inputs]
    plain = count_plugin(workload).plugin
    stray = count_plugin(replace(workload, make_inputs=lambda _: strayed)).plugin
    for name in "warp_instructions", "longest_block_instructions", "global_load_sectors":
        assert stray[name] <= 1.5 * plain[name], name


@each("GroupPoints", "ThreeInterpolate", "CreateVoxelGrid")
def test_each_sector_of_the_output_is_stored_once(workload):
    [output], plugin, _ = count(workload)
    assert plugin["global_store_sectors"] <= 1.1 * output.nbytes / SECTOR_BYTES


@each("GridSampler")
def test_grid_sampling_does_about_the_baselines_work(workload):
    """Several threads share a position, and each works out its taps. That is faster on a GPU."""
    _, plugin, baseline = count(workload)
    assert plugin["warp_instructions"] <= 1.03 * baseline["warp_instructions"]
    assert sectors(plugin) <= 1.03 * sectors(baseline)


@each("Correlation")
def test_correlation_reuses_what_it_loads(workload):
    _, plugin, baseline = count(workload)
    assert plugin["global_load_sectors"] <= baseline["global_load_sectors"] / 10
    assert plugin["shared_bank_conflicts"] == 0
    assert plugin["launches"] == 1


@pytest.mark.parametrize("operator", [fixed_shape_unique, voxelize, sort], ids=lambda it: it.OP)
def test_work_grows_with_the_rows_alone(operator):
    small, large = (count_plugin(operator.workload(rows)).plugin for rows in (20_000, 200_000))
    assert large["warp_instructions"] <= 12 * small["warp_instructions"]
    assert sectors(large) <= 12 * sectors(small)


@pytest.mark.parametrize("operator", [sparse_sites, sparse_table], ids=lambda it: it.OP)
def test_a_sparse_layer_pays_for_its_sites_and_not_for_its_grid(operator):
    small, large = (count_plugin(operator.workload(rows)).plugin for rows in (2000, 20_000))
    assert large["warp_instructions"] <= 12 * small["warp_instructions"]
    assert sectors(small) <= 2000 * 27 * 5
    with Host() as host:
        host.load()
        # 100,000 voxels have room for eight times as many sites after a layer with stride 2.
        inputs = [ints(800_000, 4), ints(800_000) if operator is sparse_sites else ints(800_000, 4)]
        assert host.build(operator.OP, "2", operator.workload(1).attributes, inputs).workspace < 2e8


@each("SparseConv")
def test_a_sparse_product_runs_on_tensor_cores(workload):
    _, plugin, _ = count(workload)
    _, table, weight, *_ = workload.inputs
    multiply_adds = table.shape[1] * weight.size
    assert plugin["warp_instructions"] <= multiply_adds / 32 / 4


@each("DeformableAttention")
def test_attention_reads_each_corner_in_whole_sectors(workload):
    [output], plugin, _ = count(workload)
    value, *_, weights = workload.inputs
    corner_bytes = weights.size * 4 * value[0, 0, 0].nbytes
    assert plugin["global_load_sectors"] <= 1.3 * corner_bytes / SECTOR_BYTES
    assert plugin["global_store_sectors"] == output.nbytes / SECTOR_BYTES


@each("BevPool")
def test_pooling_shares_its_indices_among_channels(workload):
    _, plugin, baseline = count(workload)
    assert plugin["global_load_sectors"] <= baseline["global_load_sectors"] / 2


@each("RotatedNms")
def test_suppression_clips_only_pairs_that_are_near(workload):
    _, plugin, _ = count(workload)
    pairs = workload.inputs[1].size ** 2 / 2
    assert plugin["warp_instructions"] <= pairs / 32 * 70


@each(
    "FixedShapeUnique",
    "Voxelize",
    "ScatterReduce",
    "SegmentReduce",
    "Sort",
    "DeformableTaps",
    "ForwardWarp",
    "SparseSites",
    "SparseTable",
)
def test_the_other_workloads_give_their_rivals_values(workload):
    assert np.any(count(workload).outputs[0])


def test_a_pointnet_does_less_work_when_its_calls_are_combined():
    combined, apart = map(count_network, totals.COUNTED[:2])
    for got, expected in zip(combined.outputs, apart.outputs, strict=True):
        np.testing.assert_allclose(got, expected, 0, 2e-6)
    for name in "launches", "warp_instructions", "longest_block_instructions":
        assert combined.plugin[name] <= 0.9 * apart.plugin[name], name


@pytest.mark.parametrize("search", [ball_query, furthest_point_sample, knn], ids=lambda it: it.OP)
def test_the_benchmarks_harder_clouds_give_the_baselines_values(search):
    """Counting compares them. A batch has no baseline, and is held to the reference."""
    counted = map(count, harder_clouds(search.workload(1500, 40)))
    assert [bool(it.baseline) for it in counted] == [False, True, True]
