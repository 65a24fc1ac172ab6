//! Compiles the bridges and the C++ adapters.

use std::error::Error;

use trtmend_headers::{RELEASES, Release};

const CPP: &str = "../../cpp/src";

const BRIDGES: [&str; 2] = ["src/bridge.rs", "src/callbacks.rs"];

fn main() -> Result<(), Box<dyn Error>> {
    for input in BRIDGES.into_iter().chain([CPP]) {
        println!("cargo::rerun-if-changed={input}");
    }

    let mut common = cxx_build::bridges(BRIDGES);
    let out = std::env::var("OUT_DIR")?;
    let generated_headers = format!("{out}/cxxbridge/include");
    let configure = |build: &mut cc::Build, release: &Release| {
        release.configure(build).includes([CPP, &generated_headers]);
        // The assertions in cxx's header would abort the host.
        build.define("NDEBUG", None);
        build.flag("-include").flag(format!("{CPP}/hidden.h"));
    };

    for release in RELEASES {
        let mut build = cc::Build::new();
        configure(&mut build, release);
        build.out_dir(format!("{out}/tensorrt{}", release.major));
        common.objects(build.file(format!("{CPP}/release.cpp")).try_compile_intermediates()?);
    }
    let majors: Vec<_> = RELEASES.iter().map(|release| release.major.to_string()).collect();
    let majors = majors.join(",");
    println!("cargo::rustc-env=TRTMEND_MAJORS={majors}");
    println!("cargo::rustc-check-cfg=cfg(before_tensorrt_10)");
    if RELEASES[0].major < 10 {
        println!("cargo::rustc-cfg=before_tensorrt_10");
    }
    configure(&mut common, &RELEASES[0]);
    common.define("TRTMEND_MAJORS", majors.as_str());
    common.files(["find_release.cpp", "v3_adapter.cpp"].map(|file| format!("{CPP}/{file}")));
    common.try_compile("trtmend_adapters")?;
    Ok(())
}
