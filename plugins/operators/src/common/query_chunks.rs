//! Lets a fallback take a few queries at a time, and not every pair at once.

use trtmend_sdk::{Builder, Expr};

use super::distances::padded;

/// The cost of a search that goes through [`in_chunks`].
pub const EVERY_PAIR: &str = "its time grows with queries times points";

/// The most elements of one temporary, where the sizes are static. A few are alive at once.
const MOST_ELEMENTS: i64 = 1 << 24;

/// A chunk's length where they are not. TensorRT reserves memory for the largest that each axis can
/// be, so a chunk that shrank as the cloud grew would save nothing there.
const QUERIES_AT_ONCE: i64 = 128;

/// What `search` gives for all `queries`, (B, M, D).
///
/// `search` takes some of them, in float32, and gives results of (B, those, `columns`). Its largest
/// temporary has `width` elements for each query. Both lengths are vectors of one element.
pub fn in_chunks<'b, const N: usize>(
    b: &'b Builder,
    queries: Expr<'b>,
    [width, columns]: [Expr<'b>; 2],
    search: impl FnOnce(Expr<'b>) -> [Expr<'b>; N],
) -> [Expr<'b>; N] {
    let (batch, count) = (queries.length(0), queries.length(1));
    let each = (batch * width).fact().int();
    let longest = each.map_or(QUERIES_AT_ONCE, |each| (MOST_ELEMENTS / each.max(1)).max(1));
    if count.fact().int().is_some_and(|count| count <= longest) {
        return search(queries.float());
    }

    // A Loop that collects needs a trip, so one more query fills the last chunk, or the only one.
    let filled = padded(b, queries, b.ints(&[1]));
    let length = count.clamp(1, longest);
    let trips = ((count + (longest - 1)) / longest).max(1);
    let offsets = length.range();
    let ([], chunks) = b.repeat(trips.item(), [], |trip, []| {
        ([], search(filled.gather(1, (offsets + trip * length).min(count))))
    });
    chunks.map(|chunks| {
        let rows = chunks.transpose(&[1, 0, 2, 3]).shaped(&[batch, trips * length, columns]);
        rows.gather(1, count.range())
    })
}
