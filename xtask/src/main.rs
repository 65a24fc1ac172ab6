//! Regenerates the checked-in files whose tools a user should not need.

mod bindings;
mod ptx;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Regenerates checked-in files")]
struct Arguments {
    #[command(subcommand)]
    task: Task,
    /// Write nothing, and fail if the checked-in file is stale
    #[arg(long, global = true)]
    check: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Lint the kernels for the GPU, and compile them to PTX (needs rustup or micromamba)
    Ptx,
    /// Translate TensorRT's plain structs and enums to Rust (needs libclang; see LIBCLANG_PATH)
    Bindings,
}

fn main() -> Result<()> {
    let Arguments { task, check } = Arguments::parse();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no parent")?;
    let (file, text) = match task {
        Task::Ptx => ("plugins/kernels/kernels.ptx", ptx::generate(root)?),
        Task::Bindings => ("plugins/runtime/src/nvinfer.rs", bindings::generate()?),
    };
    let path = root.join(file);
    if fs::read_to_string(&path).is_ok_and(|old| old == text) {
        println!("{file} is current");
        return Ok(());
    }
    ensure!(!check, "{file} is stale: run this task again without --check");
    fs::write(&path, text).with_context(|| format!("cannot write {file}"))?;
    println!("wrote {file}");
    Ok(())
}

/// Runs `command` to success, and gives what it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
