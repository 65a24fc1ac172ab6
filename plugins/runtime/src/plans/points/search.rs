//! Divides the queries of a neighbour search among blocks.

use std::num::NonZeroU32;

use trtmend_kernels::points::search::{QUERIES_PER_BLOCK, Search, THREADS_PER_BLOCK};

use crate::cuda::Geometry;
use crate::error::Result;
use crate::tensor::{Tensor, count};

/// Plans for an output of (batch, query, slot). There is nothing to launch for an empty one.
pub fn divide(
    points: &Tensor,
    queries: &Tensor,
    output: &Tensor,
) -> Result<Option<(Search, Geometry)>> {
    if output.bytes == 0 {
        return Ok(None);
    }
    let all_points = count("points in the batch", &points.shape[..2])?;
    let all_queries = count("queries in the batch", &queries.shape[..2])?;
    let clouds = queries.shape[0] as u32;
    let blocks_per_cloud = (all_queries / clouds).div_ceil(QUERIES_PER_BLOCK);
    let search = Search {
        points: points.floats(),
        queries: queries.floats(),
        points_per_cloud: all_points / clouds,
        queries_per_cloud: all_queries / clouds,
        blocks_per_cloud: NonZeroU32::new(blocks_per_cloud).expect("the output is not empty"),
        slots: count("neighbours", &output.shape[2..])?,
    };
    let blocks = [clouds * blocks_per_cloud, 1, 1];
    Ok(Some((search, Geometry { blocks, threads_per_block: THREADS_PER_BLOCK })))
}
