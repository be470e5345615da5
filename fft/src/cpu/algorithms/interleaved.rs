//! Mixed-radix Cooley-Tukey for a few short lines, each with its points [interleaved].
//!
//! All addresses are worked out with the plan, so a call only runs the kernel of each pass. The work
//! area is on the stack. The passes use the narrow registers of a level that has two sizes.
//!
//! [interleaved]: crate::cpu::kernels::interleaved

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use warpmath_device::Result;
use warpmath_simt::complex::Interleaved;
use warpmath_simt::{Buffer, Float, Global, Kernel, Level, Shared, Warp};

use crate::cpu::job::Scaling;
use crate::cpu::kernels::butterfly::odd_table;
use crate::cpu::kernels::cooley_tukey::digit_reversed;
use crate::cpu::kernels::interleaved::{
    FirstPass, LaterPass, Line, Offsets, both_passes, first_pass, later_pass, odd_first_pass,
    only_pass,
};
use crate::cpu::kernels::table::expanded;
use crate::plan::cpu::{MAX_INTERLEAVED_LEN, MAX_UNROLLED_INTERLEAVED};
use crate::plan::roots::Roots;

pub(crate) struct InterleavedTransform<T> {
    passes: Vec<Pass<T>>,
    /// The passes point into these.
    _twiddles: Vec<Buffer>,
}

type Pass<T> = Box<dyn Fn(&Line<T>) + Send + Sync>;

/// Overlapping registers take at most twice a line's room, which leaves some for a spare column.
#[repr(align(64))]
struct WorkArea<T>([[T; 4]; MAX_INTERLEAVED_LEN]);

impl<T: Float> InterleavedTransform<T> {
    pub fn new(radices: &[usize]) -> Result<Self> {
        let mut planner = Planner { radices, transform: OnceLock::new() };
        Level::run_once(&planner)?;
        planner.transform.take().expect("only a level with fixed-size kernels has this recipe")
    }

    /// Transforms one line.
    ///
    /// # Safety
    /// Both lines must be dense and of this length, and valid as for a [`Job`](crate::cpu::job::Job).
    #[inline(always)]
    pub unsafe fn run_line(&self, from: *const T, to: *mut T, scaling: &Scaling<T>) {
        match &self.passes[..] {
            [only] => only(&Line { from, work: to, to, scaling }),
            // SAFETY: the caller vouches for the lines.
            _ => unsafe { self.run_passes(from, to, scaling) },
        }
    }

    /// # Safety
    /// As for [`run_line`](Self::run_line).
    #[inline(never)]
    unsafe fn run_passes(&self, from: *const T, to: *mut T, scaling: &Scaling<T>) {
        let mut work = MaybeUninit::<WorkArea<T>>::uninit();
        let line = &Line { from, work: work.as_mut_ptr().cast(), to, scaling };
        self.passes.iter().for_each(|pass| pass(line));
    }

    #[inline(never)]
    fn with_kernels<W: Warp>(warp: W, radices: &[usize]) -> Result<Self> {
        /// Boxes the instance of `$kernel` for `$radix`, which takes any `$table` and the line.
        macro_rules! pass {
            ($kernel:ident($($table:ident)?), $radix:expr, $factors:tt) => {
                pass!(@each $kernel, (warp $(, &$table)?), $radix, $factors)
            };
            (@each $kernel:ident, $arguments:tt, $radix:expr, [$($first:literal * $second:literal),*]) => {
                match $radix {
                    $(radix if radix == $first * $second => pass!(@one $kernel::<T, W, $first, $second>, $arguments),)*
                    _ => unreachable!("the planner has no such radix"),
                }
            };
            (@one $kernel:expr, ($($argument:expr),*)) => {
                // SAFETY: the tables were made for this radix and these registers, and `run_line`
                // vouches for the line.
                Box::new(move |line: &Line<T>| unsafe { $kernel($($argument,)* line) }) as Pass<T>
            };
        }
        let (layout, rows) =
            (WorkLayout { radices, count: Interleaved::<T, W>::COUNT }, radices[0]);
        let (mut passes, mut twiddles) = (Vec::new(), Vec::new());
        if rows > MAX_UNROLLED_INTERLEAVED {
            let table = (layout.first_pass()?, rows, odd_table::<T>(rows));
            passes.push(pass!(@one odd_first_pass::<T, W>, (warp, &table)));
        } else if radices.len() == 1 {
            passes.push(pass!(
                only_pass(),
                rows,
                [
                    2 * 1,
                    3 * 1,
                    4 * 1,
                    5 * 1,
                    6 * 1,
                    7 * 1,
                    8 * 1,
                    9 * 1,
                    5 * 2,
                    11 * 1,
                    4 * 3,
                    13 * 1,
                    7 * 2,
                    5 * 3
                ]
            ));
        } else if const { Interleaved::<T, W>::COUNT > 1 } && radices[1..] == [layout.count] {
            let (table, buffer) = layout.later_pass::<T>(1)?;
            passes.push(pass!(
                both_passes(table),
                rows,
                [4 * 1, 5 * 1, 6 * 1, 7 * 1, 8 * 1, 9 * 1, 5 * 2, 11 * 1, 4 * 3, 13 * 1]
            ));
            return Ok(Self { passes, _twiddles: vec![buffer] });
        } else {
            let table = layout.first_pass()?;
            passes.push(pass!(
                first_pass(table),
                rows,
                [4 * 1, 5 * 1, 6 * 1, 7 * 1, 8 * 1, 9 * 1, 5 * 2, 11 * 1, 4 * 3, 13 * 1]
            ));
        }
        for (number, &radix) in radices.iter().enumerate().skip(1) {
            let (table, buffer) = layout.later_pass::<T>(number)?;
            twiddles.push(buffer);
            passes.push(pass!(
                later_pass(table),
                radix,
                [2 * 1, 3 * 1, 4 * 1, 5 * 1, 6 * 1, 7 * 1, 8 * 1, 9 * 1, 5 * 2, 11 * 1, 13 * 1]
            ));
        }
        Ok(Self { passes, _twiddles: twiddles })
    }
}

/// Makes the transform for the active level.
struct Planner<'a, T> {
    radices: &'a [usize],
    transform: OnceLock<Result<InterleavedTransform<T>>>,
}

impl<T: Float> Kernel for Planner<'_, T> {
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        if const { W::HAS_FIXED_SIZE_KERNELS } {
            self.transform
                .get_or_init(|| InterleavedTransform::with_kernels(warp.narrow(), self.radices));
        }
    }
}

/// The work area: the transforms of the columns, in digit-reversed order, each in whole registers.
struct WorkLayout<'a> {
    radices: &'a [usize],
    /// The points in a register.
    count: usize,
}

impl WorkLayout<'_> {
    /// The registers of a column.
    fn registers(&self) -> usize {
        self.radices[0].div_ceil(self.count)
    }

    /// The first point of a register, in the transform that starts the work area.
    fn point(&self, register: usize) -> usize {
        let (rows, column, within) =
            (self.radices[0], register / self.registers(), register % self.registers());
        column * rows + (within * self.count).min(rows - self.count)
    }

    fn first_pass(&self) -> Result<FirstPass> {
        let mut order = digit_reversed(vec![0], &self.radices[1..])?;
        let (columns, column_reals) = (order.len(), 2 * self.count * self.registers());
        assert!((columns + 1) * column_reals <= 4 * MAX_INTERLEAVED_LEN && self.count <= 4);
        // Lanes beyond the last column go to a spare one.
        order.resize(columns.next_multiple_of(self.count), columns as u32);
        let positions = order.iter().map(|&place| (place as usize * column_reals) as u16).collect();
        Ok(FirstPass { columns, positions })
    }

    /// Pass `number`, and the twiddles that it points to.
    fn later_pass<T: Float>(&self, number: usize) -> Result<(LaterPass<T>, Buffer)> {
        let (&Self { radices, count }, radix) = (self, self.radices[number]);
        let (span, groups): (usize, usize) =
            (radices[..number].iter().product(), radices[number + 1..].iter().product());
        let (registers, lanes) = (span / radices[0] * self.registers(), 2 * count);
        let roots = Roots::new(span * radix)?;
        let twiddles = expanded::<T>(registers * (radix - 1), count, |index, point| {
            roots.at((self.point(index / (radix - 1)) + point) * (index % (radix - 1) + 1))
        })?;
        let is_last = groups == 1;
        let butterflies = (0..groups * registers).map(|index| {
            let (group, register) = (index / registers, index % registers);
            let from = lanes * (group * radix * registers + register);
            let to = if is_last { 2 * self.point(register) } else { from };
            let twiddles = 2 * lanes * (radix - 1) * register;
            Offsets { from: from as u16, to: to as u16, twiddles: twiddles as u16 }
        });
        let pass = LaterPass {
            butterflies: butterflies.collect(),
            steps: [lanes * registers, if is_last { 2 * span } else { lanes * registers }],
            twiddles: Global::new(twiddles.start().cast()),
            is_last,
        };
        Ok((pass, twiddles))
    }
}
