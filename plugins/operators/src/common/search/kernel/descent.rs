//! A neighbour search that reads only the leaves whose boxes could improve its ranking.

use trtmend_device::warp::{self, LANES, lane};

use super::Search;
use super::ranking::{Rank, Ranking};
use crate::common::cloud::kernel::{Cloud, squared_distance};
use crate::common::tree::kernel::{Bounds, FAN_OUT, Tree};

/// What a search ranks points by, given their squared distance and their index.
pub trait Scoring {
    fn score(&self, distance: f32, index: u32) -> u32;

    /// No point whose distance and index are at least these has a lower score.
    fn least_score(&self, distance: f32, index: u32) -> u32;
}

impl Search {
    /// Ranks the points around this warp's query.
    ///
    /// # Safety
    /// The search is true, the tree is that of its points, and the warp has a query.
    #[inline(always)]
    pub unsafe fn descend<const EACH: usize>(
        &self,
        tree: &Tree,
        scoring: &impl Scoring,
    ) -> Ranking<EACH> {
        let (cloud, query) = self.place();
        // SAFETY: the warp has a query, so its cloud exists.
        let centre =
            unsafe { Cloud::new(self.queries, cloud, self.queries_per_cloud) }.point(query);
        let branches = tree.branches_per_cloud.get();
        let best_within = |bounds: Bounds| {
            let index = bounds.lowest_index;
            Rank::new(scoring.least_score(bounds.squared_distance(centre), index), index)
        };
        // A warp looks at a run of 32 branches at once.
        let best_of_branch = |run: u32| {
            let branch = cloud * branches + (run + lane()).min(branches - 1);
            // SAFETY: the branch is one of this cloud's.
            let best = best_within(unsafe { Bounds::load(tree.branches.at(branch)) });
            if run + lane() < branches { best } else { Rank::new(Rank::REJECTED, 0) }
        };

        // Starting near the query fills the ranking with points that rule out most others.
        let runs = branches.div_ceil(LANES);
        let nearest = (0..runs).map(|run| Rank::new(best_of_branch(run * LANES).score(), run));
        let nearest = nearest.fold(Rank::new(Rank::REJECTED, 0), Rank::min);
        let mut run = warp::from_lane(nearest.index(), least_lane(nearest.score()).1);

        let mut ranking = Ranking::new(self.slots);
        for _ in 0..runs {
            best_first(best_of_branch(run * LANES), &mut ranking, |ranking, branch| {
                let first_leaf = (cloud * branches + run * LANES + branch) * FAN_OUT;
                // SAFETY: a branch that is not rejected exists, and has all its leaves and entries.
                let bounds = unsafe { Bounds::load(tree.leaves.at(first_leaf + lane())) };
                best_first(best_within(bounds), ranking, |ranking, leaf| {
                    // SAFETY: likewise.
                    let entry = unsafe { tree.entry(Tree::position(first_leaf + leaf)) };
                    let score = scoring.score(squared_distance(entry.point, centre), entry.index);
                    ranking.consider(Rank::new(score, entry.index));
                });
            });
            run = if run + 1 < runs { run + 1 } else { 0 };
        }
        ranking
    }
}

/// The warp's least score, and the first lane that has it.
#[inline(always)]
fn least_lane(score: u32) -> (u32, u32) {
    let least = warp::fold::<LANES>(score, u32::min);
    (least, warp::ballot(score == least).trailing_zeros())
}

/// Each lane has a box, in which nothing ranks before `best`. Opens those that still matter.
#[inline(always)]
fn best_first<const EACH: usize>(
    best: Rank,
    ranking: &mut Ranking<EACH>,
    mut open: impl FnMut(&mut Ranking<EACH>, u32),
) {
    let mut score = best.score();
    loop {
        score = if best < ranking.to_beat { score } else { Rank::REJECTED };
        let (least, next) = least_lane(score);
        if least == Rank::REJECTED {
            return;
        }
        score = if lane() == next { Rank::REJECTED } else { score };
        open(ranking, next);
    }
}
