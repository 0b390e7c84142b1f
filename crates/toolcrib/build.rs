//! Has the linker put the functions that a gateway uses side by side.
//!
//! Linux maps a program 64 KiB at a time, so scattered functions bring in most of it, and spread a
//! call over more pages than the processor keeps track of. A name that is stale or missing in
//! `layout.ld` costs only some of that gain.

fn main() {
    let variable = |name| std::env::var(name).unwrap_or_default();
    // Not every linker reads such a script, so it is for the one that Rust brings.
    let is_linker_chosen = !variable("RUSTC_LINKER").is_empty()
        || !variable("MOLD_PATH").is_empty()
        || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("TARGET") == "x86_64-unknown-linux-gnu"
        && variable("PROFILE") == "release"
        && !is_linker_chosen
    {
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", variable("CARGO_MANIFEST_DIR"));
    }
    println!("cargo::rerun-if-changed=layout.ld");
}
