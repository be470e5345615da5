//! Which threads run the blocks of a launch.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rayon::prelude::*;
use warpmath_simt::{Executor, Grid, Kernel, Shared, ThreadPool, Warp, trace};

/// Counts the visits to each block, and checks that nobody else writes its shared memory.
struct VisitCounter {
    visits: Vec<AtomicUsize>,
    threads: Mutex<HashSet<ThreadId>>,
}

impl Kernel for VisitCounter {
    fn run<W: Warp>(&self, _: W, blocks: Range<usize>, shared: &mut Shared) {
        self.threads.lock().insert(thread::current().id());
        for block in blocks {
            shared.values::<usize>()[..8].fill(block);
            thread::yield_now();
            assert_eq!(shared.values::<usize>()[..8], [block; 8]);
            self.visits[block].fetch_add(1, Relaxed);
        }
    }
}

/// Returns the threads that took part.
fn count_visits(pool: &ThreadPool, blocks: usize, cycles: usize) -> HashSet<ThreadId> {
    let visits = (0..blocks).map(|_| AtomicUsize::new(0)).collect();
    let kernel = VisitCounter { visits, threads: Mutex::default() };
    pool.launch(Grid::new(blocks, cycles).with_shared(64), &kernel).unwrap();
    assert!(kernel.visits.iter().all(|count| count.load(Relaxed) == 1));
    kernel.threads.into_inner()
}

#[test]
fn every_block_runs_once_on_no_more_threads_than_asked() {
    ThreadPool::allow_oversubscription();
    for threads in [1, 2, 5] {
        let pool = ThreadPool::with_threads(threads).unwrap();
        for blocks in [0, 1, 2, 97, 1000] {
            assert!(count_visits(&pool, blocks, 1 << 20).len() <= threads);
        }
    }
}

#[test]
fn small_work_stays_on_the_calling_thread() {
    let pool = ThreadPool::with_threads(4).unwrap();
    assert_eq!(count_visits(&pool, 100, 10), HashSet::from([thread::current().id()]));
}

#[test]
fn launches_nest_inside_a_parallel_iterator() {
    let own_pool = ThreadPool::with_threads(3).unwrap();
    (0..32).into_par_iter().for_each(|_| {
        count_visits(&ThreadPool::ambient(), 50, 1 << 20);
        count_visits(&own_pool, 50, 1 << 20);
    });
}

/// A barrier of `THREADS` blocks, which can all pass only if each has a thread of its own.
#[derive(Default)]
struct Rendezvous {
    arrived: Mutex<HashSet<ThreadId>>,
    complete: Condvar,
}

impl Rendezvous {
    const THREADS: usize = 3;

    fn meet(&self) {
        let mut arrived = self.arrived.lock();
        arrived.insert(thread::current().id());
        self.complete.notify_all();
        // The limit only turns the deadlock of a serial runtime into a failure.
        let is_short = |arrived: &mut HashSet<_>| arrived.len() < Self::THREADS;
        self.complete.wait_while_for(&mut arrived, is_short, Duration::from_secs(300));
        assert_eq!(arrived.len(), Self::THREADS);
    }
}

impl Kernel for Rendezvous {
    fn run<W: Warp>(&self, _: W, _: Range<usize>, _: &mut Shared) {
        self.meet();
    }
}

#[test]
fn large_work_runs_on_all_threads_at_once() {
    ThreadPool::allow_oversubscription();
    let check = |pool: &ThreadPool| {
        let [of_blocks, of_items] = [(); 2].map(|()| Rendezvous::default());
        pool.launch(Grid::new(Rendezvous::THREADS, 1 << 20), &of_blocks).unwrap();
        let item = |_: &mut Executor, _| {
            of_items.meet();
            Ok(())
        };
        Executor::Parallel(pool).parallel_for(Rendezvous::THREADS, 1 << 20, &item).unwrap();
        assert_eq!([of_blocks, of_items].map(|each| each.arrived.lock().len()), [3, 3]);
    };
    check(&ThreadPool::with_threads(Rendezvous::THREADS).unwrap());
    let callers = rayon::ThreadPoolBuilder::new().num_threads(Rendezvous::THREADS).build().unwrap();
    callers.install(|| check(&ThreadPool::ambient()));
}

/// The launches never pause, so their helper must leave of its own accord.
#[test]
fn the_applications_jobs_get_every_thread_while_launches_keep_coming() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let (has_started, is_done) = (AtomicBool::new(false), AtomicBool::new(false));
    ThreadPool::allow_oversubscription();
    pool.in_place_scope(|scope| {
        scope.spawn(|_| {
            while !is_done.load(Relaxed) {
                let threads = count_visits(&ThreadPool::ambient(), 12, 1 << 20).len();
                has_started.fetch_or(threads > 1, Relaxed);
            }
        });
        while !has_started.load(Relaxed) {
            thread::yield_now();
        }
        let both = Barrier::new(2);
        pool.join(|| both.wait(), || both.wait());
        is_done.store(true, Relaxed);
    });
}

#[test]
fn a_trace_has_every_block_in_the_share_of_one_thread() {
    ThreadPool::allow_oversubscription();
    let (pool, own) = (ThreadPool::with_threads(3).unwrap(), thread::current().id());
    for (cores, elsewhere) in [(trace::Cores::One, 0..0), (trace::Cores::Two, 3..5)] {
        let pieces = Mutex::new(Vec::new());
        let run =
            |blocks, _: &mut Shared| pieces.lock().push((thread::current().id() != own, blocks));
        let trace =
            trace::record(cores, || pool.launch_scalar(Grid::new(7, 1 << 20), &run).unwrap());
        let expected = (0..7).map(|block| (elsewhere.contains(&block), block..block + 1));
        let mut pieces = pieces.into_inner();
        pieces.sort_by_key(|(_, blocks): &(bool, Range<usize>)| blocks.start);
        assert_eq!(pieces, Vec::from_iter(expected));
        assert_eq!(Vec::from_iter(trace.launches[0].shares.iter().map(Vec::len)), [3, 2, 2]);
    }
}
