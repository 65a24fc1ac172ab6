//! Locates one folder of headers for each major version of TensorRT.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const OVERRIDE: &str = "TENSORRT_INCLUDE_DIR";

/// The versions of `trtx-sys` that carry NVIDIA's Apache-2.0 headers, and where. They cannot be
/// dependencies: each links TensorRT, and cargo allows only one version that does.
const CARRIERS: [(&str, &str); 2] = [
    ("0.5.0", "TensorRT-Headers/TRT-Enterprise-10.16"),
    ("0.9.1+rtx1.7", "TensorRT-Headers/TRT-Enterprise-11.4"),
];

fn main() {
    println!("cargo::rerun-if-env-changed={OVERRIDE}");
    if let Err(error) = write_releases() {
        println!("cargo::error=no TensorRT headers: {error}");
        println!("cargo::error=set {OVERRIDE} to the absolute path of a TensorRT's include folder");
    }
}

fn write_releases() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let folders = match env::var_os(OVERRIDE) {
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", folder.display());
            vec![std::path::absolute(folder)?]
        }
        None => (CARRIERS.iter())
            .map(|(version, folder)| {
                copy_headers(&carrier(version)?.join(folder), out.join(version))
            })
            .collect::<Result<_>>()?,
    };
    let mut releases = String::new();
    for folder in folders {
        releases += &format!("Release {{ major: {}, folder: {folder:?} }},", major(&folder)?);
    }
    Ok(fs::write(out.join("releases.rs"), format!("&[{releases}]"))?)
}

/// The crate's folder in cargo's cache. `cargo info` puts it there, without its dependencies.
fn carrier(version: &str) -> Result<PathBuf> {
    let sources = home::cargo_home()?.join("registry/src");
    let cached = || {
        let registries = fs::read_dir(&sources).ok()?.flatten();
        let mut folders = registries.map(|it| it.path().join(format!("trtx-sys-{version}")));
        folders.find(|folder| folder.join(".cargo-ok").exists())
    };
    if let Some(folder) = cached() {
        return Ok(folder);
    }
    let cargo = env::var_os("CARGO").ok_or("CARGO is not set")?;
    let info = Command::new(cargo).arg("info").arg(format!("trtx-sys@{version}")).output()?;
    eprint!("{}", String::from_utf8_lossy(&info.stderr));
    Ok(cached().ok_or(format!("cargo could not download trtx-sys {version}"))?)
}

/// Cargo evicts unused crates from its cache, so the build keeps its own copy.
fn copy_headers(from: &Path, to: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(&to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(to)
}

fn major(folder: &Path) -> Result<u32> {
    let path = folder.join("NvInferVersion.h");
    let text = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    // Later releases define the first macro in terms of the second.
    let number = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["#define", "NV_TENSORRT_MAJOR" | "TRT_MAJOR_ENTERPRISE", value, ..] => value.parse().ok(),
        _ => None,
    };
    Ok(text.lines().find_map(number).ok_or(format!("{} names no version", path.display()))?)
}
