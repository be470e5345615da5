//! Projects a case's speed-up on more cores than this machine has.

mod schedule;

use std::collections::HashMap;
use std::hint::spin_loop;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use warpmath::Cpu;
use warpmath_simt::trace::Trace;
use warpmath_simt::{Grid, ThreadPool, cache};

use self::schedule::makespan;
use crate::{Arena, Contest, Rivals, prepare};

/// A case is repeated for about this long, and each time is the least of its repetitions.
const BUDGET: Duration = Duration::from_millis(700);
/// The least that a round of calls takes, which hides the cost of reading the clock.
const ROUND: Duration = Duration::from_millis(2);

/// The machine to project onto.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// What a launch adds to the time of its slowest thread.
    pub launch: Duration,
    /// The bytes per second that memory gives all the threads together.
    pub bandwidth: f64,
}

/// A case's times on some threads.
#[derive(Clone, Debug)]
pub struct Projection {
    /// The number of threads.
    pub threads: usize,
    /// The measured time on one thread.
    pub serial: Duration,
    /// The projected time, without the cap on bandwidth.
    pub projected: Duration,
    /// The projected time, with that cap.
    pub capped: Duration,
    /// The measured time, if this machine has a core for each thread.
    pub measured: Option<Duration>,
    /// The steps of the case, with the one that keeps threads idle the longest first.
    pub steps: Vec<Step>,
}

/// All the launches from one place in the code, or all the serial work before them.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The place.
    pub name: String,
    /// How often the step comes.
    pub count: usize,
    /// Its projected time.
    pub time: Duration,
    /// Its time on all threads added up.
    pub work: Duration,
}

impl Machine {
    /// Measures the cost of a launch in which two threads each have a block.
    pub fn measure(bandwidth: f64) -> Result<Self> {
        const BLOCK: Duration = Duration::from_micros(5);
        ensure!(available_parallelism()?.get() > 1, "measuring a launch needs two cores");
        ThreadPool::allow_oversubscription();
        let (pool, mut times) = (ThreadPool::with_threads(2)?, Vec::new());
        for _ in 0..10_001 {
            let start = Instant::now();
            pool.launch_scalar(Grid::new(2, 1 << 20), &|blocks, _| {
                let end = Instant::now() + BLOCK * blocks.len() as u32;
                while Instant::now() < end {
                    spin_loop();
                }
            })?;
            times.push(start.elapsed() - BLOCK);
        }
        times.sort_unstable();
        Ok(Self { launch: times[times.len() / 2], bandwidth })
    }

    /// Projects `case` onto each number of `threads`.
    pub fn project(self, case: &str, threads: &[usize]) -> Result<Vec<Projection>> {
        let contest = |threads| {
            let arena = Arena::new(Cpu::new().into(), Some(threads))?;
            prepare(&arena.with_rivals(Rivals::Only(Vec::new())), case)
        };
        let (serial, cores) = (least_time(&mut contest(1)?)?, available_parallelism()?.get());
        let project = |&threads: &usize| {
            let contest = &mut contest(threads)?;
            let measured = (threads <= cores).then(|| least_time(contest)).transpose()?;
            let steps = self.steps(&least_trace(contest)?, threads);
            let projected: Duration = steps.iter().map(|step| step.time).sum();
            let from_memory =
                if contest.work.footprint > cache::sizes().l3 { contest.work.bytes } else { 0 };
            let capped =
                projected.max(Duration::from_secs_f64(from_memory as f64 / self.bandwidth));
            Ok(Projection { threads, serial, projected, capped, measured, steps })
        };
        threads.iter().map(project).collect()
    }

    fn steps(self, trace: &Trace, threads: usize) -> Vec<Step> {
        let mut steps = HashMap::<String, Step>::new();
        let mut add = |name: String, time, work| {
            let step = steps.entry(name.clone()).or_insert(Step { name, ..Step::default() });
            (step.count, step.time, step.work) =
                (step.count + 1, step.time + time, step.work + work);
        };
        for launch in &trace.launches {
            let place = format!("{}:{}", launch.place.file(), launch.place.line());
            add(format!("serial work before {place}"), launch.serial_before, launch.serial_before);
            let work = launch.lead + launch.shares.iter().flatten().sum();
            add(
                format!("launch at {place}"),
                self.launch + makespan(launch.lead, &launch.shares),
                work,
            );
        }
        add("serial work at the end".into(), trace.serial_after, trace.serial_after);
        let mut steps = Vec::from_iter(steps.into_values());
        steps.sort_by_key(|step| std::cmp::Reverse(step.idle(threads)));
        steps
    }
}

impl Step {
    /// The time for which the average of so many `threads` is idle.
    pub fn idle(&self, threads: usize) -> Duration {
        self.time.saturating_sub(self.work / threads as u32)
    }
}

/// Calls `once` until the budget is spent, and twice at least unless one call spends several.
fn repeat(mut once: impl FnMut() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    once()?;
    while start.elapsed() < 4 * BUDGET {
        once()?;
        if start.elapsed() > BUDGET {
            break;
        }
    }
    Ok(())
}

fn least_time(contest: &mut Contest) -> Result<Duration> {
    let mut least = Duration::MAX;
    repeat(|| {
        let calls = (ROUND.div_duration_f64(least) as u32).max(1);
        least = least.min(contest.time(0, calls.into(), false)? / calls);
        Ok(())
    })?;
    Ok(least)
}

/// A trace in which each piece has its least time.
fn least_trace(contest: &mut Contest) -> Result<Trace> {
    let mut least = None::<Trace>;
    repeat(|| {
        let mut trace = contest.trace()?;
        if let Some(least) = &mut least {
            ensure!(times(&mut trace).count() == times(least).count(), "the launches vary");
            times(least).zip(times(&mut trace)).for_each(|(least, new)| *least = *new.min(least));
        }
        least.get_or_insert(trace);
        Ok(())
    })?;
    Ok(least.unwrap_or_default())
}

fn times(trace: &mut Trace) -> impl Iterator<Item = &mut Duration> {
    let of_launches = trace.launches.iter_mut().flat_map(|launch| {
        launch.shares.iter_mut().flatten().chain([&mut launch.serial_before, &mut launch.lead])
    });
    of_launches.chain([&mut trace.serial_after])
}
