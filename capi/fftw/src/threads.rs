//! The threads of the plans that are made from now on. There is one until the program asks for more.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use warpmath_device::Cpu;

static COUNT: AtomicI32 = AtomicI32::new(1);
/// The latest pool, with its process and its size, so that plans share their threads.
static LATEST: Mutex<Option<((u32, usize), Cpu)>> = Mutex::new(None);

/// The device for a new plan. If the system refuses threads, it has rayon's global pool.
pub fn cpu() -> Cpu {
    // `OMP_NUM_THREADS` may list a number for each level of nesting. The first is the outermost.
    let variable = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
    let limit = variable.split(',').next().and_then(|own| own.trim().parse().ok());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = (COUNT.load(Relaxed) as usize).min(limit.unwrap_or(cores)).clamp(1, cores);
    let (key, new) = ((std::process::id(), count), || Cpu::with_threads(count).unwrap_or_default());
    // Waiting could hang the child of a fork.
    let Ok(mut latest) = LATEST.try_lock() else { return new() };
    latest.take_if(|own| own.0 != key);
    latest.get_or_insert_with(|| (key, new())).1.clone()
}

export! {
    fn init_threads() -> c_int {
        1
    }

    fn plan_with_nthreads(count: c_int) {
        COUNT.store(count.max(1), Relaxed);
    }

    fn planner_nthreads() -> c_int {
        COUNT.load(Relaxed)
    }

    fn cleanup_threads() {
        COUNT.store(1, Relaxed);
        crate::wisdom::forget();
        if let Ok(mut latest) = LATEST.try_lock() {
            *latest = None;
        }
    }

    /// It has nothing to do, since any thread may call a planner.
    fn make_planner_thread_safe() {}

    /// Plans keep to their own threads.
    fn threads_set_callback(_parallel_loop: *const c_void, _data: *mut c_void) {}
}
