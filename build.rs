//! Generates the ONNX message types for the crate in `ir`, which is the working directory.
//! protox stands in for protoc, so that users need not install it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../proto/onnx.proto");
    let schema = protox::compile(["onnx.proto"], ["../proto"])?;
    prost_build::Config::new()
        // `Bytes` fields are slices of the mapped file, not copies.
        .bytes(["."])
        // Most attributes are small, and a model has many.
        .boxed(".onnx.AttributeProto.t")
        .boxed(".onnx.AttributeProto.g")
        .boxed(".onnx.AttributeProto.sparse_tensor")
        .boxed(".onnx.AttributeProto.tp")
        .disable_comments(["."])
        .compile_fds(schema)?;
    Ok(())
}
