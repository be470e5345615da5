//! The limit of one thread for each core. It has a process of its own, since the other tests lift
//! that limit.

use std::thread::available_parallelism;

use warpmath_simt::ThreadPool;

#[test]
fn a_launch_has_no_more_threads_than_cores_until_that_is_allowed() {
    let cores = available_parallelism().unwrap().get();
    let [full, crowded] = [cores, cores + 3].map(|count| ThreadPool::with_threads(count).unwrap());
    assert_eq!(crowded.size(), cores + 3);
    assert_eq!(crowded.threads(), full.threads());

    let single = ThreadPool::with_threads(1).unwrap();
    assert_eq!(single.threads(), 1);
    ThreadPool::allow_oversubscription();
    assert_eq!(single.threads(), 1);
    assert!(crowded.threads() > full.threads());
}
