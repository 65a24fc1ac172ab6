//! The `trtmend` command.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use trtmend::{Error, Mapping, Options, PLUGIN_LIBRARY, Plugins, Report, Shapes, Target};

const BLOCKED: u8 = 1;
/// clap ends with the same status on bad usage.
const BAD_INPUT: u8 = 2;

const AFTER_HELP: &str = "\
Examples:
  trtmend check model.onnx --target trt8.6
  trtmend fix model.onnx -o fixed.onnx --min-shapes x:1x3x64 --max-shapes x:8x3x4096
  trtmend explain GridSampler

Exit status: 0 no blockers; 1 blockers remain; 2 bad input or usage, and nothing is written.";

/// Makes ONNX models that TensorRT rejects build, with the same answers.
#[derive(Parser)]
#[command(name = "trtmend", version, after_help = AFTER_HELP)]
enum Command {
    /// Say what stops a model from building, and what `fix` repairs
    Check(Job),
    /// Rewrite a model, and say what changed and what still blocks
    Fix {
        #[command(flatten)]
        job: Job,
        /// Where to write the result; external weights go to OUT.data
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
    },
    /// Describe a rule, a check or an operator
    Explain {
        /// A name from a report; or `rules`, `checks`, `operators` or `targets`
        name: String,
    },
}

#[derive(Args)]
struct Job {
    /// An ONNX file
    model: PathBuf,
    /// The release that will build it: trt7.0 to trt11.N, or rtx1.N
    #[arg(long, default_value_t)]
    target: Target,
    /// How to write an operator that the target has no layer for
    #[arg(long, value_enum, default_value_t)]
    plugins: Plugins,
    /// The smallest shapes of dynamic inputs, as x:1x3x8,y:1x4
    #[arg(long, value_name = "SHAPES")]
    min_shapes: Option<Shapes>,
    /// The largest shapes of dynamic inputs
    #[arg(long, value_name = "SHAPES")]
    max_shapes: Option<Shapes>,
    /// Take a custom node as one of trtmend's operators; may be repeated
    ///
    /// Settings may follow, each after a comma:
    ///   samples=16         a value for the operator's attribute; a list is 4:4
    ///   samples=@nsample   the node's attribute of another name
    ///   samples=@2         the node's constant input 2, counting from 0
    ///   inputs=1:0         the node's inputs, in the operator's order
    ///   outputs=1:0        the operator's outputs, in the node's order
    ///   indices=int64      widens the operator's int32 outputs
    ///   ignore=name:other  attributes of the node that do not affect its result
    #[arg(long, value_name = "DOMAIN::OP=OPERATOR", verbatim_doc_comment)]
    map: Vec<Mapping>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
}

impl Job {
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.target = self.target;
        options.plugins = self.plugins;
        options.min_shapes = self.min_shapes.clone().unwrap_or_default();
        options.max_shapes = self.max_shapes.clone().unwrap_or_default();
        options.mappings.clone_from(&self.map);
        let beside_us =
            std::env::current_exe().map(|command| command.with_file_name(PLUGIN_LIBRARY));
        options.plugin_library = beside_us.ok().filter(|library| library.exists());
        options
    }

    fn conclude(&self, report: &Report) -> (String, ExitCode) {
        let text = match self.json {
            true => serde_json::to_string_pretty(report).expect("a report is plain data") + "\n",
            false => report.to_string(),
        };
        let passes = report.builds && (report.warnings.is_empty() || !self.strict);
        (text, if passes { ExitCode::SUCCESS } else { BLOCKED.into() })
    }
}

fn run(command: Command) -> Result<(String, ExitCode), Error> {
    Ok(match command {
        Command::Check(job) => job.conclude(&trtmend::check(&job.model, &job.options())?),
        Command::Fix { job, output } => {
            job.conclude(&trtmend::fix(&job.model, output, &job.options())?)
        }
        Command::Explain { name } => (trtmend::explain(&name)?, ExitCode::SUCCESS),
    })
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok((text, status)) => {
            // A reader such as `head` may leave early, which changes nothing about the model.
            let _ = io::stdout().write_all(text.as_bytes());
            status
        }
        Err(error) => {
            eprintln!("error: {error}");
            BAD_INPUT.into()
        }
    }
}
