//! The peak of a process's resident memory, on Linux.

use std::process::Command;

const MARK: &str = "WARPMATH_TEST_SUBPROCESS";

/// True in a process that runs only the test with this `name`. Any other starts that process, and
/// panics if it fails.
pub fn is_own_process(name: &str) -> bool {
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let status = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", name])
        // Memory that the allocator kept from an earlier case would hide the peak.
        .envs([(MARK, "1"), ("MALLOC_MMAP_THRESHOLD_", "4096")])
        .status();
    assert!(status.unwrap().success());
    false
}

/// The result of `call`, and the most memory that it has added at any time.
pub fn peak_bytes<R>(call: impl FnOnce() -> R) -> (R, usize) {
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
    let before = status_bytes("VmRSS");
    (call(), status_bytes("VmHWM") - before)
}

fn status_bytes(key: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(key)).unwrap();
    1024 * line
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<usize>()
        .unwrap()
}
