//! How a custom node spells an operator.

use std::fmt;
use std::str::FromStr;

use trtmend_contract::{Attribute, Contract, Extent, Value};
use trtmend_ir::error::Error;
use trtmend_ir::graph::{Node, canonical_domain};
use trtmend_operators::{CATALOG, create_voxel_grid};

/// Takes a custom node as one of trtmend's operators, or as one of `--operators`.
///
/// Parsed as `--map` is: `my.domain::Op=Operator`, then the settings that `trtmend fix --help` lists.
#[derive(Clone, Debug)]
pub struct Mapping {
    text: String,
    domain: String,
    op: String,
    pub(crate) operator: String,
    pub(crate) attributes: Vec<(String, Source)>,
    pub(crate) inputs: Option<Vec<usize>>,
    pub(crate) outputs: Option<Vec<usize>>,
    pub(crate) widens_indices: bool,
    pub(crate) ignored: Vec<String>,
    pub(crate) has_channels_last: bool,
    pub(crate) has_xyz_coords: bool,
    /// How many grids a pillar scatter's one list of pillars fills.
    pub(crate) frames: Option<i64>,
}

/// The setting for the order of coordinates, and the output that it concerns.
pub(crate) const COORDS: &str = "coords";
const FRAMES: &str = "frames";

/// Whether a tensor of this shape is one that `channels=last` concerns.
pub(crate) fn has_channels_second(shape: &[Extent]) -> bool {
    matches!(shape, [Extent::Named("B"), Extent::Named("C"), _, ..])
}

/// Where an attribute's value comes from.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// Text, which [`literal`] reads once the operator is known.
    Literal(String),
    Attribute(String),
    Input(usize),
}

impl Mapping {
    pub(crate) fn matches(&self, node: &Node) -> bool {
        self.op == node.op && (self.domain == node.domain || self.domain == "*")
    }

    /// Whether it leaves the node's attributes, inputs and outputs to the operator's own rule.
    pub(crate) fn is_plain(&self) -> bool {
        let mut keys = self.text.split(',').skip(1).filter_map(|it| it.trim().split_once('='));
        keys.all(|(key, _)| [COORDS, FRAMES].contains(&key))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut settings =
            text.split(',').map(|it| it.trim().split_once('=').filter(|it| !it.0.is_empty()));
        let (node, name) =
            settings.next().flatten().ok_or("write it as my.domain::Op=ThreeInterpolate")?;
        let (domain, op) = node.rsplit_once("::").unwrap_or(("", node));
        let mut mapping = Self {
            text: text.to_owned(),
            domain: canonical_domain(domain).to_owned(),
            op: op.to_owned(),
            operator: name.to_owned(),
            attributes: Vec::new(),
            inputs: None,
            outputs: None,
            widens_indices: false,
            ignored: Vec::new(),
            has_channels_last: false,
            has_xyz_coords: false,
            frames: None,
        };
        for setting in settings {
            let (key, value) = setting.ok_or("write each setting as name=value")?;
            mapping.set(key, value)?;
        }
        Ok(mapping)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let positions = || list(value).ok_or_else(|| unreadable(key, value));
        match key {
            "inputs" => self.inputs = Some(positions()?),
            "outputs" => self.outputs = Some(positions()?),
            "indices" if matches!(value, "int32" | "int64") => {
                self.widens_indices = value == "int64"
            }
            "indices" => return Err(unreadable(key, value)),
            "channels" if matches!(value, "first" | "last") => {
                self.has_channels_last = value == "last"
            }
            COORDS if matches!(value, "xyz" | "zyx") => self.has_xyz_coords = value == "xyz",
            FRAMES if self.operator == create_voxel_grid::OPERATOR.contract.name => {
                let frames = value.parse().ok().filter(|&frames| frames > 0);
                self.frames = Some(frames.ok_or_else(|| unreadable(key, value))?);
            }
            "ignore" => self.ignored.extend(value.split(':').map(str::to_owned)),
            _ => self.attributes.push((key.to_owned(), source(value))),
        }
        Ok(())
    }

    /// Fails unless it names one of these operators, and its settings are that operator's.
    pub(crate) fn check_against<'a>(
        &self,
        contracts: impl Iterator<Item = &'a Contract>,
    ) -> Result<(), Error> {
        let contracts: Vec<_> = contracts.collect();
        let Some(contract) = contracts.iter().find(|it| it.name == self.operator) else {
            let names: Vec<_> = contracts.iter().map(|it| it.name).collect();
            return Err(refusal(&self.text, format!("the operators are {}", names.join(", "))));
        };
        self.check_settings(contract).map_err(|cause| refusal(&self.text, cause))
    }

    fn check_settings(&self, contract: &Contract) -> Result<(), String> {
        if let Some(order) = &self.outputs
            && order.iter().any(|&position| position >= contract.outputs.len())
        {
            let order: Vec<_> = order.iter().map(usize::to_string).collect();
            return Err(unreadable("outputs", &order.join(":")));
        }
        let mut inputs = contract.forms.iter().flat_map(|form| form.inputs);
        if self.has_channels_last && !inputs.any(|it| has_channels_second(it)) {
            return Err(format!("{} has no input of the shape (B, C, ...)", contract.name));
        }
        if self.has_xyz_coords && !contract.outputs.iter().any(|it| it.name == COORDS) {
            return Err(format!("{} has no output `{COORDS}`", contract.name));
        }
        for (key, source) in &self.attributes {
            let declared = (contract.attribute(key))
                .ok_or_else(|| format!("{} has no attribute `{key}`", contract.name))?;
            if let Source::Literal(text) = source {
                literal(declared, text)?;
            }
        }
        Ok(())
    }
}

fn source(text: &str) -> Source {
    match text.strip_prefix('@') {
        Some(name) => {
            name.parse().map_or_else(|_| Source::Attribute(name.to_owned()), Source::Input)
        }
        None => Source::Literal(text.to_owned()),
    }
}

/// The value that `text` gives an attribute: a choice's name, or numbers.
pub(crate) fn literal(declared: &Attribute, text: &str) -> Result<Value, String> {
    (declared.kind.choice(text).map(Value::Int))
        .or_else(|| Some(Value::Ints(list(text)?.into())))
        .or_else(|| Some(Value::Floats(list(text)?.into())))
        .ok_or_else(|| unreadable(declared.name, text))
}

fn unreadable(key: &str, value: &str) -> String {
    format!("{value:?} is no value for `{key}`")
}

fn refusal(text: &str, cause: String) -> Error {
    Error::InvalidOption(format!("cannot map {text:?}: {cause}"))
}

fn list<T: FromStr>(text: &str) -> Option<Vec<T>> {
    text.split(':').map(|item| item.parse().ok()).collect()
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mapping = Self::parse(text).map_err(|cause| refusal(text, cause))?;
        // Any other operator may yet come from a file of `--operators`.
        if let Some(ours) = CATALOG.operators.iter().find(|it| it.contract.name == mapping.operator)
        {
            mapping.check_settings(&ours.contract).map_err(|cause| refusal(text, cause))?;
        }
        Ok(mapping)
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
