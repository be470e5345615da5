//! The CPU's workspace, as the allocator sees it.
//!
//! The count and the pool of scratch belong to the whole process, so this binary has only one test.

#![cfg(target_os = "linux")]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use warpmath_fft::device::{Complex, Complex32, Cpu, Device, Result, f16};
use warpmath_fft::{Convolution, Fft, RealFft, Trig, TrigFft};
use warpmath_runtime::Loops;
use warpmath_simt::Shared;
use warpmath_test_support::Allocator;

static TOTAL: AtomicUsize = AtomicUsize::new(0);
static LARGEST: AtomicUsize = AtomicUsize::new(0);

/// The suites' allocator, with a count of the bytes that it is asked for.
struct Counting;

// SAFETY: every request goes to `Allocator` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        TOTAL.fetch_add(layout.size(), SeqCst);
        LARGEST.fetch_max(layout.size(), SeqCst);
        // SAFETY: the layout is one that `GlobalAlloc::alloc` accepts.
        unsafe { Allocator.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the memory came from `Allocator`, with this layout.
        unsafe { Allocator.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The sum of the allocations of `call`, and the largest of them, in bytes.
fn allocations(call: &mut dyn FnMut() -> Result<()>) -> Result<[usize; 2]> {
    TOTAL.store(0, SeqCst);
    LARGEST.store(0, SeqCst);
    call()?;
    Ok([TOTAL.load(SeqCst), LARGEST.load(SeqCst)])
}

/// Checks that the first call allocates at most `limit`, and that a later one allocates no
/// workspace. `estimate` is the plan's `workspace_bytes`.
fn check(
    name: &str,
    estimate: usize,
    limit: usize,
    call: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    // The pool keeps a bounded number of buffers, so these push out those of earlier calls.
    drop(Vec::from_iter((0..1024).map(|_| Shared::lease(1).unwrap())));

    let [total, largest] = allocations(call)?;
    let context = format!("{name}: allocated {total}, at most {largest} at once, for {estimate}");
    assert!(total > 0 && total <= limit, "{context}; the limit is {limit}");
    // The steps of a call borrow their scratch in turn, and the pool keeps each size.
    assert!(largest <= estimate && total <= 2 * estimate, "{context}");
    // A `LoopNest` of several loops keeps them in a `Vec`, whose size is bounded by the rank.
    let [_, largest] = allocations(call)?;
    assert!(largest <= size_of::<Loops<2>>(), "{name}: allocated {largest} after warm-up");
    Ok(())
}

#[test]
fn a_call_allocates_the_documented_workspace_only_once() -> Result<()> {
    // With this variable, scratch of any size comes from the allocator, and is not rounded up.
    if std::env::var_os("WARPMATH_GUARD_PAGES").is_none() {
        // SAFETY: this is the only test, and it has started no thread.
        unsafe { std::env::set_var("WARPMATH_GUARD_PAGES", "end") };
    }
    let cpu = &Cpu::with_threads(1)?;
    // A panel of up to 1 MiB for each half of the four-step FFT, or for each axis.
    const SCRATCH: usize = (2 << 20) + (64 << 10);
    let (even, odd) = (1 << 21, 3usize.pow(10) * 25);

    // Rader's and Bluestein's algorithms work between two lines of their correlation, which for
    // these primes is 1 and at most 2.1 times as long.
    for (shape, buffer_points) in [
        (&[even][..], 0),
        (&[512, 1024], 0),
        (&[300, 60], 0),
        (&[65_537], 2 * 65_536),
        (&[200_003], 2 * 420_000),
    ] {
        let (plan, mut data) = (Fft::<f32>::all_axes(cpu, shape)?, cpu.zeros(shape)?);
        let limit = buffer_points * size_of::<Complex32>() + SCRATCH;
        let call = &mut || plan.forward_in_place(&mut data);
        check(&format!("complex {shape:?}"), plan.workspace_bytes(), limit, call)?;
    }

    // A folded line also keeps a middle row and column.
    let one_copy = |len: usize| size_of::<f32>() * len * 103 / 100 + SCRATCH;
    for len in [even, odd] {
        let plan = RealFft::<f32>::last_axis(cpu, len)?;
        let (spectrum, mut signal) = (cpu.zeros(len / 2 + 1)?, cpu.zeros(len)?);
        let call = &mut || plan.inverse(&spectrum, &mut signal);
        check(&format!("real {len}"), plan.workspace_bytes(), one_copy(len), call)?;

        let plan = RealFft::<f16>::last_axis(cpu, len)?;
        let (signal, mut spectrum) = (cpu.zeros(len)?, cpu.zeros::<Complex<f16>>(len / 2 + 1)?);
        let call = &mut || plan.forward(&signal, &mut spectrum);
        check(&format!("f16 {len}"), plan.workspace_bytes(), one_copy(len), call)?;
    }
    for (trig, len) in [(Trig::Dct1, even + 1), (Trig::Dct2, even), (Trig::Dst4, odd)] {
        let (plan, mut data) = (TrigFft::<f32>::last_axis(cpu, trig, len)?, cpu.zeros(len)?);
        let call = &mut || plan.forward_in_place(&mut data);
        check(&format!("{trig:?} {len}"), plan.workspace_bytes(), one_copy(len), call)?;
    }

    // A batch goes slab by slab, and so needs no copy of the whole.
    let shape = [2000, 1000];
    let plan = Convolution::<f32>::last_axis(cpu, shape)?;
    let (signal, filter, mut result) = (cpu.zeros(shape)?, cpu.zeros(501)?, cpu.zeros(shape)?);
    let call = &mut || plan.convolve(&signal, &filter, &mut result);
    check("convolution", plan.workspace_bytes(), SCRATCH, call)
}
