//! What `build` adds to a report.

use serde::Serialize;

use super::Report;
use crate::engine::Run;
use crate::options::Options;

/// What came of [`build`](crate::build).
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Engine {
    /// Whether the builder made an engine that has been written.
    pub built: bool,
    /// Whether an engine ran on a GPU, and was compared with ONNX Runtime.
    pub ran: bool,
    /// Why the engine that was built did not run.
    pub not_run: Option<String>,
    /// The product and its release, such as `TensorRT 10.7.0`.
    pub builder: String,
    /// How many times the model or a part of it was given to the builder.
    pub builds: usize,
    /// Where the engine is.
    pub path: Option<String>,
    /// Where the smallest failing part is.
    pub reduced: Option<String>,
    /// The weights in that part that are the user's own, since it does not fail with random ones.
    pub own_weights: Vec<String>,
}

impl Report {
    pub(crate) fn of_build(
        run: Run,
        options: &Options,
        engine: Engine,
        next_command: String,
    ) -> Self {
        let (blockers, warnings) = run.after.into_iter().partition(|found| found.blocks);
        Self {
            target: options.target.to_string(),
            builds: engine.built,
            changes: run.journal.changes,
            assumptions: run.journal.assumptions,
            blockers,
            warnings,
            next_command,
            precision: run.journal.narrowing,
            patches: run.journal.log,
            engine: Some(engine),
            confirming_command: None,
            is_written: true,
        }
    }
}

impl Engine {
    /// The first lines of the report, and those that lead to the next command, if there is one.
    pub(super) fn verdict(&self) -> (Vec<String>, Vec<String>) {
        let Self { builder, builds, .. } = self;
        let effort = format!("{builds} build{}", if *builds == 1 { "" } else { "s" });
        let Some(path) = &self.path else {
            let verdict = vec![match builds {
                0 => {
                    format!("No engine. {builder} was not asked, since it may build this wrongly.")
                }
                _ => format!("No engine, after {effort} with {builder}."),
            }];
            let weights = match &self.own_weights[..] {
                [] => "none of your weights".to_owned(),
                own => format!("your own values in {}, as random ones do not fail", own.join(", ")),
            };
            let reduced =
                |path| format!("{path} has the failing part, with {weights}. To see it fail:");
            return (verdict, self.reduced.iter().map(reduced).collect());
        };
        let run = match &self.not_run {
            Some(cause) => format!("The engine was built and not run: {cause}."),
            None => "It ran, and its answers are ONNX Runtime's.".to_owned(),
        };
        (vec![format!("{builder} built {path}, in {effort}."), run], vec!["To time it:".to_owned()])
    }
}
