//! From one failure to the next, until the model builds or nothing helps.

use std::collections::BTreeSet;

use trtmend_ir::error::Result;

use super::builder::Builder;
use super::candidates;
use super::failure::Failure;
use super::mending::{Mended, Mender, origins};
use super::profile::Job;
use super::reduce::reduce;
use crate::engine::Request;

/// The scratch file that holds the engine once the model has built.
pub const ENGINE: &str = "model.engine";

/// How many requests may be piled on one place, before the first is taken back.
const DEEPEST: usize = 4;

pub enum Outcome {
    Built(Box<Mended>),
    Failed(Box<Stuck>),
}

/// A model that fails, with the smallest part that fails alike.
pub struct Stuck {
    pub mended: Mended,
    pub failure: Failure,
    pub part: Job,
}

pub struct Search<'a, 'b> {
    pub mender: &'a Mender<'a>,
    pub builder: &'a mut Builder<'b>,
}

impl Search<'_, '_> {
    pub fn run(&mut self, mended: Mended) -> Result<Outcome> {
        let Some(failure) = self.builder.build(&mended.job, ENGINE)? else {
            return Ok(Outcome::Built(mended.into()));
        };
        let mut stuck = self.locate(mended, failure)?;
        loop {
            match self.overcome(&stuck, 0)? {
                Some(Outcome::Failed(next)) => stuck = *next,
                Some(built) => return Ok(built),
                None => return Ok(Outcome::Failed(stuck.into())),
            }
        }
    }

    fn locate(&mut self, mended: Mended, failure: Failure) -> Result<Stuck> {
        self.builder.tensorrt.announce(&format!("The build failed: {}", failure.message));
        let part = reduce(&mended.job, &failure, self.builder)?;
        let [few, all] = [&part, &mended.job].map(|it| it.model.graph.node_count());
        let step = format!("{few} of its {all} nodes fail alike. Trying other spellings.");
        self.builder.tensorrt.announce(&step);
        Ok(Stuck { mended, failure, part })
    }

    /// Gives the model once it builds, or fails only at another place.
    fn overcome(&mut self, stuck: &Stuck, depth: usize) -> Result<Option<Outcome>> {
        let Stuck { mended, failure, part } = stuck;
        // These only change the error, so they help if another request deals with the new one.
        let mut first_steps = Vec::new();
        for request in candidates::spellings(part, failure, &mended.requests) {
            // The last build is for the whole model.
            if self.builder.budget() < 2 {
                break;
            }
            let Some(respelled) = self.mender.mend_part(part, mended, &request) else { continue };
            match self.builder.probe(&respelled.job, failure, false)? {
                None => match self.follow(stuck, &request, true, depth + 1)? {
                    None => {}
                    outcome => return Ok(outcome),
                },
                Some(other) if !other.is_like(failure) => first_steps.push((request, other)),
                Some(_) => {}
            }
        }
        // Many spellings lead to one new error, and the cheapest stands for them all.
        let mut errors: Vec<&Failure> = Vec::new();
        let distinct = first_steps.iter().filter_map(|(request, error)| {
            let is_new = !errors.iter().any(|it| it.is_like(error));
            errors.push(error);
            is_new.then_some(request)
        });
        // Only the whole model can show what these do.
        let mut wider = candidates::surroundings(part, failure, &mended.job);
        wider.extend(candidates::omissions(part, failure, mended));
        for request in wider.iter().chain(distinct) {
            if let Some(outcome) = self.follow(stuck, request, false, depth + 2)? {
                return Ok(Some(outcome));
            }
        }
        Ok(None)
    }

    /// Builds the whole model with one more request, which `cures` the part or may not.
    fn follow(
        &mut self,
        stuck: &Stuck,
        request: &Request,
        cures: bool,
        depth: usize,
    ) -> Result<Option<Outcome>> {
        if self.builder.budget() == 0 {
            return Ok(None);
        }
        let Some(mended) = self.mender.mend_further(&stuck.mended, request) else {
            return Ok(None);
        };
        let (verb, rule) = (if request.is_omission { "without" } else { "with" }, request.rule);
        self.builder.tensorrt.announce(&format!("Building it {verb} {}.", rule.about.name));
        let Some(failure) = self.builder.build(&mended.job, ENGINE)? else {
            return Ok(Some(Outcome::Built(mended.into())));
        };
        let is_same_error = failure.is_like(&stuck.failure);
        if !cures && (is_same_error || depth >= DEEPEST) {
            return Ok(None);
        }
        let next = self.locate(mended, failure)?;
        let [before, now] = [stuck, &next].map(|it| origins(&it.part.model));
        let touched: BTreeSet<_> = next.mended.last_touched().flatten().collect();
        if cures && now.is_disjoint(&before) && now.is_disjoint(&touched) {
            return Ok(Some(Outcome::Failed(next.into())));
        }
        if is_same_error && now.is_superset(&before) || depth >= DEEPEST {
            return Ok(None);
        }
        self.overcome(&next, depth)
    }
}
