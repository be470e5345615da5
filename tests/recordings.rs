//! Recordings, against the same calls made one by one.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use warpmath::elementwise::update;
use warpmath::prelude::*;
use warpmath::rand::{Philox, Uniform};
use warpmath::sparse::{Csr, Matrix, Solver};
use warpmath::{Array, Complex64, ErrorKind, Recording, Result};
use warpmath::{blas, fft::Fft};
use warpmath_test_support::{assert_error, same_bits};

const LEN: usize = 64;
const REPLAYS: usize = 6;

type Calls<'a> = dyn Fn(&mut State) -> Result<()> + Sync + 'a;

/// The devices, for one test at a time. Another thread's work would keep a recording from settling.
fn devices() -> MutexGuard<'static, Vec<AnyDevice>> {
    static DEVICES: LazyLock<Mutex<Vec<AnyDevice>>> =
        LazyLock::new(|| Mutex::new(warpmath_test_support::devices()));
    DEVICES.lock().unwrap_or_else(PoisonError::into_inner)
}

struct State {
    x: Array<f64>,
    y: Array<f64>,
    scalar: f64,
    generator: Philox,
}

impl State {
    fn new(dev: &AnyDevice) -> Result<Self> {
        let x = dev.upload(&Vec::from_iter((0..LEN).map(|i| (i as f64).sin())))?;
        Ok(Self {
            x,
            y: dev.zeros(LEN)?,
            scalar: 0.5,
            generator: Philox::new(7),
        })
    }

    fn values(&self) -> Result<Vec<f64>> {
        Ok([self.x.to_vec()?, self.y.to_vec()?].concat())
    }
}

/// Replays `calls` as fixed and makes them plainly, with `between` after each time. It checks that both give
/// the same bits, and returns how often the replays called the closure.
fn compare(
    dev: &AnyDevice,
    calls: impl Fn(&mut State) -> Result<()> + Sync,
    between: impl Fn(usize) -> Option<fn(&AnyDevice, &mut State) -> Result<()>>,
) -> Result<usize> {
    let (count, mut plain) = (AtomicUsize::new(0), State::new(dev)?);
    let mut recording = Recording::new(dev, State::new(dev)?, |state| {
        count.fetch_add(1, Relaxed);
        calls(state)
    })
    .fixed();
    for turn in 0..REPLAYS {
        recording.replay()?;
        calls(&mut plain)?;
        if let Some(change) = between(turn) {
            change(dev, recording.state_mut())?;
            change(dev, &mut plain)?;
        }
    }
    let (got, expected) = (recording.into_state().values()?, plain.values()?);
    assert!(same_bits(&got, &expected), "{got:?}\n{expected:?}");
    assert!(got.iter().all(|value| value.is_finite()) && got != State::new(dev)?.values()?);
    Ok(count.into_inner())
}

fn add(dev: &AnyDevice, State { x, y, scalar, .. }: &mut State) -> Result<()> {
    blas::axpy(dev, *scalar, x, y)
}

/// How often a closure is called if a GPU needs it only so many times.
fn calls_on(dev: &AnyDevice, on_gpu: usize) -> usize {
    if dev.as_cuda().is_some() {
        on_gpu
    } else {
        REPLAYS
    }
}

#[test]
fn calls_of_every_library_settle_after_two_replays() -> Result<()> {
    for dev in &*devices() {
        let shift = Csr::from_triplets([LEN; 2], (0..LEN).map(|i| (i, i * 5 % LEN, 0.25)))?;
        let (matrix, other) = (Matrix::new(dev, &shift)?, dev.new_stream()?);
        let calls = |State { x, y, .. }: &mut State| {
            // The plan and the transposed copy are made during the first replay.
            let spectrum = fft::rfft(dev, x)?;
            let mut sums = dev.zeros::<f64>(LEN / 2 + 1)?;
            update(dev, &spectrum, &mut sums, |z, sum| sum + z.norm() * 0.01)?;
            matrix.spmv_transposed(1.0, x, 0.5, y)?;
            other.copy(&sums, &mut x.slice_mut(s![..=LEN / 2])?)?;
            let mut narrow = dev.zeros::<f32>(LEN)?;
            half_float::convert(dev, y, &mut narrow)?;
            half_float::convert(dev, &narrow, y)?;
            blas::axpy(dev, -0.5, y, x)
        };
        let count = compare(dev, calls, |_| None)?;
        assert!(
            (calls_on(dev, 2)..=calls_on(dev, 3)).contains(&count),
            "{count}"
        );
    }
    Ok(())
}

#[test]
fn changes_between_replays_take_effect() -> Result<()> {
    for dev in &*devices() {
        let changes: [fn(&AnyDevice, &mut State) -> Result<()>; 3] = [
            |_, state| {
                state.scalar = -3.0;
                Ok(())
            },
            |dev, state| dev.full(LEN, 2.0).map(|new| state.x = new),
            |dev, state| add(dev, state),
        ];
        for (change, count) in changes.into_iter().zip([4; 3]) {
            let between = |turn| (turn == 2).then_some(change);
            assert_eq!(
                compare(dev, |state| add(dev, state), between)?,
                calls_on(dev, count)
            );
        }
    }
    Ok(())
}

#[test]
fn a_closure_that_changes_its_own_state_is_called_each_time() -> Result<()> {
    let uniform = Uniform::new(0.0, 1.0)?;
    for dev in &*devices() {
        let changes: [&Calls; 5] = [
            &|state| state.generator.fill(dev, &uniform, &mut state.x),
            &|state| {
                state.scalar += 0.25;
                Ok(())
            },
            &|state| {
                std::mem::swap(&mut state.x, &mut state.y);
                Ok(())
            },
            &|state| dev.upload(&state.y).map(|new| state.x = new),
            &|state| dev.copy(&[1.5; LEN], &mut state.x),
        ];
        for change in changes {
            let calls = |state: &mut State| add(dev, state).and_then(|()| change(state));
            assert_eq!(compare(dev, calls, |_| None)?, REPLAYS);
        }
    }
    Ok(())
}

#[test]
fn a_generator_that_is_reset_goes_on_advancing() -> Result<()> {
    let uniform = Uniform::new(0.0, 1.0)?;
    let reset: fn(&AnyDevice, &mut State) -> Result<()> = |_, state| {
        state.generator = Philox::new(7);
        Ok(())
    };
    for dev in &*devices() {
        let calls = |state: &mut State| state.generator.fill(dev, &uniform, &mut state.x);
        assert_eq!(
            compare(dev, calls, |turn| (turn == 0).then_some(reset))?,
            REPLAYS
        );
    }
    Ok(())
}

#[test]
fn by_default_a_step_can_change_after_many_equal_ones() -> Result<()> {
    for dev in &*devices() {
        let mut turn = 0;
        let mut recording = Recording::new(dev, dev.full(LEN, 1.0)?, |x| {
            turn += 1;
            (0..1 + turn / 7).try_for_each(|_| blas::scal(dev, if turn < 5 { 1.0 } else { 2.0 }, x))
        });
        (0..9).try_for_each(|_| recording.replay())?;
        assert_eq!(recording.state().to_vec()?, [256.0; LEN]);
    }
    Ok(())
}

#[test]
fn a_wait_is_an_error_that_loses_no_earlier_call() -> Result<()> {
    let devices = devices();
    let Some(dev) = devices.iter().find(|dev| dev.as_cuda().is_some()) else {
        return Ok(());
    };
    let (pinned, event) = (dev.pinned::<f64>(1)?, dev.record()?);
    let diagonal = Csr::from_triplets([LEN; 2], (0..LEN).map(|i| (i, i, 1.0)))?;
    let matrix = Matrix::new(dev, &diagonal)?;
    let waits: [(&str, &Calls); 7] = [
        ("solve", &|state| {
            Solver::cg()
                .with(&matrix)
                .solve(dev, &state.y, &mut state.x)
                .map(drop)
        }),
        ("to_vec", &|state| state.x.to_vec().map(drop)),
        ("sum", &|state| {
            elementwise::sum(dev, &state.x, |x| x).map(drop)
        }),
        ("synchronize", &|_| dev.synchronize()),
        ("record", &|_| dev.record().map(drop)),
        ("wait", &|_| event.wait()),
        ("host", &|_| pinned.host().map(drop)),
    ];
    let mut plain = State::new(dev)?;
    add(dev, &mut plain)?;
    for (routine, wait) in waits {
        let calls = |state: &mut State| add(dev, state).and_then(|()| wait(state));
        let mut recording = Recording::new(dev, State::new(dev)?, calls);
        assert_error(
            recording.replay(),
            ErrorKind::InvalidArgument,
            &[routine, "recording"],
        );
        assert_eq!(recording.state().values()?, plain.values()?);
    }
    let mut panicking = Recording::new(dev, State::new(dev)?, |state| {
        add(dev, state)?;
        panic!("in a recording")
    });
    assert!(catch_unwind(AssertUnwindSafe(|| panicking.replay())).is_err());
    assert_eq!(panicking.state().values()?, plain.values()?);
    Ok(())
}

#[test]
fn shared_arrays_can_be_used_and_replaced_between_replays() -> Result<()> {
    for dev in &*devices() {
        let (other, shared) = (dev.new_stream()?, Mutex::new(State::new(dev)?));
        let mut recording =
            Recording::new(dev, (), |()| add(dev, &mut shared.lock().unwrap())).fixed();
        let mut plain = State::new(dev)?;
        for turn in 0..4 * REPLAYS {
            recording.replay()?;
            add(dev, &mut plain)?;
            for state in [&mut *shared.lock().unwrap(), &mut plain] {
                match turn {
                    4 => blas::axpy(&other, 2.0, &state.y, &mut state.x)?,
                    9 => state.y = dev.full(LEN, 3.0)?,
                    14 => other.copy(&state.y, &mut state.x)?,
                    _ => {}
                }
            }
        }
        drop(recording);
        assert_eq!(shared.into_inner().unwrap().values()?, plain.values()?);
    }
    Ok(())
}

#[test]
fn another_thread_sees_the_calls_that_came_before_it() -> Result<()> {
    for dev in &*devices() {
        let calls = |state: &mut State| {
            add(dev, state)?;
            let State { x, y, .. } = state;
            std::thread::scope(|scope| scope.spawn(|| dev.copy(y, x)).join().unwrap())?;
            add(dev, state)
        };
        assert_eq!(compare(dev, calls, |_| None)?, REPLAYS);
    }
    Ok(())
}

#[test]
fn calls_on_another_thread_are_never_skipped() -> Result<()> {
    for dev in &*devices() {
        let one = dev.full(LEN, 1.0)?;
        for stream in [dev.clone(), dev.new_stream()?] {
            let calls = |State { x, y, .. }: &mut State| {
                std::thread::scope(|scope| {
                    let other = scope.spawn(|| blas::scal(&stream, 3.0, x));
                    update(dev, &one, y, |one, y| y + one).and(other.join().unwrap())
                })
            };
            assert_eq!(compare(dev, calls, |_| None)?, REPLAYS);
        }
    }
    Ok(())
}

#[test]
fn a_matrix_can_get_its_first_new_values_in_a_recording() -> Result<()> {
    for dev in &*devices() {
        let diagonal = Csr::from_triplets([LEN; 2], (0..LEN).map(|i| (i, i, 1.0)))?;
        let state = (
            Matrix::new(dev, &diagonal)?,
            dev.full(LEN, 1.0)?,
            dev.zeros(LEN)?,
        );
        let mut squaring = Recording::new(dev, state, |(matrix, x, y)| {
            blas::scal(dev, 2.0, x)?;
            matrix.set_values(x)?;
            matrix.spmv_transposed(1.0, x, 0.0, y)
        });
        (0..4).try_for_each(|_| squaring.replay())?;
        assert_eq!(squaring.state().2.to_vec()?, [256.0; LEN]);
    }
    Ok(())
}

#[test]
fn a_recording_can_replay_another() -> Result<()> {
    for dev in &*devices() {
        let inner = Recording::new(dev, State::new(dev)?, |state| add(dev, state)).fixed();
        let mut outer =
            Recording::new(dev, inner, |inner| (0..3).try_for_each(|_| inner.replay())).fixed();
        (0..REPLAYS).try_for_each(|_| outer.replay())?;
        let mut plain = State::new(dev)?;
        (0..3 * REPLAYS).try_for_each(|_| add(dev, &mut plain))?;
        assert_eq!(outer.state().state().values()?, plain.values()?);
    }
    Ok(())
}

/// A callback makes the host wait for each iteration, so that solve has no graphs.
#[test]
fn a_long_solve_has_the_same_bits_with_its_graphs() -> Result<()> {
    const ROWS: usize = 150;
    let devices = devices();
    let Some(dev) = devices.iter().find(|dev| dev.as_cuda().is_some()) else {
        return Ok(());
    };
    let sides = (1..ROWS).flat_map(|i| [(i, i - 1, -1.0), (i - 1, i, -1.0)]);
    let csr = Csr::from_triplets([ROWS; 2], (0..ROWS).map(|i| (i, i, 2.01)).chain(sides))?;
    let b = dev.upload(&Vec::from_iter((0..ROWS).map(|i| (i as f64).sqrt())))?;
    let a = Matrix::new(dev, &csr)?;
    for solver in [Solver::cg(), Solver::gmres(3)] {
        let mut solver = solver.tolerance(1e-12).max_iterations(48);
        let (mut x, mut watched) = (dev.zeros(ROWS)?, dev.zeros(ROWS)?);
        assert_error(
            solver.with(&a).solve(dev, &b, &mut x),
            ErrorKind::NotConverged,
            &["48"],
        );
        let run = solver.with(&a).on_iteration(|_| ControlFlow::Continue(()));
        assert_error(
            run.solve(dev, &b, &mut watched),
            ErrorKind::NotConverged,
            &["48"],
        );
        assert!(same_bits(&x.to_vec()?, &watched.to_vec()?) && x.to_vec()? != [0.0; ROWS]);
    }
    Ok(())
}

/// These take clusters, task graphs, tensor maps and look-ahead where the GPU has them.
#[test]
#[ignore = "needs a GPU"]
fn large_work_replays_with_the_same_bits_on_a_gpu() -> Result<()> {
    let _alone = devices();
    let (dev, n) = (&warpmath_test_support::real_gpu(), 1536);
    let shapes = [[512, 1 << 14], [128, 1 << 16]];
    let [cluster, ring] = shapes.map(|shape| Fft::<f64>::last_axis(dev, shape));
    let plans = [cluster?, ring?];
    let arrays = || -> Result<_> {
        let matrices = [(); 4].map(|()| dev.zeros::<f64>([n, n]).unwrap());
        let signals = shapes.map(|shape| dev.zeros::<Complex64>(shape).unwrap());
        let words = (dev.zeros::<u32>(n)?, dev.zeros::<u32>([0; 0])?);
        Ok((matrices, signals, words, dev.zeros::<f64>(n)?))
    };
    let entries = Vec::from_iter((0..1 << 23).map(|i| f64::from(i).powi(2).sin()));
    let a = &dev.upload(&entries[..n * n].as_view().reshape([n, n])?)?;
    let points = Vec::from_iter(entries.iter().map(|&re| Complex64::new(re, 0.5)));
    let points = &dev.upload(&points)?;
    let mut recording = Recording::new(dev, arrays()?, |state| {
        let ([gram, lu, qr, x], spectra, (pivots, status), tau) = state;
        blas::gemm(dev, 1.0, &blas::adjoint(a), a, 0.0, gram)?;
        blas::potrf(dev, blas::Triangle::Lower, gram, status)?;
        for copy in [&mut *lu, &mut *qr, &mut *x] {
            dev.copy(a, copy)?;
        }
        blas::getrf(dev, lu, pivots, status)?;
        blas::geqrf(dev, qr, tau)?;
        blas::potrs(dev, blas::Triangle::Lower, gram, x)?;
        for ((plan, spectrum), shape) in plans.iter().zip(spectra).zip(shapes) {
            plan.forward(&points.as_view().reshape(shape)?, spectrum)?;
        }
        Ok(())
    })
    .fixed();
    // The first replays make the plain calls, and the later ones launch a graph.
    let mut first = None;
    for _ in 0..REPLAYS {
        recording.replay()?;
        let (matrices, spectra, ..) = recording.state_mut();
        let mut values = Vec::new();
        for matrix in matrices {
            values.extend(matrix.to_vec()?);
        }
        for spectrum in spectra {
            values.extend(spectrum.to_vec()?.iter().flat_map(|it| [it.re, it.im]));
        }
        assert!(values.iter().all(|value| value.is_finite()));
        assert!(same_bits(
            first.get_or_insert_with(|| values.clone()),
            &values
        ));
    }
    Ok(())
}
