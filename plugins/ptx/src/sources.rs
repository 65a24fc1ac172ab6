//! Finds the `kernel.rs` files, and makes a crate of them in which each keeps its path.

use std::path::{Path, PathBuf, absolute};

use anyhow::Result;
use walkdir::WalkDir;

const PREAMBLE: &str = "\
#![no_std]
#![feature(abi_ptx, asm_experimental_arch)]
// The ordinary build has the warnings. Here, what only the host uses would be one.
#![allow(warnings)]
pub use source::*;
";

pub struct Source {
    pub file: PathBuf,
    /// The modules around its own, the outermost first.
    parents: Vec<String>,
}

impl Source {
    /// Within the generated crate.
    pub fn module_path(&self) -> String {
        let parents: String = self.parents.iter().map(|it| format!("{it}::")).collect();
        format!("kernels::source::{parents}kernel")
    }
}

pub fn find(root: &Path) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let file = entry?.into_path();
        if file.ends_with("kernel.rs") {
            let names = file.strip_prefix(root)?.iter().map(|it| it.display().to_string());
            let mut parents: Vec<_> = names.collect();
            parents.pop();
            sources.push(Source { file, parents });
        }
    }
    Ok(sources)
}

pub fn crate_root(root: &Path, sources: &[Source]) -> Result<String> {
    let (root, modules) = (absolute(root)?, declare(sources, 0));
    Ok(format!("{PREAMBLE}#[path = {root:?}]\npub mod source {{\n{modules}}}\n"))
}

/// The contents of the module that is `depth` deep around all of `sources`.
fn declare(sources: &[Source], depth: usize) -> String {
    let groups = sources.chunk_by(|a, b| a.parents.get(depth) == b.parents.get(depth));
    let modules = groups.map(|group| match group[0].parents.get(depth) {
        None => "pub mod kernel;\n".to_owned(),
        Some(name) => format!("pub mod r#{name} {{\n{}}}\n", declare(group, depth + 1)),
    });
    modules.collect()
}
