//! A CPU's limits, as the best rates that kernels made for nothing else have reached in this run.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::time::Instant;

use anyhow::{Context, Result};
use warpmath::Device;
use warpmath_runtime::ElementType;
use warpmath_simt::{Global, Kernel, Lanes, Level, Shared, Stores, Warp, cache, prefetch_far};

use super::Work;
use crate::Arena;
use crate::contest::address;

/// How often a limit is measured while an entrant is faster than it.
const MAX_ATTEMPTS: usize = 8;
/// Past this size the caches are of little help, and a smaller footprint only lowers the floor.
const MAX_FOOTPRINT: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Limit {
    Bandwidth {
        threads: usize,
        footprint: usize,
    },
    /// The FMAs of one thread.
    Peak,
}

static BEST_RATES: Mutex<BTreeMap<Limit, f64>> = Mutex::new(BTreeMap::new());

pub(super) fn floor_seconds(arena: &Arena, work: Work, fastest: f64) -> Result<f64> {
    // A peer uses the best instructions, whichever ones `WARPMATH_SIMD` gives us.
    let level = Level::available().next().context("there is no instruction set")?;
    // Cases of about one size share a measurement, of up to a fifth less.
    let footprint = work.footprint.clamp(arena.threads << 13, MAX_FOOTPRINT);
    let footprint = footprint & (usize::MAX << (footprint.ilog2() - 2));
    let memory = Limit::Bandwidth { threads: arena.threads, footprint };
    let moving =
        seconds(memory, work.bytes as f64, fastest, || bandwidth(arena, level, footprint))?;

    let lanes =
        if work.real == ElementType::F64 { level.lanes::<f64>() } else { level.lanes::<f32>() };
    let instructions = work.flops / (2 * lanes * arena.threads) as f64;
    Ok(moving.max(seconds(Limit::Peak, instructions, fastest, || peak(level))?))
}

/// The time for `amount` at the best rate so far, which is measured if it is unknown or beaten.
fn seconds(
    limit: Limit,
    amount: f64,
    fastest: f64,
    mut measure: impl FnMut() -> Result<f64>,
) -> Result<f64> {
    let mut rates = BEST_RATES.lock().expect("no measurement panics");
    let best = rates.entry(limit).or_default();
    for _ in 0..MAX_ATTEMPTS {
        if *best == 0.0 || amount / *best > fastest {
            *best = best.max(measure()?);
        }
    }
    Ok(amount / *best)
}

/// The FMA instructions that one thread does in a second.
fn peak(level: Level) -> Result<f64> {
    const CHAINS: usize = 12;
    const STEPS: usize = 50_000;
    const ROUNDS: usize = 400;
    struct Fmas;
    impl Kernel for Fmas {
        #[inline(always)]
        fn run<W: Warp>(&self, warp: W, steps: Range<usize>, _: &mut Shared) {
            let half = Lanes::splat(warp, black_box(0.5f64));
            let mut chains = black_box([half; CHAINS]);
            for _ in steps {
                for chain in &mut chains {
                    *chain = chain.mul_add(half, half);
                }
            }
            black_box(chains.into_iter().fold(half, |sum, chain| sum + chain));
        }
    }
    let mut none = Shared::lease(0)?;
    let rates = (0..ROUNDS).map(|_| {
        let start = Instant::now();
        level.run(&Fmas, 0..STEPS, &mut none);
        (CHAINS * STEPS) as f64 / start.elapsed().as_secs_f64()
    });
    Ok(rates.fold(0.0, f64::max))
}

/// The best bandwidth of any mix of reads and writes that goes over `footprint` again and again.
fn bandwidth(arena: &Arena, level: Level, footprint: usize) -> Result<f64> {
    let len = footprint / size_of::<f64>() / arena.threads / LINE * LINE;
    let memory = arena.device.full(arena.threads * len, 1.0f64)?;
    let parts =
        Parts { level, threads: arena.threads, origin: Global::new(address(&memory) as _), len };
    let mut rates = vec![parts.rate::<4, 0>(Some(Stores::Cached))?, parts.rate::<2, 2>(None)?];
    for stores in [Stores::Cached, Stores::Streaming].map(Some) {
        rates.extend([
            parts.rate::<0, 2>(stores)?,
            parts.rate::<2, 2>(stores)?,
            parts.rate::<2, 1>(stores)?,
        ]);
    }
    Ok(rates.into_iter().fold(0.0, f64::max))
}

/// The values in a cache line.
const LINE: usize = 8;

/// Memory of which each thread has `len` values.
struct Parts {
    level: Level,
    threads: usize,
    origin: Global<f64>,
    len: usize,
}

impl Parts {
    /// The bytes that the threads move in a second, as the sum of each one's best round. They run
    /// side by side without being woken for a round, since a peer's threads may spin.
    fn rate<const READ: usize, const WRITTEN: usize>(&self, stores: Option<Stores>) -> Result<f64> {
        const BYTES_PER_ROUND: usize = 2 << 20;
        const BYTES_IN_ALL: usize = 64 << 20;
        let streams = if stores.is_some() { READ + WRITTEN } else { READ };
        // An odd number of lines keeps the streams in different sets of the caches.
        let len = ((self.len / streams / LINE - 1) | 1) * LINE;
        let bytes = (READ + WRITTEN) * len * size_of::<f64>();
        let passes = BYTES_PER_ROUND.div_ceil(bytes);
        let rounds = (BYTES_IN_ALL / (passes * bytes)).max(3);
        let (barrier, unfinished) = (Barrier::new(self.threads), AtomicUsize::new(self.threads));
        let best_rate = |thread: usize| -> Result<f64> {
            let origin = Global::new(self.origin.add(thread * self.len));
            let (kernel, mut none) =
                (Streams::<READ, WRITTEN> { origin, len, stores }, Shared::lease(0)?);
            let mut round = |_| {
                let start = Instant::now();
                self.level.run(&kernel, 0..passes, &mut none);
                (passes * bytes) as f64 / start.elapsed().as_secs_f64()
            };
            barrier.wait();
            let best = (0..rounds).map(&mut round).fold(0.0, f64::max);
            // No thread gets the memory to itself because another has finished.
            unfinished.fetch_sub(1, Relaxed);
            while unfinished.load(Relaxed) > 0 {
                round(0);
            }
            Ok(best)
        };
        std::thread::scope(|scope| {
            let others = Vec::from_iter(
                (1..self.threads).map(|thread| scope.spawn(move || best_rate(thread))),
            );
            let own = best_rate(0);
            others
                .into_iter()
                .map(|other| other.join().expect("no kernel panics"))
                .chain([own])
                .sum()
        })
    }
}

/// Reads some streams of `len` values and writes others, which follow them. Each block is one pass.
struct Streams<const READ: usize, const WRITTEN: usize> {
    origin: Global<f64>,
    len: usize,
    /// Without a kind of store, it writes back to the streams that it reads.
    stores: Option<Stores>,
}

impl<const READ: usize, const WRITTEN: usize> Streams<READ, WRITTEN> {
    #[inline(always)]
    fn pass<W: Warp>(&self, warp: W, first_written: usize, stores: Stores, prefetches: bool) {
        const AHEAD: usize = 32 * LINE;
        let Self { origin, len, .. } = *self;
        let (fill, mut seen) =
            (Lanes::splat(warp, black_box(1.0)), [Lanes::<u64, W>::zero(warp); READ]);
        for at in (0..len).step_by(Lanes::<f64, W>::COUNT) {
            for (stream, seen) in seen.iter_mut().enumerate() {
                if prefetches {
                    prefetch_far(origin.add(stream * len + at + AHEAD));
                }
                // SAFETY: the streams are whole vectors within this thread's part.
                *seen =
                    *seen ^ unsafe { Lanes::load(warp, origin.add(stream * len + at)) }.cast_bits();
            }
            for stream in first_written..first_written + WRITTEN {
                // SAFETY: the streams are whole cache lines within this thread's part.
                unsafe { fill.store_as(origin.add(stream * len + at), stores) };
            }
        }
        black_box(seen);
    }
}

impl<const READ: usize, const WRITTEN: usize> Kernel for Streams<READ, WRITTEN> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, passes: Range<usize>, _: &mut Shared) {
        // Within the caches a prefetch would only take the place of a load.
        let is_far = READ * self.len * size_of::<f64>() > cache::sizes().l2;
        for _ in passes {
            match (self.stores, is_far) {
                (None, false) => self.pass(warp, 0, Stores::Cached, false),
                (None, true) => self.pass(warp, 0, Stores::Cached, true),
                (Some(Stores::Cached), false) => self.pass(warp, READ, Stores::Cached, false),
                (Some(Stores::Cached), true) => self.pass(warp, READ, Stores::Cached, true),
                (Some(Stores::Streaming), _) => self.pass(warp, READ, Stores::Streaming, true),
            }
        }
        Stores::Streaming.finish();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_measured_again_only_while_it_is_beaten() -> Result<()> {
        let (limit, mut rates) =
            (Limit::Bandwidth { threads: 0, footprint: 0 }, [2.0, 1.0, 5.0].into_iter());
        let mut floor = |fastest| seconds(limit, 10.0, fastest, || Ok(rates.next().unwrap_or(4.0)));
        assert_eq!(floor(6.0)?, 5.0);
        assert_eq!(floor(3.0)?, 2.0);
        // An entrant's time never stands in for a measurement.
        assert_eq!(floor(1.0)?, 2.0);
        Ok(())
    }
}
