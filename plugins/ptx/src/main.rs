use std::path::PathBuf;

use clap::Parser;

/// Compiles each kernel.rs under a crate's src folder into the kernel.ptx beside it.
///
/// Needs no CUDA. Installs the source of Rust's standard library, through rustup or micromamba.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The folder that has the crate's Cargo.toml
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Write nothing, and fail if a kernel.ptx is stale
    #[arg(long)]
    check: bool,
}

fn main() -> anyhow::Result<()> {
    let Arguments { folder, check } = Arguments::parse();
    trtmend_ptx::compile(&folder)?.iter().try_for_each(|file| file.save(check))
}
