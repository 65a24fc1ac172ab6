fn main() {
    // Otherwise the library would export the runtime of cxx, and might bind to another's.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--exclude-libs,ALL");
}
