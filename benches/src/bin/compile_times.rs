//! Measures how long NVRTC takes over the kernels of first calls, for several architectures.
//!
//! It needs no GPU. Each architecture gets a process whose driver is the tests' mock. With
//! `--on-gpu` it measures the first calls on a real one instead.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use cpu_time::ThreadTime;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;
use warpmath::Cuda;
use warpmath::ndarray::Array3;
use warpmath::prelude::*;

/// Starts the lines that a child process prints, among those of the mock.
const MARK: &str = "timed ";

#[derive(Parser)]
#[command(about = "Measures NVRTC's time for the kernels of first calls, without a GPU")]
struct Options {
    /// The architectures. Each kernel's time is compared with that for the first.
    #[arg(long, value_delimiter = ',', default_value = "90,75,86,120")]
    architectures: Vec<u32>,
    /// Lists every kernel.
    #[arg(long)]
    kernels: bool,
    /// Times each whole call on the GPU with empty caches, and then all of them in one process.
    #[arg(long)]
    on_gpu: bool,
    #[arg(long, hide = true)]
    child: bool,
    /// A routine of f64 and its size: solve/N, solve/NxBATCH, gemm/N or fft/N.
    #[arg(default_values = ["solve/8", "solve/31", "solve/100", "solve/500", "solve/16x10000", "gemm/512", "fft/1000", "fft/4093", "fft/65536"])]
    cases: Vec<String>,
}

/// Prints each kernel's name and the CPU time of its compiler.
struct Stopwatch;

impl Layer<Registry> for Stopwatch {
    fn on_new_span(&self, span: &Attributes, id: &Id, context: layer::Context<Registry>) {
        if let (Some(own), "compile") = (context.span(id), span.metadata().name()) {
            let mut kernel = String::new();
            span.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
                if field.name() == "kernel" {
                    kernel = format!("{value:?}").replace("warpmath_", "").replace('"', "");
                }
            });
            own.extensions_mut().insert((kernel, ThreadTime::now().as_duration()));
        }
    }

    fn on_close(&self, id: Id, context: layer::Context<Registry>) {
        let Some(span) = context.span(&id) else { return };
        if let Some((kernel, start)) = span.extensions().get::<(String, Duration)>() {
            println!("{MARK}{kernel} {}", (ThreadTime::now().as_duration() - *start).as_secs_f64());
        }
    }
}

/// The time of the case's first call, to the end of its work.
fn first_call(dev: &Cuda, case: &str) -> Result<Duration> {
    let (routine, size) = case.split_once('/').context("a case is ROUTINE/SIZE")?;
    let (n, batch) = size.split_once('x').unwrap_or((size, "1"));
    let (n, batch) = (n.parse::<usize>()?, batch.parse::<usize>()?);
    let order = if routine == "fft" { 1 } else { n };
    let a =
        dev.upload(&Array3::from_shape_fn((batch, order, order), |(_, i, j)| f64::from(i == j)))?;
    let (b, mut signal) = (dev.zeros::<f64>([batch, n, 1])?, dev.zeros([batch, n])?);
    let start = Instant::now();
    match routine {
        "solve" => drop(blas::solve(dev, &a, &b)?),
        "gemm" => drop(blas::matmul(dev, &a, &a)?),
        "fft" => fft::Fft::<f64>::last_axis(dev, [batch, n])?.forward_in_place(&mut signal)?,
        _ => bail!("`{routine}` is not solve, gemm or fft"),
    }
    dev.synchronize()?;
    Ok(start.elapsed())
}

/// This program, for the first calls of `cases` in a process with empty caches.
fn child(cases: &[String]) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("--child")
        .args(cases)
        .envs([("WARPMATH_CACHE_DIR", ""), ("CUDA_CACHE_DISABLE", "1")]);
    Ok(command)
}

/// The name and the seconds of each kernel that a child compiles, and last those of all its calls.
fn timings(mut child: Command) -> Result<Vec<(String, f64)>> {
    let output = child.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8_lossy(&output.stdout);
    let lines = text.lines().filter_map(|line| line.strip_prefix(MARK)?.split_once(' '));
    lines.map(|(kernel, seconds)| Ok((kernel.into(), seconds.parse()?))).collect()
}

fn report_on_gpu(cases: &[String]) -> Result<()> {
    for group in cases.chunks(1).chain([cases]) {
        let mut kernels = timings(child(group)?)?;
        let (_, seconds) = kernels.pop().context("the child printed no time")?;
        let name = if let [case] = group { case } else { "all" };
        println!("{name:<16} {seconds:5.2} s, with {} kernels", kernels.len());
    }
    Ok(())
}

fn build_mock(folder: &std::path::Path) -> Result<()> {
    let mut rustc = Command::new("rustc")
        .args(["-", "--edition=2024", "--crate-type=cdylib", "-O", "-o"])
        .arg(folder.join("libcuda.so.1"))
        .stdin(Stdio::piped())
        .spawn()?;
    let source = include_bytes!("../../../device/tests/mock/driver.rs");
    rustc.stdin.take().context("rustc has no input")?.write_all(source)?;
    ensure!(rustc.wait()?.success(), "the mock driver does not compile");
    Ok(())
}

/// The name and the seconds of each kernel that a case compiles.
fn measure(mock: &std::path::Path, architecture: u32, case: &str) -> Result<Vec<(String, f64)>> {
    let search = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let search = [mock.to_owned()].into_iter().chain(std::env::split_paths(&search));
    let mut command = child(&[case.into()])?;
    command.env("LD_LIBRARY_PATH", std::env::join_paths(search)?);
    // No kernel runs, so the statuses must start as success.
    command.envs([
        ("MOCK_GPUS", &*architecture.to_string()),
        ("MOCK_FILL", "0"),
        ("MOCK_MEMORY", "81920"),
    ]);
    let mut kernels = timings(command)?;
    kernels.pop();
    Ok(kernels)
}

fn main() -> Result<()> {
    let options = Options::parse();
    if options.child {
        tracing::subscriber::set_global_default(Registry::default().with(Stopwatch))?;
        let dev = Cuda::new(0)?;
        let total: Duration =
            options.cases.iter().map(|case| first_call(&dev, case)).sum::<Result<_>>()?;
        println!("{MARK}calls {}", total.as_secs_f64());
        return Ok(());
    }
    if options.on_gpu {
        return report_on_gpu(&options.cases);
    }
    let mock = tempfile::tempdir()?;
    build_mock(mock.path())?;
    println!("case             target kernels   total longest  worst ratio to the first target");
    for case in &options.cases {
        // Kernels of one name can differ in their options, and the slowest stands for them.
        let mut first = None;
        for &architecture in &options.architectures {
            let (kernels, mut slowest) =
                (measure(mock.path(), architecture, case)?, BTreeMap::new());
            for (kernel, seconds) in &kernels {
                let own: &mut f64 = slowest.entry(kernel.clone()).or_default();
                *own = own.max(*seconds);
            }
            let first = first.get_or_insert_with(|| slowest.clone());
            let ratios =
                slowest.iter().filter_map(|(name, own)| Some((own / first.get(name)?, name)));
            let worst = ratios.max_by(|a, b| a.0.total_cmp(&b.0));
            println!(
                "{case:<16} sm_{architecture:<3} {:7} {:5.2} s {:5.2} s  {}",
                kernels.len(),
                kernels.iter().map(|(_, seconds)| seconds).sum::<f64>(),
                slowest.values().copied().fold(0.0, f64::max),
                worst.map_or("-".into(), |(ratio, name)| format!("{ratio:.2} for {name}")),
            );
            for (kernel, seconds) in kernels.iter().filter(|_| options.kernels) {
                println!("    {seconds:5.2} s {kernel}");
            }
        }
    }
    Ok(())
}
