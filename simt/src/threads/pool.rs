//! The threads that run launches.

use std::error::Error as _;
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;

use parking_lot::Mutex;
use rayon::ThreadPoolBuilder;

use super::fork;
use super::handover::MAX_SEATS;
use super::team::{Recruiter, Team};
use crate::Error;
use crate::tuning::{LINGER, LINGER_WITHIN_POOL};

/// The threads that run launches: the caller, and helpers from a rayon pool.
#[derive(Clone, Debug)]
pub struct ThreadPool {
    own: Option<Arc<OwnPool>>,
}

#[derive(Debug)]
struct OwnPool {
    /// Dropping it would wake its threads, so a child process leaks it.
    pool: ManuallyDrop<rayon::ThreadPool>,
    /// The process that has its threads.
    generation: usize,
    /// The cores that its threads may run on, which they inherit from the one that made it.
    cores: usize,
    teams: IdleTeams,
}

impl Drop for OwnPool {
    fn drop(&mut self) {
        if self.generation == fork::generation() {
            // SAFETY: this is its last use.
            unsafe { ManuallyDrop::drop(&mut self.pool) };
        }
    }
}

/// The teams that have no launch, with the most recently used last. There are as many in all as
/// there have been launches at once.
#[derive(Default)]
struct IdleTeams(Mutex<Vec<Team>>);

impl std::fmt::Debug for IdleTeams {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("IdleTeams").finish_non_exhaustive()
    }
}

thread_local! {
    /// Rayon gives the ambient pool no identity, but a thread's ambient pool never changes.
    static AMBIENT_TEAMS: IdleTeams = IdleTeams::default();
}

static ALLOWS_OVERSUBSCRIPTION: AtomicBool = AtomicBool::new(false);

fn cores() -> usize {
    available_parallelism().map_or(usize::MAX, usize::from)
}

/// The most threads of the global pool that can run at once. It is 0 if the pool could not start.
///
/// Rayon would start that pool at the first use, and panic if the system refuses threads. Only that
/// refusal has a source. The other error says that the application has tried before, and only
/// rayon's panic tells whether that attempt failed. The application may have pinned its threads to
/// any cores, so they are not limited.
static GLOBAL_CORES: LazyLock<usize> = LazyLock::new(|| {
    fork::watch();
    match ThreadPoolBuilder::new().build_global() {
        Ok(()) => cores(),
        Err(cause) if cause.source().is_none() => {
            catch_unwind(rayon::current_num_threads).unwrap_or(0)
        }
        Err(_) => 0,
    }
});

/// [`GLOBAL_CORES`], or 0 in a child process, since rayon cannot start its global pool again.
fn global_cores() -> usize {
    if fork::generation() == 0 { *GLOBAL_CORES } else { 0 }
}

impl ThreadPool {
    /// Uses the rayon pool of whoever launches, which is the global one by default.
    pub const fn ambient() -> Self {
        Self { own: None }
    }

    /// Uses `count` threads, of which the caller of a launch is one.
    pub fn with_threads(count: usize) -> Result<Self, Error> {
        fork::watch();
        let pool = ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("warpmath-{index}"))
            .build()
            .map_err(|cause| Error::Threads(cause.to_string()))?;
        let (pool, generation) = (ManuallyDrop::new(pool), fork::generation());
        let own = OwnPool { pool, generation, cores: cores(), teams: IdleTeams::default() };
        Ok(Self { own: Some(Arc::new(own)) })
    }

    /// Lets every launch use all the threads of its pool, even with fewer cores. Tests and traces
    /// need that to see how a larger machine divides the work.
    pub fn allow_oversubscription() {
        ALLOWS_OVERSUBSCRIPTION.store(true, Relaxed);
    }

    /// The most threads that a launch can use. More threads than cores would only take turns.
    pub fn threads(&self) -> usize {
        let cores = match &self.own {
            _ if ALLOWS_OVERSUBSCRIPTION.load(Relaxed) => usize::MAX,
            Some(own) => own.cores,
            None if rayon::current_thread_index().is_some() => usize::MAX,
            None => global_cores(),
        };
        self.size().min(cores).clamp(1, MAX_SEATS)
    }

    /// The number of threads that the pool was given. It is 1 if the global pool could not start, or if
    /// the threads have stayed in a parent process.
    pub fn size(&self) -> usize {
        match &self.own {
            Some(own) if own.generation != fork::generation() => 1,
            Some(own) => own.pool.current_num_threads(),
            None if rayon::current_thread_index().is_some() || global_cores() > 0 => {
                rayon::current_num_threads()
            }
            None => 1,
        }
    }

    /// Runs `work` on the calling thread, while up to `count` idle threads each run `help`.
    ///
    /// No helper may ever come, so `work` must do whatever they leave. The call then waits for the
    /// helpers that have started, and runs nothing else meanwhile. A helper's panic is resumed here.
    pub fn with_helpers<R>(
        &self,
        count: usize,
        help: &(dyn Fn() + Sync),
        work: impl FnOnce() -> R,
    ) -> R {
        let (seats, mut work, mut result) = (count.min(self.threads() - 1), Some(work), None);
        let mut work = || result = work.take().map(|work| work());
        if seats == 0 {
            work();
        } else {
            self.with_team(seats, &mut |team, recruiter| {
                team.next_launch().offer(seats, recruiter, &|_| help(), &mut work);
            });
        }
        result.expect("the work has run")
    }

    /// Lends `launch` a team with at least so many `seats`.
    pub(super) fn with_team(&self, seats: usize, launch: &mut dyn FnMut(&mut Team, Recruiter)) {
        let mut with = |IdleTeams(idle): &IdleTeams, recruiter: Recruiter| {
            let team = idle.lock().pop().filter(|team| team.seats() >= seats);
            let mut team = team.unwrap_or_else(|| Team::new(seats.max(self.threads() - 1)));
            launch(&mut team, recruiter);
            idle.lock().push(team);
        };
        if let Some(OwnPool { pool, teams, .. }) = self.own.as_deref() {
            return with(teams, Recruiter { spawn: &|task| pool.spawn(task), linger: LINGER });
        }
        let linger =
            if rayon::current_thread_index().is_some() { LINGER_WITHIN_POOL } else { LINGER };
        let recruiter = Recruiter { spawn: &|task| rayon::spawn(task), linger };
        // A destructor of another thread-local can call after this one is gone.
        if AMBIENT_TEAMS.try_with(|teams| with(teams, recruiter)).is_err() {
            with(&IdleTeams::default(), recruiter);
        }
    }
}
