//! The numbers that trade one cost against another. None of them changes a result.

use std::time::Duration;

/// Less work than this stays on the calling thread. A launch on lingering helpers takes about a
/// microsecond, and their results must later move to the caller's cache.
pub(crate) const MIN_CYCLES_TO_SHARE: usize = 20_000;
/// Each thread that joins a launch must get at least this much to do.
pub(crate) const MIN_CYCLES_PER_THREAD: usize = 3000;
/// Waking a thread takes tens of microseconds, so none is woken until this much work has come in
/// launches that follow each other closely.
pub(crate) const MIN_CYCLES_TO_WAKE: usize = 200_000;
/// A claim of blocks is an atomic operation and a call of the kernel, which this much work hides.
pub(crate) const MIN_CYCLES_PER_CLAIM: usize = 2500;
/// One claim of each thread makes at least this much work in all. A few long shares end nearly
/// together anyway, and between the dies of a processor a claim costs more than it evens out.
pub(crate) const MIN_CYCLES_PER_ROUND: usize = 40_000;
/// A claim is at least this many times the work of starting the kernel on it.
pub(crate) const CLAIM_TO_SETUP: usize = 10;
/// The look-ahead of a launch is a series of short steps. On many threads, it gains about one thread's
/// speed for each so many cycles of its work.
pub(crate) const LEAD_CYCLES_PER_SPEED_UP: f64 = 12e6;

/// How long an idle helper waits for the next launch before it goes back to its pool.
pub(crate) const LINGER: Duration = Duration::from_micros(500);
/// The same if the caller is a thread of that pool. The helper may then be a thread that waits in
/// the application's `join`, which cannot return while the helper lingers.
pub(crate) const LINGER_WITHIN_POOL: Duration = Duration::from_micros(25);
/// After this long even a busy helper goes back to its pool, so that the application's jobs get
/// their turn.
pub(crate) const TENURE: Duration = Duration::from_millis(2);
/// A caller looks so many times for the end of its helpers before it reads the clock, which would
/// delay the end of a short launch.
pub(crate) const UNTIMED_SPINS: usize = 64;
/// A thread that has waited for this long starts to offer its core to others.
pub(crate) const SPIN: Duration = Duration::from_micros(10);
/// A caller that has waited for this long for its helpers starts to sleep.
pub(crate) const YIELDING: Duration = Duration::from_millis(2);
/// Each such sleep is short beside the wait so far.
pub(crate) const SLEEP: Duration = Duration::from_micros(20);

/// One hand-over in so many is timed. The number is odd, since many calls make two launches.
pub(crate) const LAUNCHES_PER_SAMPLE: u64 = 7;
/// An estimate of the latency between cores is the median of so many timings.
pub(crate) const LATENCY_SAMPLES: usize = 5;
/// An estimate lasts this long, since threads move. A new one costs about twenty shared calls.
pub(crate) const LATENCY_LIFETIME: Duration = Duration::from_millis(100);
/// Cores of one die measure 20 to 80 ns, and those of two dies 130 or more.
pub(crate) const MAX_NEAR_LATENCY: Duration = Duration::from_nanos(100);
/// Between dies, exchanging the data of an FFT takes two threads longer than one takes to transform it.
/// With this many, each has little enough to move.
pub(crate) const MIN_DISTANT_THREADS: usize = 6;

/// An item of `parallel_for` below this size would keep too few threads busy to be worth splitting.
pub(crate) const MIN_CYCLES_OF_SPLIT_ITEM: usize = 800_000;
/// With this many items for each thread, whole items balance the load well enough.
pub(crate) const BALANCED_ITEMS_PER_THREAD: usize = 4;

/// Idle scratch beyond this size goes back to the system.
pub(crate) const MAX_IDLE_BYTES: usize = 256 << 20;
/// Scratch of this size is used for so long that counting it at each lease costs nothing.
pub(crate) const LARGE_BUFFER_BYTES: usize = 1 << 20;
/// The idle scratch is kept in so many lists, so that each thread of a large machine has its own.
pub(crate) const SCRATCH_SHARDS: usize = 64;
/// Bounds the search of such a list for a buffer of the right size.
pub(crate) const MAX_IDLE_BUFFERS: usize = 64;

/// A call that moves this much has evicted its first results from the cache by the time it ends,
/// and so loses nothing by streaming stores.
pub(crate) const MIN_STREAMED_BYTES: usize = 24 << 20;
/// A contiguous run of fewer elements is copied by a loop, which saves the call to `memmove`.
pub(crate) const MIN_MEMMOVE_ELEMENTS: usize = 16;
/// A strided run of 16-bit floats is converted through a contiguous chunk of this many values, which
/// is several registers and fits on the stack.
pub(crate) const CONVERSION_CHUNK: usize = 64;

/// Work of this size takes a fraction of a millisecond when optimised, and hundreds of times as
/// long, which a user notices, when not.
pub(crate) const UNOPTIMIZED_WARNING_CYCLES: usize = 1_000_000;
