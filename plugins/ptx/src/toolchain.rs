//! Runs cargo for the GPU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const RUSTFLAGS: &str = concat!(
    "-Ctarget-cpu=sm_75",
    // An array stays in registers only if every loop over it is unrolled in full.
    " -Cllvm-args=-unroll-threshold=4096",
    // Loops of unknown length are unrolled in the source where that pays.
    " -Cllvm-args=-unroll-runtime=false -Cllvm-args=-unroll-allow-partial=false",
);

/// The profile is one of its own, so that no setting for releases changes the PTX.
const MANIFEST: &str = r#"
[workspace]

[package]
name = "kernels"
edition = "2024"

[lib]
path = "lib.rs"

[profile.ptx]
inherits = "release"
opt-level = 3
codegen-units = 1
incremental = false
overflow-checks = false
debug-assertions = false
debug = false
lto = false

[profile.ptx.package."*"]
opt-level = 3

[dependencies.trtmend-device]
"#;

/// What cargo knows of the crate whose kernels are compiled.
pub struct Project {
    /// The compiler's version, on which the PTX depends.
    pub rust: String,
    folder: PathBuf,
    device_crate: PathBuf,
    scratch: PathBuf,
}

impl Project {
    pub fn read(folder: &Path) -> Result<Self> {
        ensure!(folder.join("Cargo.toml").is_file(), "{} has no Cargo.toml", folder.display());
        let arguments = ["metadata", "--format-version=1", "--filter-platform=host-tuple"];
        let metadata = run(Command::new("cargo").args(arguments).current_dir(folder))?;
        let metadata: Value = serde_json::from_str(&metadata)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let device = packages.find(|package| package["name"] == "trtmend-device");
        let device = device.and_then(|it| Path::new(it["manifest_path"].as_str()?).parent());
        let target = metadata["target_directory"].as_str().context("cargo names no target")?;
        let version = run(Command::new("rustc").arg("--version").current_dir(folder))?;
        Ok(Self {
            rust: version.split(' ').nth(1).context("rustc names no version")?.to_owned(),
            folder: folder.to_owned(),
            device_crate: device.context("the crate does not depend on trtmend-device")?.to_owned(),
            scratch: Path::new(target).join("ptx"),
        })
    }

    /// The assembly of a crate with this root, which depends on `trtmend-device` alone.
    pub fn compile(&self, crate_root: &str) -> Result<String> {
        fs::create_dir_all(&self.scratch)?;
        // Crates that share a target folder take turns.
        let turn = fs::File::create(self.scratch.join("lock"))?;
        turn.lock()?;
        let (manifest, assembly) =
            (self.scratch.join("Cargo.toml"), self.scratch.join("kernels.s"));
        let device = serde_json::to_string(&self.device_crate)?;
        fs::write(&manifest, format!("{MANIFEST}path = {device}\n"))?;
        fs::write(self.scratch.join("lib.rs"), crate_root)?;

        let mut cargo = Command::new("cargo");
        cargo.current_dir(&self.folder).args(["rustc", "--quiet", "--profile=ptx"]);
        cargo.args(["--target=nvptx64-nvidia-cuda", "-Zbuild-std=core"]);
        cargo.arg("--manifest-path").arg(manifest).arg("--target-dir").arg(&self.scratch);
        cargo.arg("--").arg(format!("--emit=asm={}", assembly.display()));
        // The GPU target is unstable. This confines that to the one build whose output is text.
        cargo.env("RUSTC_BOOTSTRAP", "1");
        cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", self.standard_library()?);
        cargo.env("RUSTFLAGS", RUSTFLAGS).env_remove("CARGO_ENCODED_RUSTFLAGS");
        run(&mut cargo).context("the kernels do not compile for the GPU")?;
        Ok(fs::read_to_string(assembly)?)
    }

    /// The source of `core`, which has to be compiled for the GPU too.
    pub fn standard_library(&self) -> Result<PathBuf> {
        const WITHIN_PREFIX: &str = "lib/rustlib/src/rust/library";
        let sysroot = run(Command::new("rustc").arg("--print=sysroot").current_dir(&self.folder))?;
        let conda_prefix = self.scratch.join(format!("rust-src-{}", self.rust));
        let candidates = [Path::new(&sysroot), &conda_prefix].map(|it| it.join(WITHIN_PREFIX));

        let mut rustup = Command::new("rustup");
        rustup.args(["component", "add", "rust-src"]).current_dir(&self.folder);
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--no-deps", "--channel=conda-forge", "--prefix"]);
        micromamba.arg(&conda_prefix).arg(format!("rust-src={}", self.rust));

        let installed = || candidates.iter().find(|library| library.exists()).cloned();
        let mut failures = String::new();
        for mut installer in [rustup, micromamba] {
            if installed().is_none() {
                match installer.output() {
                    Ok(output) => failures += &String::from_utf8_lossy(&output.stderr),
                    Err(error) => failures += &format!("{installer:?}: {error}\n"),
                }
            }
        }
        let failure = format!("neither rustup nor micromamba installed rust-src:\n{failures}");
        installed().context(failure)
    }
}

/// Runs `command` to success, and gives what it printed.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {program}"))?;
    ensure!(output.status.success(), "{program} failed");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
