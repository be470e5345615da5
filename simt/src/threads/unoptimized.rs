//! Tells the user of an unoptimised build why it is slow.

use std::io::Write;
use std::sync::Once;

use crate::tuning::UNOPTIMIZED_WARNING_CYCLES;

const WARNING: &str = "\
warpmath: built without optimisation, its CPU kernels are hundreds of times slower.
Build with --release, or put this in the Cargo.toml at the root of your workspace:
    [profile.dev.package.\"*\"]
    opt-level = 3
";

/// At opt-level 0, warns once, before the first large piece of work. Otherwise it is no code.
#[inline(always)]
pub(super) fn warn_if_large(blocks: usize, cycles_per_block: usize) {
    static ONCE: Once = Once::new();
    if cfg!(unoptimized) && blocks.saturating_mul(cycles_per_block) >= UNOPTIMIZED_WARNING_CYCLES {
        // Most programs have no `tracing` subscriber, and `eprintln!` panics on a closed stream.
        ONCE.call_once(|| drop(std::io::stderr().write_all(WARNING.as_bytes())));
    }
}
