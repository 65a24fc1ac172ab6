//! Runs the rules to a fixed point, and judges the model before and after.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem::take;

use rustc_hash::FxHashMap;
use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::Model;
use trtmend_ir::infer::Facts;
use trtmend_sdk::Route;

use super::by_operator::ByOperator;
use super::check::{Check, Judge};
use super::context::Interface;
use super::finding::Finding;
use super::journal::Journal;
use super::library::Library;
use super::request::{LEFT_OUT, Request};
use super::rule::Phase::{
    Complete, Fuse, Inline, Lower, OnRequest, Recognize, RecognizeOnRequest, Share, Simplify,
    Translate,
};
use super::rule::{About, Grade, Rule};
use super::rulebook::Rulebook;
use super::survey::{self, Survey};
use super::sweep::{Offer, Sweep};
use super::{axis_names, call_graph, finish, provider};
use crate::options::Options;

/// Real models settle within three sweeps.
const MOST_SWEEPS: usize = 32;

/// The changes that the driver makes itself.
pub static STEPS: &[&About] = &[
    &DEAD_CODE,
    &SPARSE_NETWORK,
    &PRECISION,
    &PLUGIN_TYPES,
    &axis_names::AXIS_NAME,
    &finish::OPSET_IMPORTS,
    &finish::FALLBACK_FUNCTION,
    &provider::PROVIDER_DOMAIN,
    &LEFT_OUT,
];

static SPARSE_NETWORK: About = About {
    name: "sparse-network",
    grade: Grade::ChangesRounding,
    why: "A `.scn.onnx` file is meant for NVIDIA's closed libspconv, and lacks the voxels' coordinates.",
    doc: "\
Its layers become SparseSites, SparseTable and SparseConv, with capacities that cannot overflow, so
`output_bound` is not used. Layers that are marked as int8 run in the type of their weights. The number of
voxels becomes dynamic, and the model gains the int32 input `coordinates`: for each voxel, its item of the
batch and then its place in the order of `input_spatial_shape`. A node or an attribute that is not known is an error.",
};

static PRECISION: About = About {
    name: "precision",
    grade: Grade::ChangesRounding,
    why: "`--precision` asks for it.",
    doc: "\
Convolutions, matrix products and what lies between them become float16 or bfloat16. Inputs and outputs keep their types.
[The manual](../precision.md) says what stays float32.",
};

static PLUGIN_TYPES: About = About {
    name: "plugin-types",
    grade: Grade::Exact,
    why: "With `--fp16`, TensorRT 8 to 10 may round any input for which a plugin also takes float16.",
    doc: "\
A plugin node gets the attribute `float32_inputs`, with a bit for each float32 input other than weights and features that
a layer has computed. The plugin then takes no other type there. A node without the attribute takes both.",
};

static DEAD_CODE: About = About {
    name: "dead-code",
    grade: Grade::Exact,
    why: "No output needs it, but TensorRT's parser would still have to import it.",
    doc: "Nodes, initializers and functions that no output depends on are removed. Inputs always stay.",
};

pub struct Run {
    pub journal: Journal,
    /// What is wrong with the model as it came.
    pub before: Vec<Finding>,
    /// What is wrong with it now.
    pub after: Vec<Finding>,
}

pub fn run(model: &mut Model, rulebook: &Rulebook, options: &Options) -> Result<Run> {
    let Rulebook { checks, ref requests, .. } = *rulebook;
    let disabled = rulebook.named(&options.disabled, STEPS)?;
    let (asked_early, requested): (Vec<_>, Vec<_>) = (rulebook.named(&options.requested, STEPS)?)
        .into_iter()
        .partition(|rule| rule.phase == RecognizeOnRequest);
    call_graph::check(model)?;
    let open = survey::whole(checks, |judge| match judge {
        Judge::Premise(find) => Some(find(model, options)),
        _ => None,
    });
    if !open.is_empty() {
        finish::withdraw_guessed_opset(model);
        return Ok(Run { journal: Journal::new(options.log), before: Vec::new(), after: open });
    }
    let mut before = survey::whole(checks, |judge| match judge {
        Judge::AsRead(find) => Some(find(model, options)),
        _ => None,
    });
    let lasting = survey::whole(checks, |judge| match judge {
        Judge::Lasting(find) => Some(find(model, options)),
        _ => None,
    });
    before.extend(lasting.clone());
    let mut journal = Journal::new(options.log);
    if let Some(what) = (rulebook.import)(model, options)? {
        journal.note(&SPARSE_NETWORK, what);
    }
    let was_for_provider = provider::restore_plugins(model, options);
    axis_names::drop_misleading(model, options, &mut journal);
    let original = finish::Original::take_from(model, &options.catalog, &mut journal);
    let functions = take(&mut model.functions);
    let library = Library::new(&functions);
    let facts = Facts::new(options.catalog.contracts());
    let mut driver = Driver {
        model,
        options,
        checks,
        disabled,
        requests,
        library: &library,
        facts,
        journal,
        defers_inlining: true,
    };

    if !functions.is_empty() {
        driver.sweep(&rulebook.in_phases(&[Inline]), Offer::WhereNeeded)?;
    }
    driver.infer();
    before.extend(driver.survey(&original.fallbacks));
    let mut recognizing = rulebook.in_phases(&[Inline, Simplify, Recognize, RecognizeOnRequest]);
    let is_asked = |rule: &Rule| asked_early.iter().any(|it| it.about.name == rule.about.name);
    recognizing.retain(|rule| rule.phase != RecognizeOnRequest || is_asked(rule));
    driver.settle(&recognizing)?;
    let mut respelling =
        rulebook.in_phases(&[Inline, Simplify, Translate, Lower, Complete, OnRequest]);
    respelling.retain(|rule| match rule.phase {
        Lower => rulebook.lowers,
        OnRequest => rulebook.lowers && !rule.repairs.is_empty(),
        _ => true,
    });
    driver.settle(&respelling)?;
    driver.defers_inlining = false;
    if options.route() == Route::StandardOperators && driver.calls_our_operators() {
        driver.settle(&respelling)?;
    }
    driver.journal.narrowing = (rulebook.narrow)(driver.model, &driver.facts, options)?;
    if let Some(narrowing) = driver.journal.narrowing.as_ref().filter(|it| it.has_changed) {
        driver
            .journal
            .note(&PRECISION, format!("the products now compute in {}", narrowing.element));
        driver.settle(&respelling)?;
    }
    if options.route() != Route::StandardOperators && driver.calls_our_operators() {
        for phase in [Fuse, Share] {
            if driver.sweep(&rulebook.in_phases(&[phase]), Offer::WhereNeeded)? {
                driver.settle(&respelling)?;
            }
        }
    }
    let found = requests.iter().enumerate().filter(|(_, it)| !it.is_omission);
    let typed = requested.into_iter().map(|rule| (rule, None));
    for (rule, request) in typed.chain(found.map(|it| (it.1.rule, Some(it)))) {
        if driver.sweep(&[rule], Offer::OnceAnyway(request))? {
            driver.settle(&respelling)?;
        }
    }

    if (rulebook.guard)(driver.model, &driver.facts, options) {
        driver
            .journal
            .note(&PLUGIN_TYPES, "the plugin nodes now say which inputs must stay float32");
    }
    let fallbacks = finish::fallbacks(driver.model, options);
    let mut after = [lasting, driver.survey(&fallbacks)].concat();
    let Driver { model, mut journal, facts, .. } = driver;
    if !journal.interpreted.is_empty() {
        after.extend(survey::whole(checks, |judge| match judge {
            Judge::Interpreted(find) => Some(find(model, &facts, &journal.interpreted)),
            _ => None,
        }));
        finish::drop_wrong_declarations(&mut model.graph, &model.values, &facts);
    }
    let kept = Library::new(&model.functions);
    for function in functions.iter().filter(|it| kept.position_of(it).is_none()) {
        journal.note(
            &DEAD_CODE,
            format!("the function {}::{} was removed", function.domain, function.name),
        );
    }
    original.complete(model, &fallbacks, &options.catalog, &mut journal);
    provider::note(model, options, was_for_provider, &mut journal);
    after.extend(survey::whole(checks, |judge| match judge {
        Judge::AsWritten(find) => Some(find(model, options)),
        _ => None,
    }));
    Ok(Run { journal, before, after })
}

struct Driver<'a> {
    /// Its functions are those of `library` that are still called.
    model: &'a mut Model,
    options: &'a Options,
    checks: &'a [&'a Check],
    disabled: Vec<&'static Rule>,
    requests: &'a [Request],
    library: &'a Library<'a>,
    facts: Facts,
    journal: Journal,
    defers_inlining: bool,
}

impl Driver<'_> {
    fn settle(&mut self, rules: &[&'static Rule]) -> Result<()> {
        for _ in 0..MOST_SWEEPS {
            self.remove_dead_code();
            if !self.sweep(rules, Offer::WhereNeeded)? {
                return Ok(());
            }
        }
        Err(Error::Limit(format!("the rules have not settled after {MOST_SWEEPS} sweeps")))
    }

    /// Offers every node to `rules` once, and says whether any was patched.
    fn sweep(&mut self, rules: &[&'static Rule], offer: Offer) -> Result<bool> {
        let Self {
            model,
            options,
            disabled,
            requests,
            library,
            facts,
            journal,
            defers_inlining,
            ..
        } = self;
        let opset = model.opset();
        let Model { graph, functions, values, .. } = &mut **model;
        facts.declare_inputs(graph, values, |input, axis| options.bounds(input, axis));
        let restrictions = |rule: &'static Rule| {
            if rule.sees_every_node(offer.is_request()) { &[] } else { rule.repairs }
        };
        let mut sweep = Sweep {
            rules: &ByOperator::new(rules.iter().copied(), restrictions),
            offer,
            requests,
            disabled,
            options,
            functions: library,
            interface: Interface::of(graph),
            values,
            facts,
            journal,
            opset,
            changed: false,
            is_in_branch: false,
            uses: Default::default(),
            passed: Default::default(),
            lineage: Default::default(),
            shared: Default::default(),
            defers_inlining: *defers_inlining,
            aliases: Default::default(),
        };
        sweep.run(graph)?;
        let mut swept: FxHashMap<_, _> =
            take(functions).into_iter().map(|it| (library.position_of(&it), it)).collect();
        let (mut called, mut kept) = (library.calls_in(graph), BTreeMap::new());
        while let Some(position) = called.pop() {
            if let Entry::Vacant(entry) = kept.entry(position) {
                let earlier = swept.remove(&Some(position));
                let function = entry.insert(earlier.unwrap_or_else(|| library[position].clone()));
                sweep.run(&mut function.body)?;
                called.extend(library.calls_in(&function.body));
            }
        }
        functions.extend(kept.into_values());
        let Sweep { opset, changed, .. } = sweep;
        model.opsets.insert(String::new(), opset);
        Ok(changed)
    }

    fn calls_our_operators(&self) -> bool {
        self.model.uses_domain(trtmend_operators::NAMESPACE)
    }

    fn infer(&mut self) {
        let bounds = |input: &str, axis| self.options.bounds(input, axis);
        self.facts.declare_inputs(&self.model.graph, &self.model.values, bounds);
        self.model.graphs().for_each(|graph| self.facts.infer_graph(graph, &self.model.values));
    }

    fn remove_dead_code(&mut self) {
        let stored = self.model.graph.initializers.len();
        self.model.remove_dead_code(&mut |node, values| {
            self.journal.edit(&DEAD_CODE, node, values, "was removed")
        });
        match stored - self.model.graph.initializers.len() {
            0 => {}
            1 => self.journal.note(&DEAD_CODE, "1 initializer was removed"),
            count => self.journal.note(&DEAD_CODE, format!("{count} initializers were removed")),
        }
    }

    /// `fallbacks` are our operators that have a function.
    fn survey(&mut self, fallbacks: &[String]) -> Vec<Finding> {
        let Self { checks, options, .. } = *self;
        let survey = Survey { checks, options, fallbacks, refusals: &self.journal.refusals };
        survey.run(self.model, &mut self.facts)
    }
}
