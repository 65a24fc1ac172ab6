//! Runs the rules on a model again, with what the search asks for.

use std::collections::BTreeSet;

use trtmend_ir::error::{Result, contain};
use trtmend_ir::graph::{Model, ValueId};

use super::profile::Job;
use crate::engine::{self, Request, Run};
use crate::options::{Options, Precision};
use crate::rulebook::rulebook;

pub struct Mender<'a> {
    pub options: Options,
    /// The model as it came.
    pub original: &'a Job,
    /// Whether the target's table is to lower nothing by itself.
    pub is_search_only: bool,
}

/// A model after the rules.
pub struct Mended {
    pub job: Job,
    pub run: Run,
    pub requests: Vec<Request>,
}

impl Mender<'_> {
    pub fn mend(&self, requests: Vec<Request>) -> Result<Mended> {
        self.run(self.original.clone(), requests, &self.options)
    }

    /// The model with one more request; `None` if that changes nothing, or does harm.
    pub fn mend_further(&self, earlier: &Mended, request: &Request) -> Option<Mended> {
        let requests = [&earlier.requests[..], std::slice::from_ref(request)].concat();
        contain(|| self.mend(requests)).ok().filter(Mended::is_worth_building)
    }

    /// The same for a part of `whole`, which has had the earlier requests.
    pub fn mend_part(&self, part: &Job, whole: &Mended, request: &Request) -> Option<Mended> {
        let omissions = whole.requests.iter().filter(|it| it.is_omission);
        let requests = omissions.chain([request]).cloned().collect();
        let mut options =
            Options { requested: Vec::new(), precision: Precision::Fp32, ..self.options.clone() };
        if !options.max_shapes.is_empty() {
            [options.min_shapes, _, options.max_shapes] = part.bounds();
        }
        contain(|| self.run(part.clone(), requests, &options))
            .ok()
            .filter(Mended::is_worth_building)
    }

    fn run(&self, mut job: Job, requests: Vec<Request>, options: &Options) -> Result<Mended> {
        let mut rulebook = rulebook();
        rulebook.lowers = !self.is_search_only;
        rulebook.requests = requests;
        let run = engine::run(&mut job.model, &rulebook, options)?;
        Ok(Mended { job, run, requests: rulebook.requests })
    }
}

impl Mended {
    /// Whether a blocker says more than that the builder will refuse the model. No engine can refute that.
    pub fn would_mislead(&self) -> bool {
        self.run.after.iter().any(|it| it.blocks && !it.predicts_rejection)
    }

    /// The user's nodes that the last request has touched.
    pub fn last_touched(&self) -> impl Iterator<Item = Option<ValueId>> {
        let granted = self.run.journal.granted.iter();
        granted
            .filter(|((request, _), _)| request + 1 == self.requests.len())
            .map(|(_, origin)| *origin)
    }

    fn is_worth_building(&self) -> bool {
        self.last_touched().next().is_some() && !self.would_mislead()
    }
}

/// The user's nodes that those of a model are, or were made from.
pub fn origins(model: &Model) -> BTreeSet<ValueId> {
    let mut origins = BTreeSet::new();
    model.graph.walk(&mut |node| origins.extend(node.origin.filter(|_| node.op != "Constant")));
    origins
}
