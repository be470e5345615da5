//! Projects a case's speed-up on more cores than this machine has.

mod schedule;

use std::collections::HashMap;
use std::hint::spin_loop;
use std::ops::Add;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use warpmath::Cpu;
use warpmath_simt::trace::{Cores, Trace};
use warpmath_simt::{Grid, ThreadPool, cache};

use self::schedule::makespan;
use crate::{Arena, Contest, Rivals, prepare};

/// A case is repeated for about this long.
const BUDGET: Duration = Duration::from_millis(700);
/// The least that a round of calls takes, which hides the cost of reading the clock.
const ROUND: Duration = Duration::from_millis(2);

/// The machine to project onto.
#[derive(Clone, Debug)]
pub struct Machine {
    /// The two threads whose launches are timed.
    pair: ThreadPool,
    /// The bytes per second that memory gives all the threads together.
    bandwidth: f64,
}

/// A case's times on some threads.
#[derive(Clone, Debug)]
pub struct Projection {
    /// The number of threads.
    pub threads: usize,
    /// The measured time on one thread.
    pub serial: Duration,
    /// What a launch added to the time of its slowest thread, while the case was timed.
    pub launch: Duration,
    /// The projected time, if no data had to move.
    pub projected: Duration,
    /// The projected time with the data that moves between two cores, and the cap on bandwidth.
    pub with_memory: Duration,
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
    /// This machine's cores, with memory of so much `bandwidth`.
    pub fn new(bandwidth: f64) -> Result<Self> {
        ensure!(available_parallelism()?.get() > 1, "measuring a launch needs two cores");
        ThreadPool::allow_oversubscription();
        Ok(Self { pair: ThreadPool::with_threads(2)?, bandwidth })
    }

    /// The median cost of a launch in which two threads each have a block.
    fn launch_cost(&self) -> Result<Duration> {
        const BLOCK: Duration = Duration::from_micros(5);
        let mut times = Vec::new();
        for _ in 0..201 {
            let start = Instant::now();
            self.pair.launch_scalar(Grid::new(2, 1 << 20), &|blocks, _| {
                spin(BLOCK * blocks.len() as u32);
            })?;
            times.push(start.elapsed() - BLOCK);
        }
        // The helper must leave its core before the case needs it.
        spin(ROUND / 2);
        times.sort_unstable();
        Ok(times[times.len() / 2])
    }

    /// Projects `case` onto each number of `threads`.
    pub fn project(&self, case: &str, threads: &[usize]) -> Result<Vec<Projection>> {
        let contest = |threads| {
            let arena = Arena::new(Cpu::new().into(), Some(threads))?;
            prepare(&arena.with_rivals(Rivals::Only(Vec::new())), case)
        };
        let (alone, mut serial) = (&mut contest(1)?, Duration::MAX);
        repeat(BUDGET, || mean_time(alone, serial).map(|time| serial = serial.min(time)))?;
        let project = |&threads: &usize| self.project_onto(&mut contest(threads)?, threads, serial);
        threads.iter().map(project).collect()
    }

    /// The times on one core are the least of their repetitions. A virtual machine's cores can move
    /// between a processor's dies from one second to the next, so the times on two cores are all from
    /// one round, the median.
    fn project_onto(
        &self,
        contest: &mut Contest,
        threads: usize,
        serial: Duration,
    ) -> Result<Projection> {
        let has_cores = threads <= available_parallelism()?.get();
        let (mut launch, mut alone, mut rounds) = (Duration::MAX, None, Vec::new());
        repeat(3 * BUDGET, || {
            launch = launch.min(self.launch_cost()?);
            let mut trace = mean_trace(contest, Cores::One)?;
            combine(alone.get_or_insert_with(|| trace.clone()), &mut trace, Duration::min)?;
            let measured = has_cores.then(|| mean_time(contest, serial)).transpose()?;
            let moving = steps(&mean_trace(contest, Cores::Two)?, launch, threads);
            rounds.push((measured, total(&moving)));
            Ok(())
        })?;
        rounds.sort_by_key(|&(measured, moving)| measured.unwrap_or_default() + moving);
        let (measured, moving) = rounds[(rounds.len() - 1) / 2];
        let steps = steps(&alone.unwrap_or_default(), launch, threads);
        let projected = total(&steps);
        let from_memory =
            if contest.work.footprint > cache::sizes().l3 { contest.work.bytes } else { 0 };
        let with_memory = moving.max(Duration::from_secs_f64(from_memory as f64 / self.bandwidth));
        Ok(Projection { threads, serial, launch, projected, with_memory, measured, steps })
    }
}

fn steps(trace: &Trace, launch_cost: Duration, threads: usize) -> Vec<Step> {
    let mut steps = HashMap::<String, Step>::new();
    let mut add = |name: String, time, work| {
        let step = steps.entry(name.clone()).or_insert(Step { name, ..Step::default() });
        (step.count, step.time, step.work) = (step.count + 1, step.time + time, step.work + work);
    };
    for launch in &trace.launches {
        let place = format!("{}:{}", launch.place.file(), launch.place.line());
        add(format!("serial work before {place}"), launch.serial_before, launch.serial_before);
        let work = launch.lead + launch.shares.iter().flatten().sum();
        add(
            format!("launch at {place}"),
            launch_cost + makespan(launch.lead, &launch.shares),
            work,
        );
    }
    add("serial work at the end".into(), trace.serial_after, trace.serial_after);
    let mut steps = Vec::from_iter(steps.into_values());
    steps.sort_by_key(|step| std::cmp::Reverse(step.idle(threads)));
    steps
}

fn total(steps: &[Step]) -> Duration {
    steps.iter().map(|step| step.time).sum()
}

impl Step {
    /// The time for which the average of so many `threads` is idle.
    pub fn idle(&self, threads: usize) -> Duration {
        self.time.saturating_sub(self.work / threads as u32)
    }
}

fn spin(time: Duration) {
    let end = Instant::now() + time;
    while Instant::now() < end {
        spin_loop();
    }
}

/// Calls `once` until the `budget` is spent, and twice at least unless one call spends several.
fn repeat(budget: Duration, mut once: impl FnMut() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    once()?;
    while start.elapsed() < 4 * budget {
        once()?;
        if start.elapsed() > budget {
            break;
        }
    }
    Ok(())
}

/// The mean time of a round of calls, of which each takes about as long as the `guess`.
fn mean_time(contest: &mut Contest, guess: Duration) -> Result<Duration> {
    let calls = (ROUND.div_duration_f64(guess) as u32).max(1);
    Ok(contest.time(0, calls.into(), calls > 1)? / calls)
}

/// The mean time of each piece in a round of calls.
fn mean_trace(contest: &mut Contest, cores: Cores) -> Result<Trace> {
    let start = Instant::now();
    let (mut total, mut calls) = (contest.trace(cores)?, 1);
    // A short call finds its data in the caches where another kind of run left it.
    if start.elapsed() < 10 * ROUND {
        total = contest.trace(cores)?;
    }
    while start.elapsed() < ROUND {
        combine(&mut total, &mut contest.trace(cores)?, Duration::add)?;
        calls += 1;
    }
    times(&mut total).for_each(|time| *time /= calls);
    Ok(total)
}

/// Replaces each time of `trace` by its `join` with the `other`'s.
fn combine(
    trace: &mut Trace,
    other: &mut Trace,
    join: fn(Duration, Duration) -> Duration,
) -> Result<()> {
    ensure!(times(trace).count() == times(other).count(), "the launches vary");
    times(trace).zip(times(other)).for_each(|(own, other)| *own = join(*own, *other));
    Ok(())
}

fn times(trace: &mut Trace) -> impl Iterator<Item = &mut Duration> {
    let of_launches = trace.launches.iter_mut().flat_map(|launch| {
        launch.shares.iter_mut().flatten().chain([&mut launch.serial_before, &mut launch.lead])
    });
    of_launches.chain([&mut trace.serial_after])
}
