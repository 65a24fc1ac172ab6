fn main() {
    let major = env!("CARGO_PKG_VERSION_MAJOR");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libtrtmend_plugins.so.{major}");
    // Otherwise rustc would export the runtime of cxx.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--exclude-libs,ALL");
    println!("cargo::rerun-if-changed=build.rs");
}
