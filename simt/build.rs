//! Sets `cfg(unoptimized)` at opt-level 0.
//!
//! There the compiler gives every temporary of every inlined call a stack slot of its own, and a
//! kernel would take megabytes. So operations on lanes are inlined only in an optimised build.
//! `debug_assertions` cannot stand in for this: a profile sets it apart from the opt-level.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimized)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimized");
    }
}
