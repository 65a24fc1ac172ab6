//! Names the files that get mistaken for ONNX models.

pub const LFS_POINTER: &[u8] = b"version https://git-lfs";

const CHECKPOINT: &str = "a PyTorch checkpoint: load it into its module, and export that to ONNX";
const ENGINE: &str = "a TensorRT engine: give the ONNX file that it was built from";

/// Where each signature starts, the signature, and what such a file is.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, LFS_POINTER, "a Git LFS pointer: fetch the real file with `git lfs pull`"),
    (0, b"ptrt", ENGINE),
    (0, b"ftrt", ENGINE),
    (0, b"vtrt", ENGINE),
    // A pickle of protocol 2, which PyTorch wrote before it took to zip archives.
    (0, b"\x80\x02", CHECKPOINT),
    (0, b"\x1f\x8b", "a gzip archive: unpack it"),
    (0, b"\x89HDF", "an HDF5 file, as Keras writes: convert it to ONNX"),
    (0, b"GGUF", "a GGUF file: export the original model to ONNX"),
    (0, b"<!DOCTYPE", "a web page: download the file itself"),
    (0, b"<!doctype", "a web page: download the file itself"),
    (4, b"TFL3", "a TensorFlow Lite model: convert it to ONNX"),
    (4, b"ORTM", "in ONNX Runtime's own format: give the ONNX file that it was made from"),
    (8, b"{\"", "a safetensors file, which holds only weights: export the model to ONNX"),
];

/// What `contents` is, and what to do about it, to follow "the file is".
pub fn recognize(contents: &[u8]) -> Option<&'static str> {
    if contents.is_empty() {
        return Some("empty");
    }
    if contents.starts_with(b"PK\x03\x04") {
        // An archive ends with the list of its members.
        let list = &contents[contents.len().saturating_sub(1 << 20)..];
        let is_checkpoint = list.windows(9).any(|name| name == b"/data.pkl");
        return Some(if is_checkpoint { CHECKPOINT } else { "a zip archive: unpack it" });
    }
    let is_there = |(start, signature, _): &&(usize, &[u8], _)| {
        contents.get(*start..).is_some_and(|rest| rest.starts_with(signature))
    };
    SIGNATURES.iter().find(is_there).map(|(.., what)| *what)
}
