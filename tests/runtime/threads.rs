//! A call waits only for the threads that hold its work, and runs none of the program's other jobs.

use std::cell::Cell;
use std::sync::{Barrier, mpsc};
use std::time::Duration;

use rayon::prelude::*;
use warpmath::prelude::*;
use warpmath::sparse::{Csr, Matrix};

use crate::pipeline;

/// Uses threads in every library, in the Matrix Market reader, and in the sorting of triplets.
fn use_every_parallel_routine(dev: &AnyDevice) {
    pipeline(dev, 8000, 0, false).unwrap();
    let n = 60_000;
    let triplets = (0..3 * n).map(|k| (k / 3, (k / 3 + 5 - 2 * (k % 3)) % n, 1.0));
    let (csr, mut text) = (Csr::from_triplets([n, n], triplets).unwrap(), Vec::new());
    csr.write_matrix_market_to(&mut text).unwrap();
    let read = Csr::<f64>::read_matrix_market_from(text.as_slice()).unwrap();
    let (a, mut y) = (Matrix::new(dev, &read).unwrap(), dev.zeros(n).unwrap());
    a.spmv_transposed(1.0, &dev.full(n, 1.0).unwrap(), 0.0, &mut y)
        .unwrap();
    assert!(y.to_vec().unwrap().iter().all(|&sum| sum == 3.0));
}

fn pool(threads: usize) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    builder.build().unwrap()
}

#[test]
fn a_call_ends_while_every_other_thread_of_its_pool_is_blocked() {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let barrier = Barrier::new(3);
        pool(3).broadcast(|thread| {
            barrier.wait();
            if thread.index() == 0 {
                use_every_parallel_routine(&Cpu::new().into());
            }
            barrier.wait();
        });
        sender.send(()).unwrap();
    });
    // Only a deadlock takes this long.
    receiver.recv_timeout(Duration::from_secs(600)).unwrap();
}

#[test]
fn a_call_runs_no_other_item_of_the_callers_iterator() {
    thread_local!(static IS_IN_CALL: Cell<bool> = const { Cell::new(false) });
    for dev in [Cpu::new(), Cpu::with_threads(2).unwrap()].map(AnyDevice::from) {
        pool(4).install(|| {
            (0..12).into_par_iter().with_max_len(1).for_each(|_| {
                assert!(!IS_IN_CALL.replace(true));
                use_every_parallel_routine(&dev);
                IS_IN_CALL.set(false);
            })
        });
    }
}
