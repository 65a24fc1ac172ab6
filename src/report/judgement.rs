//! Turns what a run found, before and after, into a report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use trtmend_ir::graph::Model;

use super::profile::Profile;
use super::{Report, command, nvidia_plugins};
use crate::engine::{Finding, Run};
use crate::options::Options;

/// The model that a report judges.
pub(crate) struct Subject<'a> {
    pub(super) path: &'a Path,
    pub(super) options: &'a Options,
    pub(super) profile: Profile,
    pub(super) has_plugins: bool,
    /// The libraries of `--operators` that it calls.
    pub(super) outside_libraries: Vec<PathBuf>,
    /// The flags that hold the builder to its types.
    pub(super) types: String,
    nvidia_plugins: Option<String>,
}

impl<'a> Subject<'a> {
    pub fn new(
        model: &Model,
        path: &'a Path,
        options: &'a Options,
    ) -> trtmend_ir::error::Result<Self> {
        Ok(Self {
            path,
            options,
            profile: Profile::new(model, options)?,
            outside_libraries: options.catalog.outside_libraries(model),
            types: command::types(model, options.target),
            nvidia_plugins: nvidia_plugins::note(model, options.target),
            has_plugins: model.uses_domain(trtmend_operators::NAMESPACE),
        })
    }
}

impl Report {
    /// Judges the model as it came, and says which of its findings the run removed.
    pub(crate) fn of_check(mut run: Run, subject: &Subject) -> Self {
        let key = |found: &Finding| (found.origin, found.blocks);
        let mut left: BTreeMap<_, Vec<Finding>> = BTreeMap::new();
        std::mem::take(&mut run.after)
            .into_iter()
            .for_each(|found| left.entry(key(&found)).or_default().push(found));
        let lasting: BTreeSet<_> = left.keys().copied().collect();
        let mut findings = Vec::new();
        for mut found in std::mem::take(&mut run.before) {
            match (found.origin, found.blocks) {
                (None, false) => findings.push(found),
                // What is left of a node after the run has the better explanation.
                (Some(_), _) if lasting.contains(&key(&found)) => {
                    findings.extend(left.remove(&key(&found)).unwrap_or_default())
                }
                _ => {
                    found.fixable = true;
                    "Run `trtmend fix`.".clone_into(&mut found.remedy);
                    findings.push(found);
                }
            }
        }
        // Some faults show only once a node before them is rewritten, and its results are known.
        findings.extend(left.into_values().flatten().filter(|found| found.blocks));
        Self::new(run, findings, subject, false)
    }

    /// Judges the model as the run left it.
    pub(crate) fn of_fix(mut run: Run, subject: &Subject) -> Self {
        let findings = std::mem::take(&mut run.after);
        Self::new(run, findings, subject, true)
    }

    fn new(
        Run { mut journal, .. }: Run,
        findings: Vec<Finding>,
        subject: &Subject,
        is_written: bool,
    ) -> Self {
        let (blockers, warnings): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|found| found.blocks);
        let next_command = if blockers.iter().any(|blocker| blocker.fixable) {
            command::fix(subject)
        } else {
            if !subject.profile.guessed.is_empty() {
                journal.assume(&format!(
                    "The command has no upper bound for {}: give --min-shapes and --max-shapes.",
                    subject.profile.guessed.join(", ")
                ));
            }
            for library in &subject.outside_libraries {
                journal.assume(&format!(
                    "TensorRT must load {}, wherever the engine is built or run with its plugins.",
                    library.display()
                ));
            }
            subject.nvidia_plugins.iter().for_each(|note| journal.assume(note));
            command::build(subject)
        };
        Self {
            target: subject.options.target.to_string(),
            builds: blockers.is_empty(),
            confirming_command: blockers.is_empty().then(|| command::confirm(subject)),
            changes: journal.changes,
            assumptions: journal.assumptions,
            blockers,
            warnings,
            next_command,
            precision: journal.narrowing,
            patches: journal.log,
            engine: None,
            is_written,
        }
    }
}
