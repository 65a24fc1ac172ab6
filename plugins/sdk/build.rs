//! Generates the message types. protox stands in for protoc, so that users need not install it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto/plugin_state.proto");
    Ok(prost_build::compile_fds(protox::compile(["plugin_state.proto"], ["../../proto"])?)?)
}
