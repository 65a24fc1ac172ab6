//! Carries out a plan. Every value keeps its type, and gains a narrow twin where one is needed.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};
use trtmend_ir::graph::{Element, Graph, Model, Node, ValueId, Values};
use trtmend_ir::infer::Facts;

use super::plan::Plan;

pub fn narrow(model: &mut Model, facts: &Facts, plan: &Plan) {
    Rewriter::run(model, facts, plan, false);
}

/// The nodes stay float32, and what they read and give is rounded. ONNX Runtime would otherwise run
/// several in a row without rounding between them.
pub fn imitate(model: &mut Model, facts: &Facts, plan: &Plan) {
    Rewriter::run(model, facts, plan, true);
}

type Twins = FxHashMap<ValueId, ValueId>;

struct Rewriter<'a> {
    plan: &'a Plan,
    facts: &'a Facts,
    values: &'a mut Values,
    opset: i64,
    imitates: bool,
    /// Of narrow nodes' results and of constants, which serve wherever the value does.
    twins: Twins,
    constants: Vec<Node>,
    read_wide: FxHashSet<ValueId>,
}

impl Rewriter<'_> {
    fn run(model: &mut Model, facts: &Facts, plan: &Plan, imitates: bool) {
        let mut read_wide: FxHashSet<_> = model.graph.outputs.iter().copied().collect();
        model.graph.walk(&mut |node| {
            let narrow = node.defined().next().and_then(|it| plan.narrow.get(&it));
            let is_wide = |at: &usize| {
                imitates || !inspects(node) && narrow.is_none_or(|it| !it.contains(at))
            };
            read_wide
                .extend((0..node.inputs.len()).filter(is_wide).filter_map(|at| node.input(at)));
            node.subgraphs().for_each(|it| read_wide.extend(&it.outputs));
        });
        let (opset, values) = (model.opset(), &mut model.values);
        let mut rewriter = Rewriter {
            plan,
            facts,
            values,
            opset,
            imitates,
            twins: Twins::default(),
            constants: Vec::new(),
            read_wide,
        };
        rewriter.graph(&mut model.graph, Twins::default());
        model.graph.nodes.splice(0..0, rewriter.constants);
    }

    /// `casts` are the twins that enclosing graphs have made by a Cast.
    fn graph(&mut self, graph: &mut Graph, mut casts: Twins) {
        let mut nodes = Vec::new();
        for mut node in take(&mut graph.nodes) {
            node.subgraphs_mut().for_each(|it| self.graph(it, casts.clone()));
            if inspects(&node)
                && let Some(Some(input)) = node.inputs.first_mut()
                && !self.read_wide.contains(input)
            {
                *input = *self.twins.get(input).unwrap_or(input);
            }
            let Some(positions) = node.defined().next().and_then(|it| self.plan.narrow.get(&it))
            else {
                nodes.push(node);
                continue;
            };
            // A node without a name goes by its result's.
            node.name = node.label(self.values).to_owned();
            for &at in positions {
                node.inputs[at] =
                    node.inputs[at].map(|it| self.input(it, node.origin, &mut casts, &mut nodes));
            }
            let (mut after, origin) = (Vec::new(), node.origin);
            for output in node
                .outputs
                .iter_mut()
                .flatten()
                .filter(|it| self.facts.get(**it).element == Some(Element::Float))
            {
                let (wide, twin) = (*output, self.beside(*output, self.plan.element));
                *output = twin;
                if self.imitates {
                    *output = self.beside(wide, "exact");
                    after.push(self.cast(*output, twin, self.plan.element, origin));
                }
                after.extend(
                    self.read_wide
                        .contains(&wide)
                        .then(|| self.cast(twin, wide, Element::Float, origin)),
                );
                self.twins.insert(wide, twin);
            }
            nodes.extend([node].into_iter().chain(after));
        }
        graph.nodes = nodes;
    }

    fn input(
        &mut self,
        wide: ValueId,
        origin: Option<ValueId>,
        casts: &mut Twins,
        nodes: &mut Vec<Node>,
    ) -> ValueId {
        let element = self.plan.element;
        let twin = self.twins.get(&wide).or(casts.get(&wide)).copied().unwrap_or_else(|| {
            let twin = self.beside(wide, element);
            if let Some(tensor) =
                self.facts.get(wide).constant().and_then(|it| it.narrowed(element))
            {
                self.constants.push(Node::constant(tensor, self.opset, twin));
                self.twins.insert(wide, twin);
            } else {
                nodes.push(self.cast(wide, twin, element, origin));
                casts.insert(wide, twin);
            }
            twin
        });
        if !self.imitates {
            return twin;
        }
        let rounded = self.beside(wide, "rounded");
        nodes.push(self.cast(twin, rounded, Element::Float, origin));
        rounded
    }

    fn beside(&mut self, value: ValueId, ending: impl std::fmt::Display) -> ValueId {
        self.values.add(format!("{}/{ending}", self.values[value].name))
    }

    fn cast(&self, from: ValueId, to: ValueId, element: Element, origin: Option<ValueId>) -> Node {
        let name = format!("{}/Cast", self.values[to].name);
        let mut node = Node { name, origin, ..Node::standard("Cast", self.opset, &[from], to) };
        node.set_attribute("to", i64::from(i32::from(element)));
        node
    }
}

fn inspects(node: &Node) -> bool {
    matches!(node.standard_op(), "Shape" | "Size")
}
