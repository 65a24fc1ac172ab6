//! Builds `plugin-host-<major>` in `OUT_DIR` for each release of TensorRT.

use std::error::Error;

use trtmend_headers::RELEASES;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    let out = std::env::var("OUT_DIR")?;
    // The tests take every host that is there, also one for headers that are no longer in use.
    for earlier in std::fs::read_dir(&out)? {
        std::fs::remove_file(earlier?.path())?;
    }
    for release in RELEASES {
        let compiler = release.configure(&mut cc::Build::new()).opt_level(0).try_get_compiler()?;
        let mut command = compiler.to_command();
        command.args(["src/main.cpp", "-o", &format!("{out}/plugin-host-{}", release.major)]);
        // The plugin library looks up TensorRT's functions in the executable.
        command.args(["-rdynamic", "-ldl", "-pthread"]);
        if !command.status()?.success() {
            return Err(format!("{command:?} failed").into());
        }
    }
    Ok(())
}
