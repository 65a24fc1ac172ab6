//! The `trtmend` command.

mod terminal;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, ValueHint};
use clap_complete::Shell;
use same_file::Handle;
use serde_json::json;
use trtmend::{BuildOptions, Error, Options, PLUGIN_LIBRARY, Report};

const BLOCKED: u8 = 1;
/// clap ends with the same status on bad usage.
const BAD_INPUT: u8 = 2;
/// Not `BAD_INPUT`, which promises that nothing was written.
const NO_REPORT: u8 = 3;

const EXAMPLES: &str = "\
Examples:
  trtmend check model.onnx
  trtmend fix model.onnx -o fixed.onnx
  trtmend build model.onnx -o model.engine
  trtmend explain GridSampler

Exit status: 0 no known blockers or, from `build`, an engine; 1 blockers remain; 2 bad input or
usage, and nothing is written; 3 the work is done, but its report could not be written.";

const CHECK_EXAMPLES: &str = "\
Examples:
  trtmend check model.onnx --target trt8.6
  trtmend check model.onnx --json --strict";

const FIX_EXAMPLES: &str = "\
Examples:
  trtmend fix model.onnx -o fixed.onnx --target trt8.6 --plugins never
  trtmend fix model.onnx -o fixed.onnx --min-shapes x:1x3x64 --max-shapes x:8x3x4096
  trtmend fix model.onnx -o fixed.onnx --map my.domain::Interp=ThreeInterpolate";

const BUILD_EXAMPLES: &str = "\
Examples:
  trtmend build model.onnx -o model.engine --onnx fixed.onnx
  trtmend build model.onnx -o model.engine --min-shapes x:1x3x64 --max-shapes x:8x3x4096
  trtmend build model.onnx -o model.engine --inputs real.npz --reduced bug.onnx";

const EXPLAIN_EXAMPLES: &str = "\
Examples:
  trtmend explain three-interpolate
  trtmend explain targets";

const CATALOG_EXAMPLES: &str = "\
Examples:
  trtmend catalog
  trtmend catalog operators.json";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  trtmend completions bash > ~/.local/share/bash-completion/completions/trtmend
  trtmend completions fish > ~/.config/fish/completions/trtmend.fish";

/// A large graph is millions of small allocations, on which glibc's allocator is twice as slow.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Makes ONNX models that TensorRT rejects build, with the same answers.
#[derive(Parser)]
#[command(name = "trtmend", version, after_help = EXAMPLES)]
enum Command {
    /// Say what stops a model from building, and what `fix` repairs
    #[command(after_help = CHECK_EXAMPLES)]
    Check(Job),
    /// Rewrite a model, and say what changed and what still blocks
    #[command(after_help = FIX_EXAMPLES)]
    Fix {
        /// Where to write the result; external weights go to OUT.data
        #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
        output: PathBuf,
        #[command(flatten)]
        job: Job,
    },
    /// Fix a model, build it with the installed TensorRT, and repair what that rejects
    #[command(after_help = BUILD_EXAMPLES, mut_arg("target", |it| it.default_value("auto")))]
    Build {
        /// Where to write the engine
        #[arg(short, long, value_name = "ENGINE", value_hint = ValueHint::FilePath)]
        output: PathBuf,
        #[command(flatten)]
        job: Job,
        #[command(flatten)]
        building: BuildOptions,
    },
    /// Describe a rule, a check, a restriction or an operator
    #[command(after_help = EXPLAIN_EXAMPLES)]
    Explain {
        /// A name from a report; or `rules`, `checks`, `restrictions`, `operators`, `nodes` or `targets`
        name: String,
        /// Also know the operators in this JSON file; may be repeated
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        operators: Vec<PathBuf>,
    },
    /// Print trtmend's operators as JSON, or check and print those of an outside library
    #[command(after_help = CATALOG_EXAMPLES)]
    Catalog {
        /// A file for --operators
        #[arg(value_hint = ValueHint::FilePath)]
        file: Option<PathBuf>,
    },
    /// Print a shell's script for completing this command
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: Shell },
}

#[derive(Args)]
struct Job {
    /// An ONNX file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Give the report both as JSON and as text, for the Python package
    #[arg(long, hide = true, requires = "json")]
    with_text: bool,
    /// List routine changes too, and every node that a rule changed
    #[arg(short, long)]
    verbose: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
}

impl Job {
    fn options(&self) -> Options {
        let mut options = self.options.clone();
        options.plugin_library = plugin_library();
        options.progress = io::stderr().is_terminal().then_some(terminal::show_writing);
        options
    }

    fn conclude(&self, report: &Report) -> (String, ExitCode) {
        let text = match (self.json, self.with_text) {
            (true, true) => {
                format!("{:#}\n", json!({ "report": report, "text": report.to_string() }))
            }
            (true, false) => report.to_json(),
            (false, _) if self.verbose => format!("{report:#}"),
            (false, _) => report.to_string(),
        };
        let passes = report.builds && (report.warnings.is_empty() || !self.strict);
        (text, if passes { ExitCode::SUCCESS } else { BLOCKED.into() })
    }
}

/// The library that was built or installed with this command.
fn plugin_library() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let folder = command.parent()?;
    let places = [folder.to_owned(), folder.with_file_name("lib")];
    places.map(|place| place.join(PLUGIN_LIBRARY)).into_iter().find(|library| library.exists())
}

/// Replacing the file that standard output goes to would lose the report, or a log.
fn keep_from_report(output: &Path) -> Result<(), Error> {
    let is_stdout = || Some(Handle::from_path(output).ok()? == Handle::stdout().ok()?);
    if output.is_file() && is_stdout() == Some(true) {
        let cause = format!("cannot write {}: the report goes there", output.display());
        return Err(Error::InvalidOption(cause));
    }
    Ok(())
}

fn run(command: Command) -> Result<(String, ExitCode), Error> {
    Ok(match command {
        Command::Check(job) => job.conclude(&trtmend::check(&job.model, &job.options())?),
        Command::Fix { job, output } => {
            keep_from_report(&output)?;
            job.conclude(&trtmend::fix(&job.model, output, &job.options())?)
        }
        Command::Build { job, output, mut building } => {
            let outputs = [&output].into_iter().chain(&building.onnx).chain(&building.reduced);
            outputs.into_iter().try_for_each(|path| keep_from_report(path))?;
            building.progress = Some(terminal::show_build);
            let build = || trtmend::build(&job.model, output, &job.options(), &building);
            job.conclude(&terminal::interruptible(&building.interrupt, build)?)
        }
        Command::Explain { name, operators } => {
            (trtmend::explain_with(&name, &operators)?, ExitCode::SUCCESS)
        }
        Command::Catalog { file } => {
            (trtmend::operators_as_json(file.as_deref())?, ExitCode::SUCCESS)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "trtmend", &mut script);
            (String::from_utf8_lossy(&script).into_owned(), ExitCode::SUCCESS)
        }
    })
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok((text, status)) => {
            let mut stdout = io::stdout();
            match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
                // A reader such as `head` may leave early, which changes nothing about the model.
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                    let _ = writeln!(io::stderr(), "error: cannot write the report: {error}");
                    NO_REPORT.into()
                }
                _ => status,
            }
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            BAD_INPUT.into()
        }
    }
}
