//! TensorRT's headers, and the way this project compiles C++ against them.
//!
//! They come through cargo, for TensorRT 10 and 11, unless `TENSORRT_INCLUDE_DIR` names a folder.

/// The headers of one major version of TensorRT.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    pub major: u32,
    folder: &'static str,
}

/// At least one release, the oldest first.
pub const RELEASES: &[Release] = include!(concat!(env!("OUT_DIR"), "/releases.rs"));

impl Release {
    /// The compiler arguments that make `#include <NvInferRuntime.h>` work with no CUDA toolkit.
    pub fn arguments(&self) -> [&'static str; 5] {
        let cuda_stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/include");
        ["-std=c++17", "-isystem", self.folder, "-isystem", cuda_stand_in]
    }

    /// Sets up `build` for these headers. Warnings are errors only with `CXXFLAGS=-Werror`.
    pub fn configure<'a>(&self, build: &'a mut cc::Build) -> &'a mut cc::Build {
        build.cpp(true).warnings(true).extra_warnings(true).flags(self.arguments());
        // The V2 interface is deprecated as a whole, and offered on purpose.
        build.flag("-Wno-deprecated-declarations")
    }
}
