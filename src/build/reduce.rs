//! Finds a small part of a model that fails as the model does.

use std::collections::BTreeMap;

use trtmend_ir::error::Result;

use super::builder::Builder;
use super::failure::Failure;
use super::part::{Cutter, Selection};
use super::profile::Job;

/// How many earlier nodes go with each stretch in the quick search. Most causes lie closer together.
const OVERLAP: usize = 16;

/// How far from a suspect its accomplices are sought, before they are sought everywhere.
const DISTANCES: [usize; 4] = [0, 1, 2, 6];

/// No single node of the result can be left out, unless half of the budget was not enough to try.
pub fn reduce(job: &Job, failure: &Failure, builder: &mut Builder) -> Result<Job> {
    let cutter = Cutter::new(job);
    let is_work = |place: &usize| cutter.nodes[*place].standard_op() != "Constant";
    let kept: Selection = (0..cutter.nodes.len()).filter(is_work).collect();
    let is_named = |place: &usize| failure.names(cutter.nodes[*place], &job.model.values);
    let named: Selection = kept.iter().copied().filter(is_named).collect();
    let mut reducer = Reducer {
        verdicts: BTreeMap::new(),
        reserve: builder.budget().div_ceil(2),
        smallest: None,
        cutter: &cutter,
        failure,
        builder,
        kept,
    };
    if !reducer.try_around(&named)? {
        let last = match reducer.bisect(OVERLAP)? {
            None => reducer.bisect(usize::MAX)?,
            found => found,
        };
        reducer.try_around(&last.into_iter().collect())?;
    }
    reducer.thin_out()?;
    Ok(reducer.smallest.unwrap_or_else(|| job.clone()))
}

struct Reducer<'a, 'b> {
    cutter: &'a Cutter<'a>,
    failure: &'a Failure,
    builder: &'a mut Builder<'b>,
    /// The builds that are left for repairs.
    reserve: usize,
    /// The fewest nodes that are known to fail, and their model unless they are all.
    kept: Selection,
    smallest: Option<Job>,
    verdicts: BTreeMap<Selection, bool>,
}

impl Reducer<'_, '_> {
    /// Keeps only `chosen`, if they fail alike.
    fn try_only(&mut self, chosen: Selection) -> Result<bool> {
        let complete = self.cutter.complete(&chosen);
        let fails = match self.verdicts.get(&complete) {
            _ if chosen == self.kept => true,
            Some(&fails) => fails,
            None if self.builder.budget() <= self.reserve => false,
            None => {
                let Some(part) = self.cutter.cut(&complete) else { return Ok(false) };
                let fails = self.builder.reproduces(&part, self.failure)?;
                self.verdicts.insert(complete, fails);
                self.smallest = fails.then_some(part).or(self.smallest.take());
                fails
            }
        };
        if fails {
            self.kept = chosen;
        }
        Ok(fails)
    }

    /// Tries `suspects`, with ever more of their neighbours.
    fn try_around(&mut self, suspects: &Selection) -> Result<bool> {
        let inner = suspects.iter().flat_map(|&it| self.cutter.with_inner(it));
        let mut near: Selection = inner.filter(|it| self.kept.contains(it)).collect();
        for distance in (0..=DISTANCES[DISTANCES.len() - 1]).filter(|_| !suspects.is_empty()) {
            if near.len() == self.kept.len() {
                return Ok(distance == 0 && near.len() == 1);
            }
            if DISTANCES.contains(&distance) && self.try_only(near.clone())? {
                return Ok(true);
            }
            near = self.widened(&near);
        }
        Ok(false)
    }

    fn widened(&self, near: &Selection) -> Selection {
        let is_neighbour = |place: &usize| self.cutter.sources(*place).any(|it| near.contains(&it));
        let sources = near.iter().flat_map(|&it| self.cutter.sources(it));
        let readers = self.kept.iter().copied().filter(is_neighbour);
        near.iter()
            .copied()
            .chain(sources.filter(|it| self.kept.contains(it)))
            .chain(readers)
            .collect()
    }

    /// Finds the node with which the failure first shows, if its causes are at most `overlap`
    /// before it. A small overlap makes each build half as large as the last.
    fn bisect(&mut self, overlap: usize) -> Result<Option<usize>> {
        let order = Vec::from_iter(self.kept.iter().copied());
        let stretch =
            |start: usize, end| order[start.saturating_sub(overlap)..end].iter().copied().collect();
        let (mut start, mut end) = (0, order.len());
        while end - start > 1 {
            let middle = start.midpoint(end);
            match self.try_only(stretch(start, middle))? {
                true => end = middle,
                false => start = middle,
            }
        }
        Ok(self.try_only(stretch(start, end))?.then(|| order.get(start).copied()).flatten())
    }

    /// Leaves out ever shorter runs of nodes, and at last single ones until none can go.
    fn thin_out(&mut self) -> Result<()> {
        let mut length = self.kept.len();
        while self.kept.len() > 1 && self.builder.budget() > self.reserve {
            length = length.min(self.kept.len()).div_ceil(2);
            let order = Vec::from_iter(self.kept.iter().copied());
            for run in order.chunks(length) {
                self.try_only(self.kept.iter().copied().filter(|it| !run.contains(it)).collect())?;
            }
            if length == 1 && self.kept.len() == order.len() {
                break;
            }
        }
        Ok(())
    }
}
