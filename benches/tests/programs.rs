//! Runs `compare`, `sweep` and `scaling` as a user does. No assertion depends on a time that they measure.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

const COMPARE: &str = env!("CARGO_BIN_EXE_compare");
const SWEEP: &str = env!("CARGO_BIN_EXE_sweep");

/// What the program prints, or its complaint as an error.
fn run(folder: &Path, program: &str, arguments: &str) -> Result<String> {
    let output = Command::new(program).current_dir(folder).args(arguments.split(' ')).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn last_result(folder: &Path) -> Result<Value> {
    let lines = fs::read_to_string(folder.join("results"))?;
    Ok(serde_json::from_str(lines.lines().last().unwrap_or_default())?)
}

#[test]
fn the_options_choose_the_peers() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let peers = |options: &str| {
        let arguments =
            format!("--device cpu --threads 1 --json results {options} fft/c2c/f64/8/1");
        run(folder.path(), COMPARE, &arguments)?;
        let result = last_result(folder.path())?;
        anyhow::Ok(Vec::from_iter(result["peers"].as_object().unwrap().keys().cloned()))
    };
    assert_eq!(peers("--peer rustfft")?, ["rustfft"]);
    assert!(peers("--alone")?.is_empty());
    assert!(peers("--peer cufft").is_err_and(|cause| cause.to_string().contains("cufft")));
    let before = fs::read(folder.path().join("results"))?;
    assert!(peers("--peer mkll").is_err_and(|cause| cause.to_string().contains("mkl_sfmt")));
    assert_eq!(fs::read(folder.path().join("results"))?, before);
    Ok(())
}

#[test]
fn cases_and_sweeps_share_a_file_that_serves_the_report_and_later_runs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let earlier = r#"{"case": "fft/c2c/f64/8/1", "device": "cpu", "hardware": "A", "threads": 1,
        "seconds": 1e-20, "peers": {}, "floor_seconds": 0, "error": 0}"#;
    fs::write(folder.path().join("results"), earlier.replace('\n', ""))?;
    let sweep = "--device cpu --threads 1 --lengths 64..66 --megabytes 1 --peer rustfft";
    run(folder.path(), SWEEP, &format!("{sweep} --json results"))?;
    run(folder.path(), COMPARE, "--report results .")?;
    let page = fs::read_to_string(folder.path().join("benchmarks.md"))?;
    assert!(page.contains("--lengths 64..66 --megabytes 1 --peer rustfft` | rustfft |"), "{page}");

    let again = "--device cpu --threads 1 --alone --against results fft/c2c/f64/8/1";
    let printed = run(folder.path(), COMPARE, again)?;
    assert!(printed.contains("1 of 1 cases are more than 5% slower"), "{printed}");
    Ok(())
}

#[test]
#[ignore = "needs GCC, for the emulator"]
fn a_gpu_case_has_a_first_call_unless_that_is_left_out() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let arguments = "--device emulator --alone --json results blas/dot/f64/8/1";
    run(folder.path(), COMPARE, arguments)?;
    assert!(last_result(folder.path())?["first_call_seconds"].is_f64());
    run(folder.path(), COMPARE, &format!("--no-first-call {arguments}"))?;
    assert!(last_result(folder.path())?["first_call_seconds"].is_null());
    Ok(())
}

#[test]
fn scaling_names_the_launches_of_a_case_and_refuses_an_unknown_one() -> Result<()> {
    let (folder, scaling) = (tempfile::tempdir()?, env!("CARGO_BIN_EXE_scaling"));
    let printed = run(folder.path(), scaling, "--threads 16 --steps 9 blas/gemm/f64/200/1")?;
    assert!(printed.contains("projected") && printed.contains("1 x launch at blas"), "{printed}");
    let refusal = run(folder.path(), scaling, "blas/nothing").unwrap_err();
    assert!(refusal.to_string().contains("blas/nothing"), "{refusal}");
    Ok(())
}
