//! Runs the calling test again in a process whose `libcuda.so.1` and NVRTC are mocks.
//!
//! `driver.rs` lists the variables that describe the machine. The mocks are built with rustc.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

const MARK: &str = "WARPMATH_TEST_MOCKED";

/// With this `RUST_MIN_STACK`, the system refuses every thread.
pub const NO_THREADS: (&str, &str) = ("RUST_MIN_STACK", "1000000000000000000");

/// The folders of the mocks, for `LD_LIBRARY_PATH`.
struct Folders {
    /// Has the driver, and the toolkit's stub as `libcuda.so`.
    driver: PathBuf,
    /// Has the stub under the driver's name.
    stub: PathBuf,
}

static FOLDERS: LazyLock<Folders> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock-cuda");
    let [driver, stub] = ["driver", "stub"].map(|name| root.join(name));
    build(include_str!("driver.rs"), &[driver.join("libcuda.so.1")]);
    build(include_str!("nvrtc.rs"), &[driver.join("libnvrtc-mock.so")]);
    build(include_str!("stub.rs"), &[driver.join("libcuda.so"), stub.join("libcuda.so.1")]);
    Folders { driver, stub }
});

/// Renames finished libraries into place, since other processes may be building or loading them.
fn build(source: &str, paths: &[PathBuf]) {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (library, link) = (scratch.path().join("libmock.so"), scratch.path().join("link"));
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["-", "--edition=2024", "--crate-type=cdylib", "-Cstrip=debuginfo", "-o"])
        .arg(&library)
        .stdin(Stdio::piped())
        .spawn()
        .expect("the mock driver is built with rustc");
    rustc.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(rustc.wait().unwrap().success(), "a mock does not compile");
    for path in paths {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::hard_link(&library, &link).and_then(|()| fs::rename(&link, path)).unwrap();
    }
}

/// Whether this is the process that [`run`] started.
pub fn is_inside() -> bool {
    env::var_os(MARK).is_some()
}

/// What the calling test prints on the machine that `variables` describe. It must pass there.
///
/// With `MOCK_STUB`, the toolkit's stub has the driver's name.
pub fn run(variables: &[(&str, &str)]) -> String {
    let is_stub = variables.iter().any(|&(name, _)| name == "MOCK_STUB");
    let folder = if is_stub { &FOLDERS.stub } else { &FOLDERS.driver };
    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let search = [folder.clone()].into_iter().chain(env::split_paths(&inherited));
    let output = Command::new(env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--include-ignored"])
        .args(["--nocapture", "--test-threads=1"])
        .env(MARK, "1")
        .env("LD_LIBRARY_PATH", env::join_paths(search).unwrap())
        .env("WARPMATH_NVRTC", FOLDERS.driver.join("libnvrtc-mock.so"))
        .env("WARPMATH_CACHE_DIR", "")
        .env_remove("WARPMATH_DEVICE")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && text.contains("1 passed"), "{variables:?}: {text}");
    text
}

/// Checks that `text` has each of `words`.
#[track_caller]
pub fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from: {text}");
    }
}
