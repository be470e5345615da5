//! A solver that has its workspace allocates nothing.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use warpmath_sparse::device::{Cpu, Result};
use warpmath_sparse::{IncompleteLu, Jacobi, Matrix};
use warpmath_test_support::Allocator;

use crate::harness::problem::{METHODS, Problem};

thread_local! {
    static REQUESTS: Cell<usize> = const { Cell::new(0) };
}

/// The allocator of all suites, with a count of each thread's requests.
pub struct Counting;

// SAFETY: every call goes unchanged to another allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        REQUESTS.set(REQUESTS.get() + 1);
        // SAFETY: the caller vouches for the layout.
        unsafe { Allocator.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        REQUESTS.set(REQUESTS.get() + 1);
        // SAFETY: the caller vouches for the layout.
        unsafe { Allocator.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the memory came from that allocator, with this layout.
        unsafe { Allocator.dealloc(memory, layout) }
    }
}

/// One thread does all the work, so that the count sees all of it. The vectors have several blocks,
/// and GMRES restarts.
#[test]
fn a_second_solve_allocates_nothing() -> Result<()> {
    const N: usize = 5000;
    let (cpu, b) = (&Cpu::with_threads(1)?, vec![1.0; N]);
    for method in METHODS {
        let csr = &Problem::suiting::<f64>(method, N).a.csr::<f64>();
        let a = &Matrix::new(cpu, csr)?;
        let (jacobi, lu) = (&Jacobi::new(cpu, csr)?, &IncompleteLu::new(cpu, csr)?);
        for preconditioner in ["none", "Jacobi", "ILU"] {
            let mut solver = method.solver::<f64>().tolerance(1e-12);
            let mut requests_of_a_solve = || -> Result<usize> {
                let run = match preconditioner {
                    "none" => solver.with(a),
                    "Jacobi" => solver.with(a).preconditioner(jacobi),
                    _ => solver.with(a).preconditioner(lu),
                };
                let mut x = vec![0.0; N];
                let before = REQUESTS.get();
                assert!(run.solve(cpu, &b, &mut x)?.iterations > 5);
                Ok(REQUESTS.get() - before)
            };
            assert!(requests_of_a_solve()? > 0, "the first solve allocates the workspace");
            assert_eq!(requests_of_a_solve()?, 0, "{method:?} with {preconditioner}");
        }
    }
    Ok(())
}
