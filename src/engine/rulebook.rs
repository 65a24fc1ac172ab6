use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::Model;
use trtmend_ir::infer::Facts;

use super::check::Check;
use super::narrowing::Narrowing;
use super::request::Request;
use super::rule::{About, Phase, Rule};
use crate::options::Options;

/// The rules and checks of a run, in the order in which they are tried.
pub struct Rulebook {
    pub rules: Vec<&'static Rule>,
    pub checks: &'static [&'static Check],
    /// Turns a file of another format, that only looks like ONNX, into ONNX. It says what it did.
    pub import: fn(&mut Model, &Options) -> Result<Option<String>>,
    /// Carries out `--precision`, once the rules have settled.
    pub narrow: fn(&mut Model, &Facts, &Options) -> Result<Option<Narrowing>>,
    /// Notes in each plugin node which inputs must stay float32. It says whether a user's node changed.
    pub guard: fn(&mut Model, &Facts, &Options) -> bool,
    pub requests: Vec<Request>,
    /// Whether rules respell a node for the target without being asked to.
    pub lowers: bool,
}

impl Rulebook {
    pub(super) fn in_phases(&self, phases: &[Phase]) -> Vec<&'static Rule> {
        self.rules.iter().copied().filter(|rule| phases.contains(&rule.phase)).collect()
    }

    /// The rules that a user has named. `steps` look like rules in a report, but are none.
    pub(super) fn named(&self, names: &[String], steps: &[&About]) -> Result<Vec<&'static Rule>> {
        let find = |typed: &String| {
            let name = typed.trim().to_lowercase().replace(['_', ' '], "-");
            let rule = self.rules.iter().copied().find(|rule| rule.about.name == name);
            rule.ok_or_else(|| {
                Error::InvalidOption(match steps.iter().any(|step| step.name == name) {
                    true => format!("{name} is a step of every run, not a rule that can be chosen"),
                    false => format!(
                        "no rule is named {typed:?}. Did you mean {}? \
                         `trtmend explain rules` lists them all.",
                        self.nearest(&name)
                    ),
                })
            })
        };
        names.iter().map(find).collect()
    }

    fn nearest(&self, name: &str) -> &'static str {
        let likeness = |known: &str| strsim::sorensen_dice(known, name);
        let names = self.rules.iter().map(|rule| rule.about.name);
        names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
    }
}
