//! trtmend's operators. Each is one folder, and one entry of [`CATALOG`].
//!
//! In a folder, `mod.rs` has the contract and the spellings of other libraries, and `fallback.rs` the
//! operator in standard ONNX. `kernel.rs` is the code for the GPU, `kernel.ptx` is what
//! `cargo xtask ptx` makes of it, and `launch.rs` says how it runs. `reference.py` is the operator in
//! plain PyTorch, for the Python package.

pub mod ball_group;
pub mod ball_query;
pub mod bev_pool;
pub mod common;
pub mod correlation;
pub mod create_voxel_grid;
pub mod deformable_attention;
pub mod deformable_taps;
pub mod fixed_shape_unique;
pub mod fixed_shape_unique_all;
pub mod forward_warp;
pub mod furthest_point_sample;
pub mod grid_sampler;
pub mod group_points;
pub mod knn;
pub mod leaky_correlation;
pub mod nearest_interpolate;
pub mod point_tree;
pub mod points_in_boxes;
pub mod rotated_iou;
pub mod rotated_nms;
pub mod scatter_reduce;
pub mod segment_reduce;
pub mod sort;
pub mod sparse_conv;
pub mod sparse_sites;
pub mod sparse_table;
pub mod three_interpolate;
pub mod three_nn;
pub mod tree_knn;
pub mod tree_sample;
pub mod voxelize;

pub use common::NAMESPACE;
use trtmend_sdk::Catalog;

/// Every operator, in the order of the reference and in which their spellings are tried.
pub static CATALOG: Catalog = Catalog {
    library: "libtrtmend_plugins.so",
    operators: &[
        &furthest_point_sample::OPERATOR,
        &ball_query::OPERATOR,
        &knn::OPERATOR,
        &three_nn::OPERATOR,
        &group_points::OPERATOR,
        &three_interpolate::OPERATOR,
        &grid_sampler::OPERATOR,
        &correlation::OPERATOR,
        &create_voxel_grid::OPERATOR,
        &fixed_shape_unique::OPERATOR,
        &fixed_shape_unique_all::OPERATOR,
        &voxelize::OPERATOR,
        &scatter_reduce::OPERATOR,
        &segment_reduce::OPERATOR,
        &sort::OPERATOR,
        &rotated_iou::OPERATOR,
        &rotated_nms::OPERATOR,
        &points_in_boxes::OPERATOR,
        &sparse_sites::OPERATOR,
        &sparse_table::OPERATOR,
        &sparse_conv::OPERATOR,
        &deformable_attention::OPERATOR,
        &deformable_taps::OPERATOR,
        &bev_pool::OPERATOR,
        &forward_warp::OPERATOR,
        &ball_group::OPERATOR,
        &nearest_interpolate::OPERATOR,
        &leaky_correlation::OPERATOR,
        &point_tree::OPERATOR,
        &tree_sample::OPERATOR,
        &tree_knn::OPERATOR,
    ],
};
