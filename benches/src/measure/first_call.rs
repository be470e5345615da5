//! The time of a case's first call on a GPU, when none of its kernels has been compiled.
//!
//! A process keeps the kernels that it has loaded, so each case gets a new process.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::{Arena, Rivals, prepare};

/// Each process has this many cores, so that making one's data does not slow another's compiler.
const CORES_PER_PROCESS: usize = 4;

/// The time from the start of our planning to the end of our first call, without that of making
/// the data. The output is not checked.
pub fn first_call(arena: &Arena, case: &str) -> Result<Duration> {
    let mut arena = arena.clone().with_rivals(Rivals::Only(Vec::new()));
    arena.checks = false;
    let contest = prepare(&arena, case)?;
    Ok(contest.entrants[0].planning + contest.first_call)
}

/// The seconds of each case's [`first_call`], in a process of its own with empty caches.
///
/// `command` makes the command that prints them for a case. The kernels that it compiles then go
/// to this process's cache, which saves compiling them again.
pub fn first_calls(
    cases: &[&str],
    command: impl Fn(&str) -> Command + Sync,
) -> Result<Vec<Result<f64>>> {
    let cores = usize::from(std::thread::available_parallelism()?);
    let processes = (cores / CORES_PER_PROCESS).min(cases.len()).max(1);
    let kept = kernel_cache();
    let time = |&case: &&str| {
        let mut command = command(case);
        command.env("RAYON_NUM_THREADS", (cores / processes).to_string());
        with_empty_caches(command, kept.as_deref())
    };
    let pool = ThreadPoolBuilder::new().num_threads(processes).build()?;
    Ok(pool.install(|| cases.par_iter().with_max_len(1).map(time).collect()))
}

fn with_empty_caches(mut command: Command, kept: Option<&Path>) -> Result<f64> {
    let cache = tempfile::tempdir()?;
    // The driver has a cache on disk too, and NVRTC keeps its own results there.
    command.env("WARPMATH_CACHE_DIR", cache.path()).env("CUDA_CACHE_DISABLE", "1");
    let output = command.output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} ({})", complaint.trim(), output.status);
    if let Some(kept) = kept {
        // A kernel that cannot be kept is only compiled again.
        let _ = copy_files(cache.path(), kept);
    }
    String::from_utf8(output.stdout)?.trim().parse().context("the process printed no time")
}

/// The folder that docs/gpu-setup.md describes, unless the cache is off.
fn kernel_cache() -> Option<PathBuf> {
    match std::env::var_os("WARPMATH_CACHE_DIR") {
        Some(chosen) => (!chosen.is_empty()).then(|| chosen.into()),
        None => Some(dirs::cache_dir()?.join("warpmath")),
    }
}

fn copy_files(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for file in fs::read_dir(from)? {
        let file = file?;
        fs::copy(file.path(), to.join(file.file_name()))?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_process_starts_with_empty_caches_and_leaves_its_kernels() -> Result<()> {
        let kept = tempfile::tempdir()?;
        let run = |script: &str| {
            let mut command = Command::new("sh");
            command.args(["-ec", script]);
            with_empty_caches(command, Some(kept.path()))
        };
        let compile = r#"cd "$WARPMATH_CACHE_DIR"; test -z "$(ls)"; test "$CUDA_CACHE_DISABLE" = 1
            touch kernel; echo 0.25"#;
        assert_eq!([run(compile)?, run(compile)?], [0.25; 2]);
        assert!(kept.path().join("kernel").exists());
        let failure = run("echo 0.25; echo no GPU >&2; exit 1").unwrap_err();
        assert!(failure.to_string().contains("no GPU"));
        Ok(())
    }
}
