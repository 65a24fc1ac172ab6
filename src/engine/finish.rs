//! Brings the model's header in line with its nodes: imports, IR version and our functions.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use trtmend_ir::graph::{Graph, Model, Node, Opsets, Values, first_ir_version};
use trtmend_ir::infer::Facts;
use trtmend_sdk::Route;

use super::journal::Journal;
use super::rule::{About, Grade};
use crate::catalog::Catalog;
use crate::options::Options;

pub static OPSET_IMPORTS: About = About {
    name: "opset-import",
    grade: Grade::Exact,
    why: "A model must import a version of each domain that its nodes use.",
    doc: "\
The standard opset is raised when a change needs it, and the IR version with it. A custom domain
that is not imported gets version 1.

If the file names no standard opset, the one usual for its IR version is taken, as far as the forms
of its nodes allow, and the report states that as an assumption. Where that choice would
change a result, `ambiguous-opset` blocks instead.",
};

pub static FALLBACK_FUNCTION: About = About {
    name: "fallback-function",
    grade: Grade::Exact,
    why: "A plugin node runs without the library only if the model has a function of its name.",
    doc: "\
With `--plugins prefer`, from trt10.7, each operator that the model calls gets one function in
standard operators. Otherwise such functions are removed: before 10.7 they would win over the plugin.",
};

/// Before this IR version, every initializer is also an input.
const IR_WITH_CONSTANTS: i64 = 4;
const IR_WITH_FUNCTIONS: i64 = 8;

/// The parts of the header that are made anew, as they came.
pub struct Original {
    opset: i64,
    /// The domains that nodes used.
    domains: Opsets,
    /// Our operators that had a function.
    pub fallbacks: Vec<String>,
}

/// Our operators that need a function now.
pub fn fallbacks(model: &Model, options: &Options) -> Vec<String> {
    if options.route() != Route::PluginAndFunction {
        return Vec::new();
    }
    let called = model.nodes().into_iter().filter_map(|it| options.catalog.operator_of(it));
    let called = called.filter(|operator| operator.has_function_at(model.opset()));
    let names: BTreeSet<_> = called.map(|it| it.contract.name).collect();
    names.into_iter().map(str::to_owned).collect()
}

impl Original {
    /// Takes out our functions, whose bodies depend on the final opset, and settles that opset.
    pub fn take_from(model: &mut Model, catalog: &Catalog, journal: &mut Journal) -> Self {
        if model.possible_opsets.is_some() {
            let opset = model.opset();
            journal
                .assume(&format!("The file names no opset. Its nodes were read as opset {opset}."));
            journal.note(&OPSET_IMPORTS, format!("opset {opset} is now imported"));
        }
        let ours =
            model.functions.extract_if(.., |it| catalog.find_in(&it.domain, &it.name).is_some());
        let fallbacks = ours.map(|function| function.name).collect();
        Self { opset: model.opset(), domains: domains(model.nodes()), fallbacks }
    }

    pub fn complete(
        self,
        model: &mut Model,
        fallbacks: &[String],
        catalog: &Catalog,
        journal: &mut Journal,
    ) {
        let opset = model.opset();
        if opset > self.opset {
            journal.note(
                &OPSET_IMPORTS,
                format!("the opset was raised from {} to {opset}", self.opset),
            );
            model.ir_version = model.ir_version.max(first_ir_version(opset));
        }
        self.attach_fallbacks(model, fallbacks, catalog, journal);
        import_used_domains(model, &self.domains, catalog, journal);

        if !journal.changes.is_empty() && model.ir_version >= IR_WITH_CONSTANTS {
            if model.fed_inputs() != model.graph.inputs {
                journal.assume(
                    "Inputs that have an initializer are constants, as they are to TensorRT.",
                );
            }
            store_new_constants(&mut model.graph);
        }
    }

    fn attach_fallbacks(
        &self,
        model: &mut Model,
        fallbacks: &[String],
        catalog: &Catalog,
        journal: &mut Journal,
    ) {
        for name in self.fallbacks.iter().filter(|name| !fallbacks.contains(name)) {
            journal.note(&FALLBACK_FUNCTION, format!("the function {name} was removed"));
        }
        for operator in fallbacks.iter().filter_map(|name| catalog.find(name)) {
            let function = operator.function(model.opset(), &mut model.values);
            if !self.fallbacks.contains(&function.name) {
                journal
                    .note(&FALLBACK_FUNCTION, format!("the function {} was added", function.name));
            }
            model.functions.push(function);
            model.ir_version = model.ir_version.max(IR_WITH_FUNCTIONS);
        }
    }
}

/// Leaves a file without an opset so, if the guess is not to be relied on.
pub fn withdraw_guessed_opset(model: &mut Model) {
    if model.possible_opsets.is_some() {
        model.opsets.remove("");
    }
}

/// A runtime takes the file's word for a custom node's results, but not for its replacement's.
pub fn drop_wrong_declarations(graph: &mut Graph, values: &Values, facts: &Facts) {
    graph.extras.drop_declarations(|value| facts.get(value).refutes(&values[value].declared));
    for subgraph in graph.nodes.iter_mut().flat_map(Node::subgraphs_mut) {
        drop_wrong_declarations(subgraph, values, facts);
    }
}

/// Imports each domain in use, and drops those of `earlier` that no longer are.
fn import_used_domains(
    model: &mut Model,
    earlier: &Opsets,
    catalog: &Catalog,
    journal: &mut Journal,
) {
    let used = domains(model.nodes());
    model
        .opsets
        .retain(|it, _| it.is_empty() || used.contains_key(it) || !earlier.contains_key(it));
    for (domain, version) in used {
        model.opsets.entry(domain).or_insert_with_key(|domain| {
            if !catalog.has_domain(domain) {
                journal.note(&OPSET_IMPORTS, format!("the domain {domain} is now imported"));
            }
            version
        });
    }
    for function in &mut model.functions {
        let mut nodes = Vec::new();
        function.body.walk(&mut |node| nodes.push(node));
        function.opsets =
            domains(nodes).into_keys().map(|it| (it.clone(), model.opsets[&it])).collect();
    }
}

fn domains(nodes: Vec<&Node>) -> Opsets {
    let domains: BTreeMap<_, _> =
        nodes.into_iter().map(|node| (&node.domain, node.opset)).collect();
    domains.into_iter().map(|(domain, version)| (domain.clone(), version)).collect()
}

/// Turns the Constant nodes that rules made into initializers, as exporters write constants.
fn store_new_constants(graph: &mut Graph) {
    let Graph { nodes, initializers, outputs, .. } = graph;
    let outputs: FxHashSet<_> = outputs.iter().copied().collect();
    nodes.retain(|node| {
        let is_new = node.standard_op() == "Constant" && node.extras.is_none();
        let value = node.output(0).filter(|value| is_new && !outputs.contains(value));
        let stored = value.zip(node.tensor("value")).map(|(value, tensor)| (value, tensor.clone()));
        stored.map(|initializer| initializers.push(initializer)).is_none()
    });
}
