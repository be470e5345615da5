//! Distributed transforms, against those of one process.

use std::ops::Range;

use mpi::topology::Color;
use mpi::traits::{Communicator, CommunicatorCollectives};
use warpmath_fft::{Fft, RealFft};
use warpmath_mpi::device::ndarray::{ArrayD, Zip, s};
use warpmath_mpi::device::{Complex, Cpu, Real, Result, Scalar};
use warpmath_mpi::{DistributedFft, DistributedRealFft, FftBuilder, Norm};
use warpmath_runtime::widen;
use warpmath_test_support::{Placed, Target, random_reals, seeded};

use crate::Setting;

#[derive(Clone, Copy, Debug)]
struct Case {
    shape: [usize; 3],
    grid: [usize; 2],
    is_transposed: bool,
    norm: Norm,
}

impl Case {
    fn all(shape: [usize; 3], ranks: usize) -> impl Iterator<Item = Self> {
        let grids = (1..=ranks).filter(move |&rows| ranks.is_multiple_of(rows));
        grids.flat_map(move |rows| {
            let (grid, norm) = ([rows, ranks / rows], Norm::Backward);
            [false, true].map(|is_transposed| Self { shape, grid, is_transposed, norm })
        })
    }

    fn build<Plan>(self, setting: &Setting, builder: FftBuilder<Plan>) -> Result<Plan> {
        let builder = builder.grid(self.grid).norm(self.norm);
        if self.is_transposed { builder.transposed() } else { builder }
            .build(&setting.comm, &setting.dev)
    }
}

fn part<T: Scalar>(whole: &ArrayD<T>, [x, y, z]: [Range<usize>; 3]) -> ArrayD<T> {
    whole.slice(s![x, y, z]).into_owned().into_dyn()
}

fn random_complex<T: Real>(shape: [usize; 3]) -> ArrayD<Complex<T>> {
    let [re, im] = [1, 2].map(|seed| random_reals(&mut seeded(seed), &shape));
    Zip::from(&re).and(&im).map_collect(|&re, &im| Complex::new(re, im))
}

/// This rank's block is that of `whole`, and the blocks of all ranks have as many points as that.
fn assert_holds<T: Scalar>(
    setting: &Setting,
    case: Case,
    got: &Placed<T>,
    (whole, block): (&ArrayD<T>, [Range<usize>; 3]),
) {
    let largest = whole.iter().map(|&x| widen(x).norm()).fold(0.0, f64::max);
    let tolerance = largest * if size_of::<T::Real>() == 4 { 2e-6 } else { 4e-15 };
    let is_close = |&got: &T, &expected: &T| widen(got - expected).norm() <= tolerance;
    let expected = part(whole, block);
    assert!(Zip::from(&got.read()).and(&expected).all(is_close), "{case:?}");
    let mut counts = vec![0; setting.ranks];
    setting.comm.all_gather_into(&expected.len(), &mut counts[..]);
    assert_eq!(counts.iter().sum::<usize>(), whole.len(), "{case:?}");
}

macro_rules! checks {
    ($($check:ident: $distributed:ident, $single:ident, $signal:expr;)*) => {$(
        fn $check<T: Real>(setting: &Setting, case: Case) -> Result<()> {
            let (signal, random) = ($signal(case.shape), &mut seeded(setting.rank as u64));
            let single = $single::<T>::builder(case.shape).axes(&[0, 1, 2]).norm(case.norm);
            let single = single.build(&Cpu::new())?;
            let (mut spectrum, mut back) = (ArrayD::default(single.spectrum_shape()), signal.clone());
            single.forward(&signal, &mut spectrum)?;
            single.inverse(&spectrum, &mut back)?;
            if case.is_transposed {
                spectrum.swap_axes(0, 1);
            }

            let plan = case.build(setting, $distributed::<T>::builder(case.shape))?;
            let mut ours = placed(setting, random, &part(&signal, plan.signal_block()));
            let mut our_spectrum = placed(setting, random, &ArrayD::default(&plan.spectrum_shape()[..]));
            plan.forward(&ours, &mut our_spectrum)?;
            assert_holds(setting, case, &our_spectrum, (&spectrum, plan.spectrum_block()));
            assert!(ours.read() == part(&signal, plan.signal_block()), "{case:?}");

            ours = placed(setting, random, &ArrayD::default(&plan.signal_shape()[..]));
            plan.inverse(&our_spectrum, &mut ours)?;
            assert_holds(setting, case, &ours, (&back, plan.signal_block()));
            assert_holds(setting, case, &our_spectrum, (&spectrum, plan.spectrum_block()));
            Ok(())
        }
    )*};
}
checks! {
    check_complex: DistributedFft, Fft, random_complex::<T>;
    check_real: DistributedRealFft, RealFft, |shape: [usize; 3]| random_reals::<T>(&mut seeded(3), &shape);
}

/// A GPU compiles kernels for each layout, so only the CPU gets every kind.
fn placed<T: Scalar>(
    setting: &Setting,
    random: &mut warpmath_test_support::Random,
    values: &ArrayD<T>,
) -> Placed<T> {
    match Target::of(&setting.dev) {
        Target::Cpu => Placed::anyhow(&setting.dev, random, values, T::one()),
        _ => Placed::dense(&setting.dev, values),
    }
}

/// A GPU compiles kernels for each shape, so it gets only the first few. The choice must not depend
/// on this rank's own device.
fn affordable<T>(on_gpu: usize, all: &[T]) -> &[T] {
    if warpmath_test_support::gpu().is_some() { &all[..on_gpu] } else { all }
}

pub fn every_decomposition_matches_one_process(setting: &Setting) -> Result<()> {
    let shapes = [[3, 1, 5], [8, 12, 16], [7, 5, 9], [1, 1, 1], [2, 9, 2], [13, 2, 1], [1, 6, 67]];
    for &shape in affordable(1, &shapes) {
        for case in Case::all(shape, setting.ranks) {
            check_complex::<f64>(setting, case)?;
            check_real::<f64>(setting, case)?;
        }
    }
    Ok(())
}

/// The windows of these shapes have planes, lines or one line. In the second, messages are cut
/// within a line.
pub fn several_rounds_and_pieces_match_one_process(setting: &Setting) -> Result<()> {
    let shapes =
        [[23, 15, 18], [3, 4, 9001], [2, 1500, 5], [45, 38, 50], [5, 130, 70], [1500, 3, 7]];
    for &shape in affordable(3, &shapes) {
        for case in Case::all(shape, setting.ranks) {
            check_complex::<f64>(setting, case)?;
            check_real::<f64>(setting, case)?;
        }
    }
    Ok(())
}

pub fn every_norm_in_place_and_in_single_precision(setting: &Setting) -> Result<()> {
    let shape = [22, 15, 36];
    for &norm in affordable(1, &[Norm::Ortho, Norm::Backward, Norm::Forward, Norm::Unscaled]) {
        let case = Case { shape, grid: [1, setting.ranks], is_transposed: false, norm };
        check_real::<f32>(setting, case)?;

        let single = Fft::<f32>::builder(shape).axes(&[0, 1, 2]).norm(norm).build(&Cpu::new())?;
        let plan = DistributedFft::builder(shape).pencils().norm(norm);
        let (plan, mut whole) = (plan.build(&setting.comm, &setting.dev)?, random_complex(shape));
        let mut ours = placed(setting, &mut seeded(4), &part(&whole, plan.signal_block()));
        single.forward_in_place(&mut whole)?;
        plan.forward_in_place(&mut ours)?;
        assert_holds(setting, case, &ours, (&whole, plan.spectrum_block()));
        single.inverse_in_place(&mut whole)?;
        plan.inverse_in_place(&mut ours)?;
        assert_holds(setting, case, &ours, (&whole, plan.signal_block()));
    }
    Ok(())
}

pub fn a_part_of_the_ranks_can_have_a_plan(setting: &Setting) -> Result<()> {
    let (world, parity) = (&setting.comm, setting.rank % 2);
    let comm =
        world.split_by_color_with_key(Color::with_value(parity as i32), -world.rank()).unwrap();
    let (rank, ranks) = (comm.rank() as usize, comm.size() as usize);
    let half = Setting { comm, dev: setting.dev.clone(), rank, ranks };
    check_complex::<f64>(&half, Case::all([3 + parity, 1, 5], ranks).last().unwrap())
}

pub fn a_rank_holds_at_most_four_shares(setting: &Setting) -> Result<()> {
    // Each thread has scratch, however small its work.
    let dev =
        if setting.dev.as_cuda().is_some() { &setting.dev } else { &Cpu::with_threads(1)?.into() };
    let setting = &Setting { comm: setting.comm.duplicate(), dev: dev.clone(), ..*setting };
    for &shape in affordable(1, &[[setting.ranks, 600, 718], [96; 3], [12, 12, 20_014]]) {
        for case in Case::all(shape, setting.ranks) {
            let complex = case.build(setting, DistributedFft::<f64>::builder(shape))?;
            let real = case.build(setting, DistributedRealFft::<f64>::builder(shape))?;
            for (bytes, len) in
                [(complex.workspace_bytes(), shape[2]), (real.workspace_bytes(), shape[2] / 2 + 1)]
            {
                let share = 16 * shape[0] * shape[1] * len / setting.ranks;
                // The signal and the spectrum are the other two.
                assert!((share..=2 * share).contains(&bytes), "{case:?}: {bytes} for {share}");
            }
        }
    }
    Ok(())
}
