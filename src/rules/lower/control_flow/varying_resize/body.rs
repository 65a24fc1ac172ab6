//! Copies a Loop's body, and leaves out the tensors whose shape changes from trip to trip.

use rustc_hash::{FxHashMap, FxHashSet};
use trtmend_ir::builder::{Builder, Expr, Trip};
use trtmend_ir::graph::{Element, Graph, Node, ValueId};
use trtmend_ir::infer::{RESHAPES, axes_from_front, axis_from_front, is_elementwise};

use super::unsized_tensor::{Length, Unsized};
use crate::engine::{NoPatch, declined};
use crate::rules::lower::layout::sizes;
use crate::rules::lower::spatial::resize;

/// A tensor is read once for each way to it, and those can double with every node.
const MOST_UNSIZED: usize = 64;

/// Values are known by their ids in the old body.
pub struct Body<'b, 'g> {
    b: &'b Builder<'b>,
    graph: &'g Graph,
    varying: FxHashSet<ValueId>,
    copies: FxHashMap<ValueId, Expr<'b>>,
    left_out: FxHashMap<ValueId, Unsized<'b>>,
    /// Those of three axes that were reshaped to keep only the first.
    flattened: FxHashMap<ValueId, Unsized<'b>>,
    entries: FxHashMap<(ValueId, usize), Length<'b>>,
}

impl<'b, 'g> Body<'b, 'g> {
    /// Also gives the Loop's results and axes that are made longer than they should be. The
    /// right length of each is collected after the body's own outputs.
    pub fn write(
        graph: &'g Graph,
        arguments: &[Expr<'b>],
        b: &'b Builder,
    ) -> Result<(Trip<'b>, Vec<(usize, usize)>), NoPatch> {
        let stored = graph.initializers.iter().map(|(id, it)| (*id, b.constant(it.clone())));
        let mut body = Self {
            b,
            graph,
            varying: graph.inputs.iter().copied().collect(),
            copies: graph.inputs.iter().copied().zip(arguments.to_vec()).chain(stored).collect(),
            left_out: FxHashMap::default(),
            flattened: FxHashMap::default(),
            entries: FxHashMap::default(),
        };
        for node in &graph.nodes {
            body.add(node).ok_or_else(|| unsteady(&format!("a {}", node.op)))?;
        }

        let (mut outputs, mut overlong, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for (position, &output) in graph.outputs.iter().enumerate() {
            let is_collected = position + 1 >= graph.inputs.len();
            let Some(tensor) = body.left_out.get(&output).filter(|_| is_collected) else {
                outputs.push(body.tensor(output).ok_or_else(|| unsteady("a carried value"))?);
                continue;
            };
            let mut places = vec![None; tensor.lengths.len()];
            for (axis, length) in tensor.lengths.iter().enumerate().filter(|it| !it.1.is_steady) {
                places[axis] = Some(length.bound.ok_or_else(|| unsteady("a scan output"))?.range());
                overlong.push((position - 1, axis + 1));
                lengths.push(length.value.item());
            }
            outputs.push(tensor.read(places));
        }
        let collected = [outputs.split_off(graph.inputs.len() - 1), lengths].concat();
        Ok((Trip { continues: Some(outputs.remove(0).item()), next: outputs, collected }, overlong))
    }

    /// `None` if the value is left out.
    fn tensor(&self, value: ValueId) -> Option<Expr<'b>> {
        let is_left_out = self.left_out.contains_key(&value) || self.flattened.contains_key(&value);
        (!is_left_out).then(|| self.copies.get(&value).copied().unwrap_or(self.b.value(value)))
    }

    fn formula(&self, value: ValueId) -> Option<Unsized<'b>> {
        self.left_out.get(&value).cloned().or_else(|| {
            let tensor = self.tensor(value)?;
            Some(Unsized::of(tensor, tensor.fact().rank()?))
        })
    }

    /// The node, reading the copies of those inputs that have one.
    fn renewed(&self, node: &Node) -> Node {
        let mut node = node.clone();
        for input in node.inputs.iter_mut().flatten() {
            *input = self.tensor(*input).map_or(*input, |it| it.id);
        }
        node
    }

    fn add(&mut self, node: &Node) -> Option<()> {
        (!node.has_subgraphs()).then_some(())?;
        if node.inputs.iter().flatten().any(|&it| {
            self.varying.contains(&it) && node.op != "Shape" || self.tensor(it).is_none()
        }) {
            self.varying.extend(node.defined());
        }
        let reads_copies = node.inputs.iter().flatten().all(|&it| self.tensor(it).is_some());
        if reads_copies && !sizes(node).any(|size| self.varying.contains(&size)) {
            // A Cast that changes nothing would hide that a carried value is only appended to.
            let copies = match self.cast_to(node) {
                Some(element) => vec![Some(self.tensor(node.input(0)?)?.cast(element).id)],
                None => self.b.copied(&self.renewed(node), |_| {}),
            };
            let copies = copies.into_iter().flatten().map(|it| self.b.value(it));
            self.copies.extend(node.defined().zip(copies));
            return Some(());
        }

        let (output, input) = (node.output(0)?, node.input(0)?);
        match node.standard_op() {
            "Shape" if node.attributes.is_empty() => {
                let lengths = self.formula(input)?.lengths;
                let values: Vec<_> = lengths.iter().map(|it| it.value).collect();
                self.copies.insert(output, self.b.concat(&values));
                self.entries
                    .extend(lengths.into_iter().enumerate().map(|it| ((output, it.0), it.1)));
            }
            "Reshape" => {
                let (tensor, shape) = (self.formula(input)?, self.tensor(node.input(1)?)?);
                let [count, _, _] = &tensor.lengths[..] else { return None };
                (shape.fact().ints()? == [count.known()?, -1]).then_some(())?;
                self.flattened.insert(output, tensor);
            }
            "ArgMax" if matches!(node.int("axis"), Some(1 | -1)) => {
                let tensor =
                    self.flattened.get(&input).filter(|_| !node.flag("select_last_index"))?;
                self.b.fact(input).element.filter(|&it| it.is_float() && it != Element::Double)?;
                let places = tensor.place_of_largest([0, 1, 2].map(|it| tensor.lengths[it].value));
                let kept: &[i64] = if node.int("keepdims") == Some(0) { &[] } else { &[1] };
                self.copies.insert(output, places.unsqueeze(kept));
            }
            _ => {
                let tensor = self.derived(node).filter(|_| self.left_out.len() < MOST_UNSIZED)?;
                if tensor.lengths.iter().all(|it| it.is_steady) {
                    self.copies.insert(output, tensor.read(vec![None; tensor.lengths.len()]));
                } else {
                    self.left_out.insert(output, tensor);
                }
            }
        }
        Some(())
    }

    fn cast_to(&self, node: &Node) -> Option<Element> {
        self.b.fact(node.output(0).filter(|_| node.standard_op() == "Cast")?).element
    }

    fn derived(&mut self, node: &Node) -> Option<Unsized<'b>> {
        let (b, renewed) = (self.b, self.renewed(node));
        let list = |name, position| b.inferred(&renewed).list(name, position);
        if node.standard_op() == "ConstantOfShape" {
            let stated = node.tensor("value").map(|it| b.constant(it.clone()).item());
            let lengths = self.entries(node.input(0)?)?;
            return Some(Unsized::filled(lengths, stated.unwrap_or_else(|| b.scalar(0.0))));
        }
        let mut tensor = self.formula(node.input(0)?)?;
        let rank = tensor.lengths.len();
        let axis = || axis_from_front(node.int("axis").unwrap_or(0), rank);
        let ascending = |axes: &[i64], rank| {
            let mut axes = axes_from_front(axes, rank)?;
            axes.sort_unstable();
            Some(axes.into_iter())
        };
        Some(match node.standard_op() {
            "Resize" => self.resized(node, &tensor.lengths)?,
            "Slice" => {
                let (starts, ends) = (self.entries(node.input(1)?)?, self.entries(node.input(2)?)?);
                list("steps", 4).or([])?.iter().all(|&step| step == 1).then_some(())?;
                let axes = axes_from_front(&list("axes", 3).or(0..starts.len() as i64)?, rank)?;
                let cuts = axes.into_iter().zip(starts).zip(ends);
                cuts.fold(tensor, |tensor, ((axis, start), end)| tensor.sliced(axis, start, end))
            }
            "Pad" if matches!(node.text("mode"), None | Some("constant")) => {
                let pads = self.entries(node.input(1)?)?;
                (pads.len() == 2 * rank && node.input(3).is_none()).then_some(())?;
                let filler =
                    node.input(2).map_or(Some(b.scalar(0.0)), |it| self.tensor(it))?.item();
                for axis in 0..rank {
                    let both = [axis, rank + axis].map(|it| pads[it].clone());
                    if both.iter().any(|it| it.known() != Some(0)) {
                        tensor = tensor.padded(axis, both, filler);
                    }
                }
                tensor
            }
            "Concat" => {
                // A formula that two parts share would be written twice, and so on down.
                let mut parts = node.inputs.iter().flatten();
                parts.all(|&it| self.tensor(it).is_some() || self.is_read_once(it)).then_some(())?;
                for &part in node.inputs.iter().flatten().skip(1) {
                    let next = self.formula(part).filter(|it| it.lengths.len() == rank)?;
                    tensor = tensor.joined(axis()?, next);
                }
                tensor
            }
            "Gather" => {
                let indices = self.tensor(node.input(1)?)?;
                match indices.fact().rank()? {
                    0 => tensor.gathered(axis()?, indices.unsqueeze(&[0])).squeezed(axis()?),
                    1 => tensor.gathered(axis()?, indices),
                    _ => return None,
                }
            }
            "Squeeze" => {
                ascending(&list("axes", 1).known()?, rank)?.rev().fold(tensor, Unsized::squeezed)
            }
            "Unsqueeze" => {
                let axes = list("axes", 1).known()?;
                let axes = ascending(&axes, rank + axes.len())?;
                axes.fold(tensor, |tensor, axis| tensor.unsqueezed(axis, b.ints(&[1])))
            }
            op if is_elementwise(op) || matches!(op, "Cast" | "Identity") => {
                let is_number = |&it: &ValueId| Some(self.tensor(it)?.fact().rank()? == 0);
                let mut others = node.inputs.iter().flatten().skip(1);
                (others.all(|it| is_number(it) == Some(true)) && node.outputs.len() == 1)
                    .then_some(())?;
                tensor.map(move |values| {
                    let outputs = b.copied(&renewed, |node| node.inputs[0] = Some(values.id));
                    outputs[0].map_or(values, |it| b.value(it))
                })
            }
            _ => return None,
        })
    }

    fn is_read_once(&self, value: ValueId) -> bool {
        let readers = self.graph.nodes.iter().filter(|node| node.standard_op() != "Shape");
        readers.flat_map(|node| &node.inputs).filter(|&&it| it == Some(value)).count() == 1
    }

    fn resized(&mut self, node: &Node, before: &[Length<'b>]) -> Option<Unsized<'b>> {
        let (input, sizes) = (self.tensor(node.input(0)?)?, self.entries(node.input(3)?)?);
        let (rank, node, before) = (before.len(), self.renewed(node), before.to_vec());
        (sizes.len() == rank && resize::is_pointwise(&input.builder.inferred(&node)))
            .then_some(())?;
        Some(Unsized::new(sizes.clone(), move |places| {
            let axes = places.into_iter().zip(&sizes).enumerate();
            let resized = axes.fold(input.widened(), |x, (axis, (places, size))| {
                let is_kept = size.known().is_some() && size.known() == before[axis].known();
                match places {
                    None if is_kept => x,
                    _ => {
                        let places = places.unwrap_or_else(|| size.value.range());
                        resize::at(&node, x, (axis, rank), size.value, places)
                    }
                }
            });
            resized.cast_like(input)
        }))
    }

    /// The elements of a short integer tensor.
    fn entries(&mut self, value: ValueId) -> Option<Vec<Length<'b>>> {
        (0..self.count(value)?).map(|position| self.entry(value, position, 0)).collect()
    }

    fn count(&self, value: ValueId) -> Option<usize> {
        let fact = self.tensor(value)?.fact();
        fact.rank().filter(|&rank| rank <= 1 && fact.element.is_some_and(Element::is_index))?;
        Some(fact.integers()?.len())
    }

    fn entry(&mut self, value: ValueId, position: usize, depth: usize) -> Option<Length<'b>> {
        if !self.entries.contains_key(&(value, position)) {
            let is_steady = !self.varying.contains(&value);
            let maker = self.graph.producer(value).filter(|_| !is_steady && depth < MOST_UNSIZED);
            let traced = maker.and_then(|node| self.computed_entry(node, position, depth + 1));
            let tensor = self.tensor(value)?;
            let opaque = || Length::new(tensor.long().ravel().element(position), is_steady);
            self.entries.insert((value, position), traced.unwrap_or_else(opaque));
        }
        self.entries.get(&(value, position)).cloned()
    }

    fn computed_entry(&mut self, node: &Node, position: usize, depth: usize) -> Option<Length<'b>> {
        let mut operand = |it| {
            let (value, count) = node.input(it).and_then(|it| Some((it, self.count(it)?)))?;
            self.entry(value, position.min(count.checked_sub(1)?), depth)
        };
        match node.standard_op() {
            "Add" => Some(operand(0)? + operand(1)?),
            "Sub" => Some(operand(0)? - operand(1)?),
            op if matches!(op, "Cast" | "Identity") || RESHAPES.contains(&op) => operand(0),
            "Concat" => {
                let mut position = position;
                for &part in node.inputs.iter().flatten() {
                    match position.checked_sub(self.count(part)?) {
                        Some(rest) => position = rest,
                        None => return self.entry(part, position, depth),
                    }
                }
                None
            }
            _ => None,
        }
    }
}

fn unsteady(reader: &str) -> NoPatch {
    declined(
        format!("trtmend cannot give {reader} in its body one shape for all iterations"),
        "Return the tensors before they are resized, and resize them outside the engine.",
    )
}
