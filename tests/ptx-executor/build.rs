fn main() {
    // A process that links libcuda and also opens it by name must get one copy of the library.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so.1");
    println!("cargo::rerun-if-changed=build.rs");
}
