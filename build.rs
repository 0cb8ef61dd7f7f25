//! Compiles the schemas in `proto/` without needing `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    let schemas = protox::compile(["onnx.proto", "tensorflow.proto"], ["proto"])?;
    prost_build::Config::new()
        // Names are slices of the skeleton. An allocation for each would be a fifth of all that opening takes.
        .bytes(["."])
        // Most attributes hold no message. Boxing keeps a graph of many attributes small.
        .boxed(".onnx.AttributeProto.t")
        .boxed(".onnx.AttributeProto.g")
        .boxed(".onnx.AttributeProto.sparse_tensor")
        .compile_fds(schemas)?;
    Ok(())
}
