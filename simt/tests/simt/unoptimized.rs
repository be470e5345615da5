//! The warning of a build without optimisation.

use std::process::Command;

/// The lines that the example `large_launches` writes to stderr, with this crate at `opt_level`.
fn stderr_at(opt_level: u32) -> Vec<String> {
    let setting = format!("profile.dev.package.warpmath-simt.opt-level={opt_level}");
    let output = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--offline", "--example", "large_launches", "--config", &setting])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        // The example has only the levels of a build without features.
        .env_remove("WARPMATH_SIMD")
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    stderr.lines().skip_while(|&line| line != "a small launch").map(String::from).collect()
}

#[test]
#[ignore = "builds this crate twice more"]
fn only_an_unoptimized_build_warns_and_only_at_its_first_large_launch() {
    let launches = ["a small launch", "a large launch", "a large launch"];
    assert_eq!(stderr_at(1), launches);

    let mut lines = stderr_at(0);
    let warning = Vec::from_iter(lines.drain(2..lines.len() - 1)).join("\n");
    assert_eq!(lines, launches);
    for words in ["hundreds of times slower", "[profile.dev.package.\"*\"]", "opt-level = 3"] {
        assert_eq!(warning.matches(words).count(), 1, "{warning}");
    }
}
