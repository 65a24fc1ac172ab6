//! Regenerates the checked-in files whose tools a user should not need.

mod bindings;

use std::path::Path;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use trtmend_ptx::{Generated, Project};

const CRATES_WITH_KERNELS: [&str; 3] = ["plugins/sdk", "plugins/operators", "examples/plugin"];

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
    /// Compile the kernels to PTX (needs rustup or micromamba)
    Ptx,
    /// Translate TensorRT's plain structs and enums to Rust (needs libclang; see LIBCLANG_PATH)
    Bindings,
    /// Print the folder of the standard library's source, and install that if it is missing
    RustSource,
}

fn main() -> Result<()> {
    let Arguments { task, check } = Arguments::parse();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no parent")?;
    std::env::set_current_dir(root)?;
    match task {
        Task::Ptx => CRATES_WITH_KERNELS.iter().try_for_each(|folder| {
            trtmend_ptx::compile(Path::new(folder))?.iter().try_for_each(|file| file.save(check))
        }),
        Task::RustSource => {
            let project = Project::read(Path::new(CRATES_WITH_KERNELS[0]))?;
            println!("{}", project.standard_library()?.display());
            Ok(())
        }
        Task::Bindings => {
            let path = "plugins/tensorrt/src/nvinfer.rs".into();
            Generated { path, text: bindings::generate()? }.save(check)
        }
    }
}
