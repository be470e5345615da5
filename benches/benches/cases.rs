//! Criterion over the built-in cases of `compare`, as `DEVICE/CASE/ENTRANT`.

use std::cell::LazyCell;
use std::time::Duration;

use anyhow::Result;
use criterion::{Criterion, SamplingMode};
use warpmath::{AnyDevice, Cpu};
use warpmath_benches::{Arena, expand, prepare};

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let mut arenas = vec![
        ("cpu-1", Arena::new(Cpu::new().into(), Some(1))?),
        ("cpu-all", Arena::new(Cpu::new().into(), None)?),
    ];
    let chosen = AnyDevice::auto()?;
    if chosen.as_cuda().is_some() {
        arenas.push(("cuda", Arena::new(chosen, None)?));
    }

    for (label, arena) in &arenas {
        // Files are named from the root of the workspace, and cargo starts a bench elsewhere.
        for case in expand(arena, "all").into_iter().filter(|case| !case.contains("file:")) {
            // Made on first use, so that a filter skips the data of the other cases too.
            let mut contest = LazyCell::new(|| prepare(arena, case).expect(case));
            let mut group = criterion.benchmark_group(format!("{label}/{case}"));
            group.sampling_mode(SamplingMode::Flat);
            let mut used = false;
            group.bench_function("warpmath", |bencher| {
                used = true;
                bencher.iter_custom(|calls| contest.time(0, calls, true).expect(case));
            });
            if used {
                for (entrant, name) in contest.names().into_iter().enumerate().skip(1) {
                    group.bench_function(format!("{entrant}-{name}"), |bencher| {
                        bencher
                            .iter_custom(|calls| contest.time(entrant, calls, true).expect(case));
                    });
                }
            }
        }
    }
    criterion.final_summary();
    Ok(())
}
