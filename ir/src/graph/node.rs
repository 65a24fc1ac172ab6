use std::collections::BTreeSet;
use std::slice;

use super::{Attribute, AttributeValue, Graph, Tensor, ValueId, Values};
use crate::proto;

/// Attributes by which TensorRT's parser finds a plugin.
pub const PLUGIN_NAMESPACE: &str = "plugin_namespace";
pub const PLUGIN_VERSION: &str = "plugin_version";

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    /// `""` for the standard domain, however the file spells it.
    pub domain: String,
    pub op: String,
    pub overload: String,
    /// The version of `domain` that gives this node its meaning. It lags behind the model's
    /// after the opset is raised, until the node is rewritten or found to mean the same.
    pub opset: i64,
    /// `None` is an omitted optional input.
    pub inputs: Vec<Option<ValueId>>,
    pub outputs: Vec<Option<ValueId>>,
    pub attributes: Vec<Attribute>,
    /// Identifies the user's node that this one is, or was made from, by that node's first output.
    pub origin: Option<ValueId>,
    /// `None` for a node that a rule made.
    pub extras: Option<Box<proto::NodeProto>>,
}

impl Node {
    /// A standard operator with one output.
    pub fn standard(op: &str, opset: i64, inputs: &[ValueId], output: ValueId) -> Self {
        let inputs = inputs.iter().copied().map(Some).collect();
        Self { op: op.to_owned(), opset, inputs, outputs: vec![Some(output)], ..Self::default() }
    }

    pub fn constant(tensor: Tensor, opset: i64, output: ValueId) -> Self {
        let attributes = vec![Attribute::new("value", tensor)];
        Self { attributes, ..Self::standard("Constant", opset, &[], output) }
    }

    /// A new node that does to `inputs` what this one does. It has no outputs yet.
    pub fn reading(&self, inputs: Vec<Option<ValueId>>) -> Self {
        let (domain, op, attributes) =
            (self.domain.clone(), self.op.clone(), self.attributes.clone());
        Self { domain, op, opset: self.opset, inputs, attributes, ..Self::default() }
    }

    /// The operator's name if it is in the standard domain, else `""`.
    pub fn standard_op(&self) -> &str {
        if self.domain.is_empty() { &self.op } else { "" }
    }

    /// `op`, or `domain::op` outside the standard domain.
    pub fn qualified_op(&self) -> String {
        if self.domain.is_empty() {
            self.op.clone()
        } else {
            format!("{}::{}", self.domain, self.op)
        }
    }

    /// The node's name or, as many have none, that of its first output.
    pub fn label<'a>(&'a self, values: &'a Values) -> &'a str {
        match self.defined().next() {
            Some(output) if self.name.is_empty() => &values[output].name,
            _ => &self.name,
        }
    }

    pub fn input(&self, position: usize) -> Option<ValueId> {
        *self.inputs.get(position)?
    }

    pub fn output(&self, position: usize) -> Option<ValueId> {
        *self.outputs.get(position)?
    }

    pub fn defined(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.outputs.iter().flatten().copied()
    }

    pub fn attribute(&self, name: &str) -> Option<&AttributeValue> {
        self.read(name, Some)
    }

    /// An attribute of another type than `extract` takes does not count as read.
    fn read<'a, T>(
        &'a self,
        name: &str,
        extract: impl FnOnce(&'a AttributeValue) -> Option<T>,
    ) -> Option<T> {
        let attribute = self.attributes.iter().find(|it| it.name == name)?;
        extract(&attribute.value).inspect(|_| attribute.mark.set(true))
    }

    /// Counts these attributes as read: the caller knows that it has no use for them.
    pub fn ignore(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        names.into_iter().for_each(|name| _ = self.attribute(name.as_ref()));
    }

    pub fn forget_reads(&self) {
        self.attributes.iter().for_each(|attribute| attribute.mark.set(false));
    }

    pub fn remove_attribute(&mut self, name: &str) {
        self.attributes.retain(|it| it.name != name);
    }

    pub fn set_attribute(&mut self, name: &str, value: impl Into<AttributeValue>) {
        self.remove_attribute(name);
        self.attributes.push(Attribute::new(name, value));
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.read(name, |it| if let AttributeValue::Int(value) = it { Some(*value) } else { None })
    }

    pub fn flag(&self, name: &str) -> bool {
        self.int(name).is_some_and(|value| value != 0)
    }

    pub fn ints(&self, name: &str) -> Option<&[i64]> {
        self.read(
            name,
            |it| if let AttributeValue::Ints(values) = it { Some(&**values) } else { None },
        )
    }

    pub fn float(&self, name: &str) -> Option<f32> {
        self.read(
            name,
            |it| if let AttributeValue::Float(value) = it { Some(*value) } else { None },
        )
    }

    pub fn floats(&self, name: &str) -> Option<&[f32]> {
        self.read(name, |it| {
            if let AttributeValue::Floats(values) = it { Some(&**values) } else { None }
        })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.read(name, |it| {
            if let AttributeValue::Text(bytes) = it { str::from_utf8(bytes).ok() } else { None }
        })
    }

    pub fn texts(&self, name: &str) -> Option<Vec<&str>> {
        let AttributeValue::Opaque(message) = self.attribute(name)? else { return None };
        message.strings.iter().map(|bytes| str::from_utf8(bytes).ok()).collect()
    }

    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.read(
            name,
            |it| if let AttributeValue::Tensor(tensor) = it { Some(tensor) } else { None },
        )
    }

    pub fn graph(&self, name: &str) -> Option<&Graph> {
        self.read(
            name,
            |it| if let AttributeValue::Graph(graph) = it { Some(&**graph) } else { None },
        )
    }

    /// What a ConstantOfShape fills its result with.
    pub fn filler(&self) -> Tensor {
        self.tensor("value").cloned().unwrap_or_else(|| Tensor::float32(&[1], &[0.0]))
    }

    /// How a scatter combines an update with what is there; `None` if it replaces that.
    pub fn reduction(&self) -> Option<&str> {
        self.text("reduction").filter(|&word| word != "none")
    }

    /// Whether the node draws random numbers.
    pub fn is_random(&self) -> bool {
        self.op.starts_with("Random") || matches!(&*self.op, "Bernoulli" | "Multinomial")
    }

    /// Whether the node says that it is meant for a TensorRT plugin.
    pub fn names_a_plugin(&self) -> bool {
        self.attribute(PLUGIN_NAMESPACE).or(self.attribute(PLUGIN_VERSION)).is_some()
    }

    /// Whether an attribute is left to the caller of the enclosing function.
    pub fn has_references(&self) -> bool {
        self.attributes.iter().any(|it| matches!(it.value, AttributeValue::Reference(..)))
    }

    pub fn has_subgraphs(&self) -> bool {
        self.subgraphs().next().is_some()
    }

    pub fn subgraphs(&self) -> impl Iterator<Item = &Graph> {
        self.attributes.iter().flat_map(|attribute| match &attribute.value {
            AttributeValue::Graph(graph) => slice::from_ref(&**graph),
            AttributeValue::Graphs(graphs) => graphs,
            _ => &[],
        })
    }

    pub fn subgraphs_mut(&mut self) -> impl Iterator<Item = &mut Graph> {
        self.attributes.iter_mut().flat_map(|attribute| match &mut attribute.value {
            AttributeValue::Graph(graph) => slice::from_mut(&mut **graph),
            AttributeValue::Graphs(graphs) => graphs,
            _ => &mut [],
        })
    }

    /// Visits this node and every node inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.subgraphs().for_each(|subgraph| subgraph.walk(visit));
    }

    /// Visits this node and every node inside it.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Node)) {
        visit(self);
        self.subgraphs_mut().for_each(|subgraph| subgraph.walk_mut(visit));
    }

    /// The values from outside that this node's subgraphs read, each once.
    pub fn captures(&self) -> Vec<ValueId> {
        let mut reads = BTreeSet::new();
        self.subgraphs()
            .flat_map(|it| &it.nodes)
            .for_each(|node| node.for_each_read(|it| _ = reads.insert(it)));
        self.walk(&mut |node| {
            node.subgraphs().flat_map(Graph::definitions).for_each(|it| _ = reads.remove(&it))
        });
        reads.into_iter().collect()
    }

    /// Visits each input of this node and of every node inside it.
    pub fn for_each_read(&self, mut visit: impl FnMut(ValueId)) {
        self.walk(&mut |node| node.inputs.iter().flatten().copied().for_each(&mut visit));
    }
}

/// Follows `value` back through the operators in `copies`, to the first value that none of them
/// computes. Gives that, and its node if it has one.
pub fn source<'a>(
    mut value: ValueId,
    copies: &[&str],
    producer: impl Fn(ValueId) -> Option<&'a Node>,
) -> (ValueId, Option<&'a Node>) {
    loop {
        let node = producer(value);
        match node.filter(|it| copies.contains(&it.standard_op())).and_then(|it| it.input(0)) {
            Some(earlier) => value = earlier,
            None => return (value, node),
        }
    }
}
