//! Runs the rules to a fixed point, and judges the model before and after.

mod call_graph;
mod finish;
mod journal;
mod placed;
mod sweep;
mod uses;

use std::mem::take;

pub use journal::Journal;
pub use placed::Placed;
use sweep::Sweep;
use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::{Function, Model};
use trtmend_ir::infer::Facts;
pub use uses::Uses;

use crate::checks::{self, ByOperator, Found, Lineage};
use crate::report::Grade;
use crate::rules::{About, Rule};
use crate::{Options, rules};

/// Real models settle within three sweeps.
const MOST_SWEEPS: usize = 32;

/// The changes that the driver makes itself.
pub static STEPS: &[&About] = &[&DEAD_CODE, &finish::OPSET_IMPORTS, &finish::FALLBACK_FUNCTION];

static DEAD_CODE: About = About {
    name: "dead-code",
    grade: Grade::Exact,
    why: "No output needs it, but TensorRT's parser would still have to import it.",
    doc: "Nodes, initializers and functions that no output depends on are removed. Inputs always stay.",
};

pub struct Run {
    pub journal: Journal,
    /// What is wrong with the model as it came.
    pub before: Vec<Found>,
    /// What is wrong with it now.
    pub after: Vec<Found>,
}

pub fn run(model: &mut Model, options: &Options) -> Result<Run> {
    call_graph::check(model)?;
    let mut before = checks::model_as_read(model, options.target);
    let lasting = [checks::interface(model), checks::constant_outputs(model)].concat();
    before.extend(lasting.clone());
    let mut journal = Journal::default();
    let original = finish::Original::take_from(model, &mut journal);
    let library = take(&mut model.functions);
    let mut driver = Driver { model, options, library: &library, facts: Facts::default(), journal };

    // A body can be judged only once it has its caller's types and attributes.
    if !library.is_empty() {
        driver.sweep(&[&rules::FUNCTION_CALL])?;
    }
    driver.infer();
    before.extend(driver.survey(&original.fallbacks));
    rules::phases().iter().try_for_each(|rules| driver.settle(rules))?;

    let fallbacks = finish::fallbacks(driver.model, options);
    let mut after = [lasting, driver.survey(&fallbacks)].concat();
    let Driver { model, mut journal, .. } = driver;
    for function in library.iter().filter(|it| !model.functions.iter().any(|kept| kept.is(it))) {
        journal.note(
            &DEAD_CODE,
            format!("the function {}::{} was removed", function.domain, function.name),
        );
    }
    original.complete(model, &fallbacks, &mut journal);
    after.extend(checks::model_as_fixed(model, options.target));
    Ok(Run { journal, before, after })
}

struct Driver<'a> {
    /// Its functions are those of `library` that are still called.
    model: &'a mut Model,
    options: &'a Options,
    library: &'a [Function],
    facts: Facts,
    journal: Journal,
}

impl Driver<'_> {
    fn settle(&mut self, rules: &[&'static Rule]) -> Result<()> {
        for _ in 0..MOST_SWEEPS {
            self.remove_dead_code();
            if !self.sweep(rules)? {
                return Ok(());
            }
        }
        Err(Error::Limit(format!("the rules have not settled after {MOST_SWEEPS} sweeps")))
    }

    /// Offers every node to `rules` once, and says whether any was patched.
    fn sweep(&mut self, rules: &[&'static Rule]) -> Result<bool> {
        let Self { model, options, library, facts, journal } = self;
        let opset = model.opset();
        let Model { graph, functions, values, .. } = &mut **model;
        facts.declare_inputs(graph, values, |input, axis| options.bounds(input, axis));
        let mut sweep = Sweep {
            rules: &ByOperator::new(rules.iter().copied(), |rule| rule.repairs),
            options,
            functions: library,
            inputs: graph.inputs.clone(),
            outputs: graph.outputs.clone(),
            values,
            facts,
            journal,
            opset,
            changed: false,
            uses: Uses::default(),
            placed: Placed::default(),
            lineage: Lineage::default(),
            aliases: Default::default(),
        };
        sweep.run(graph)?;
        let mut swept = take(functions);
        let mut called = call_graph::called(graph, library);
        while let Some(function) = called.pop() {
            if !functions.iter().any(|kept| kept.is(function)) {
                let earlier = swept.extract_if(.., |it| it.is(function)).next();
                let mut function = earlier.unwrap_or_else(|| function.clone());
                sweep.run(&mut function.body)?;
                called.extend(call_graph::called(&function.body, library));
                functions.push(function);
            }
        }
        functions.sort_by_key(|kept| library.iter().position(|it| it.is(kept)));
        let Sweep { opset, changed, .. } = sweep;
        model.opsets.insert(String::new(), opset);
        Ok(changed)
    }

    fn infer(&mut self) {
        let bounds = |input: &str, axis| self.options.bounds(input, axis);
        self.facts.declare_inputs(&self.model.graph, &self.model.values, bounds);
        self.model.graphs().for_each(|graph| self.facts.infer_graph(graph, &self.model.values));
    }

    fn remove_dead_code(&mut self) {
        let Model { graph, functions, values, .. } = &mut *self.model;
        let stored = graph.initializers.len();
        for graph in functions.iter_mut().map(|it| &mut it.body).chain([&mut *graph]) {
            graph.remove_dead_code(values, &mut |node| {
                self.journal.edit(&DEAD_CODE, node, values, "was removed")
            });
        }
        match stored - graph.initializers.len() {
            0 => {}
            1 => self.journal.note(&DEAD_CODE, "1 initializer was removed"),
            count => self.journal.note(&DEAD_CODE, format!("{count} initializers were removed")),
        }
    }

    /// Judges every node, where `fallbacks` are our operators that have a function.
    fn survey(&self, fallbacks: &[String]) -> Vec<Found> {
        let scope = checks::Scope::new(self.model, &self.facts, self.options, fallbacks);
        checks::nodes(&scope, &self.journal.refusals)
    }
}
