//! How a custom node spells one of our operators.

use std::fmt;
use std::str::FromStr;

use trtmend_ir::error::Error;
use trtmend_ir::graph::{Node, canonical_domain};
use trtmend_ops::{Attribute, Operator, Value};

/// Takes a custom node as one of trtmend's operators.
///
/// Parsed as `--map` is: `my.domain::Op=Operator`, then the settings that `trtmend fix --help` lists.
#[derive(Clone, Debug)]
pub struct Mapping {
    text: String,
    domain: String,
    op: String,
    pub(crate) operator: &'static Operator,
    pub(crate) attributes: Vec<(&'static Attribute, Source)>,
    pub(crate) inputs: Option<Vec<usize>>,
    pub(crate) outputs: Option<Vec<usize>>,
    pub(crate) widens_indices: bool,
    pub(crate) ignored: Vec<String>,
}

/// Where an attribute's value comes from.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    Literal(Value),
    Attribute(String),
    Input(usize),
}

impl Mapping {
    pub(crate) fn matches(&self, node: &Node) -> bool {
        self.op == node.op && (self.domain == node.domain || self.domain == "*")
    }

    pub(crate) fn op(&self) -> &str {
        &self.op
    }

    /// Whether it only names the operator.
    pub(crate) fn is_plain(&self) -> bool {
        !self.text.contains(',')
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut settings =
            text.split(',').map(|it| it.trim().split_once('=').filter(|it| !it.0.is_empty()));
        let (node, name) =
            settings.next().flatten().ok_or("write it as my.domain::Op=ThreeInterpolate")?;
        let Some(operator) = trtmend_ops::find(name) else {
            let names: Vec<_> = trtmend_ops::operators().map(|operator| operator.name).collect();
            return Err(format!("the operators are {}", names.join(", ")));
        };
        let (domain, op) = node.rsplit_once("::").unwrap_or(("", node));
        let mut mapping = Self {
            text: text.to_owned(),
            domain: canonical_domain(domain).to_owned(),
            op: op.to_owned(),
            operator,
            attributes: Vec::new(),
            inputs: None,
            outputs: None,
            widens_indices: false,
            ignored: Vec::new(),
        };
        for setting in settings {
            let (key, value) = setting.ok_or("write each setting as name=value")?;
            mapping.set(key, value)?;
        }
        Ok(mapping)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let Operator { name, attributes, outputs, .. } = self.operator;
        let unreadable = || format!("{value:?} is no value for `{key}`");
        let is_output = |positions: &Vec<usize>| positions.iter().all(|&it| it < outputs.len());
        match key {
            "inputs" => self.inputs = Some(list(value).ok_or_else(unreadable)?),
            "outputs" => self.outputs = Some(list(value).filter(is_output).ok_or_else(unreadable)?),
            "indices" if matches!(value, "int32" | "int64") => {
                self.widens_indices = value == "int64"
            }
            "indices" => return Err(unreadable()),
            "ignore" => self.ignored.extend(value.split(':').map(str::to_owned)),
            _ => {
                let declared = attributes.iter().find(|attribute| attribute.name == key);
                let declared =
                    declared.ok_or_else(|| format!("{name} has no attribute `{key}`"))?;
                self.attributes.push((declared, source(declared, value).ok_or_else(unreadable)?));
            }
        }
        Ok(())
    }
}

fn source(declared: &Attribute, text: &str) -> Option<Source> {
    if let Some(name) = text.strip_prefix('@') {
        return Some(
            name.parse().map_or_else(|_| Source::Attribute(name.to_owned()), Source::Input),
        );
    }
    let value = (declared.kind.choice(text).map(Value::Int))
        .or_else(|| Some(Value::Ints(list(text)?.into())))
        .or_else(|| Some(Value::Floats(list(text)?.into())));
    value.map(Source::Literal)
}

fn list<T: FromStr>(text: &str) -> Option<Vec<T>> {
    text.split(':').map(|item| item.parse().ok()).collect()
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
            .map_err(|cause| Error::InvalidOption(format!("cannot map {text:?}: {cause}")))
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
