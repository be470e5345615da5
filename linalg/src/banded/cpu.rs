//! Banded systems on the CPU. A group of tasks copies its bands to scratch, and works on them there.

mod band;
mod conditioning;

use std::marker::PhantomData;

use warpmath_device::Result;
use warpmath_simt::{CACHE_LINE, Float, Lanes, MAX_LANES, ThreadPool, Warp};

use super::systems::{B, BAND, Goal, OPERANDS, PIVOTS, STATUS, Status, Systems, X};
use crate::number::{
    Groups, Number, One, Origins, Precision, Reals, Scratch, for_number, run_groups,
};
use band::Band;
use conditioning::equilibrate;

pub(super) fn run(pool: &ThreadPool, systems: &Systems) -> Result<()> {
    for_number!(systems.element(), S, PARTS => {
        let work = Tasks::<<S as warpmath_device::Scalar>::Real, PARTS> { systems, lane: PhantomData };
        run_groups(pool, systems.batch.count() * systems.tasks, &work)
    })
}

struct Tasks<'a, T, const PARTS: usize> {
    systems: &'a Systems<'a>,
    lane: PhantomData<T>,
}

impl<T: Precision, const PARTS: usize> Groups for Tasks<'_, T, PARTS> {
    type Lane = T;

    fn scratch_bytes(&self, real_bytes: usize) -> usize {
        let reals = self.systems.n.saturating_mul((self.systems.height() + 2) * PARTS + 2);
        reals.saturating_mul(real_bytes).saturating_add(5 * CACHE_LINE)
    }

    fn cycles(&self) -> usize {
        let Systems { n, bands, columns, tasks, .. } = *self.systems;
        n.saturating_mul(
            (8 + self.systems.height()).saturating_mul(2 * (4 + bands[0] + columns / tasks)),
        )
    }

    #[inline(always)]
    fn in_lanes<W: Warp>(&self, first: usize, scratch: Scratch<Lanes<T, W>>) {
        Group::<_, PARTS>::new(self.systems, first, scratch.zero).run(scratch);
    }

    #[inline(always)]
    fn alone<W: Warp>(&self, number: usize, scratch: Scratch<One<T, W>>) -> Result<()> {
        Group::<_, PARTS>::new(self.systems, number, scratch.zero).run(scratch);
        Ok(())
    }
}

/// The tasks of one group, which no other thread has. Its numbers have the type of the systems.
struct Group<'a, R, const PARTS: usize> {
    systems: &'a Systems<'a>,
    origins: Origins<OPERANDS>,
    /// The first right-hand side of each lane's task.
    first_columns: [usize; MAX_LANES],
    zero: R,
}

impl<'a, R: Reals, const PARTS: usize> Group<'a, R, PARTS> {
    #[inline(always)]
    fn new(
        systems @ Systems { batch, tasks, views, .. }: &'a Systems,
        first: usize,
        zero: R,
    ) -> Self {
        let task = |lane: usize| (first + lane).min(batch.count() * tasks - 1);
        let (origins, mut first_columns) =
            (Origins::new::<R>(batch, *views, |lane| task(lane) / tasks), [0; MAX_LANES]);
        (0..R::LANES).for_each(|lane| first_columns[lane] = task(lane) % tasks);
        Self { systems, origins, first_columns, zero }
    }

    #[inline(always)]
    fn address<T>(&self, operand: usize, lane: usize, [i, j]: [usize; 2]) -> *mut T {
        let (Systems { strides, corner, .. }, parts) =
            (self.systems, if operand < PIVOTS { PARTS as isize } else { 1 });
        let offset = i as isize * strides[operand][0] + j as isize * strides[operand][1];
        self.origins.at(operand, lane, (offset + if operand == BAND { *corner } else { 0 }) * parts)
    }

    /// # Safety
    /// The caller's band must have the entry.
    #[inline(always)]
    unsafe fn entry(&self, [i, j]: [usize; 2]) -> Number<R, PARTS> {
        // SAFETY: the caller vouches for the entry.
        let stored = unsafe { Number::gather(self.zero, |lane| self.address(BAND, lane, [i, j])) };
        match self.systems {
            Systems { is_definite: true, .. } if i == j => Number::real(stored.re()),
            Systems { is_conjugate: true, .. } => stored.conjugate(),
            _ => stored,
        }
    }

    #[inline(always)]
    fn run(&self, mut scratch: Scratch<R>) {
        self.zero.codelet(
            #[inline(always)]
            || {
                let (systems @ &Systems { n, goal, is_definite, bands: [lower, upper], .. }, zero) =
                    (self.systems, self.zero);
                let (entries, pivots) = (scratch.vector(n * systems.height()), scratch.vector(n));
                let band = &mut Band {
                    entries,
                    pivots,
                    n,
                    lower,
                    upper: systems.factor_upper(),
                    is_definite,
                    zero,
                };
                let (scales, x) = (scratch.vector(n), scratch.vector(n));
                let mut poison =
                    self.read(band, if goal == Goal::Substitute { band.upper } else { upper });
                if goal == Goal::Substitute {
                    poison = self.read_pivots(band);
                }
                if goal == Goal::Solve {
                    equilibrate(band, upper, scales);
                }
                let (mut statuses, mut has_failed) = ([0; MAX_LANES], zero.below(zero));
                if goal != Goal::Substitute {
                    band.factorize(upper, |step, failed| {
                        let lanes = (0..R::LANES)
                            .filter(|lane| R::votes(failed & !has_failed) >> lane & 1 == 1);
                        lanes.for_each(|lane| statuses[lane] = step as u32 + 1);
                        has_failed = has_failed | failed;
                    });
                }
                if goal == Goal::Factorize {
                    return self.write_factors(band, statuses);
                }
                // Without exchanges, `U` has only the diagonals of the matrix.
                let has_exchanged = !is_definite
                    && band.pivots.iter().any(|distance| R::any(distance.is_nonzero()));
                let above = if has_exchanged { band.upper } else { upper };
                let scales = (goal == Goal::Solve).then_some(&*scales);
                if let Some(scales) = scales {
                    let is_singular = self.probe(band, above, scales, [x, scratch.vector(n)]);
                    let failure = if is_definite { Status::NotDefinite } else { Status::Singular };
                    let [failed, singular] =
                        [has_failed, is_singular].map(|mask| R::votes(mask & poison.equals(zero)));
                    self.write_statuses(|lane| match [failed >> lane & 1, singular >> lane & 1] {
                        [1, _] => failure as u32,
                        [_, 1] => Status::Singular as u32,
                        _ => Status::Solved as u32,
                    });
                }
                self.solve_columns(band, above, scales, poison, x);
            },
        );
    }

    /// Reads so many diagonals `above` the main one, and those below. Returns zero, or NaN where an entry is
    /// not finite.
    #[inline(always)]
    fn read(&self, band: &mut Band<R, PARTS>, above: usize) -> R {
        let mut poison = self.zero;
        for j in 0..band.n {
            let (rows, mut own) = (band.rows(j, above), self.zero);
            for i in band.rows(j, band.upper).start..rows.start {
                band[[i, j]] = Number::real(self.zero);
            }
            for i in rows {
                // SAFETY: the entry is within the matrix and its diagonals.
                band[[i, j]] = unsafe { self.entry([i, j]) };
                own = own + band[[i, j]].poison();
            }
            poison = poison + own;
        }
        poison
    }

    /// Returns zero, or NaN where a pivot is out of range.
    #[inline(always)]
    fn read_pivots(&self, band: &mut Band<R, PARTS>) -> R {
        let mut poison = self.zero;
        for j in (0..band.n).filter(|_| !self.systems.is_definite) {
            let rows = band.rows(j, 0);
            band.pivots[j] = Number::real(self.zero.of_lanes(|lane| {
                // SAFETY: LU has a pivot for each column.
                let row = unsafe { *self.address::<u32>(PIVOTS, lane, [j, 0]) } as usize;
                Float::nearest(if rows.contains(&row) { (row - j) as f64 } else { f64::NAN })
            }));
            poison = poison + band.pivots[j].poison();
        }
        poison
    }

    #[inline(always)]
    fn write_factors(&self, band: &Band<R, PARTS>, statuses: [u32; MAX_LANES]) {
        for j in 0..band.n {
            // SAFETY: the goal has room for the factors, and for LU its pivots.
            unsafe {
                for i in band.rows(j, band.upper) {
                    let entry = if self.systems.is_conjugate {
                        band[[i, j]].conjugate()
                    } else {
                        band[[i, j]]
                    };
                    entry.scatter(|lane| self.address(BAND, lane, [i, j]));
                }
                for lane in (0..R::LANES).filter(|_| !band.is_definite) {
                    *self.address(PIVOTS, lane, [j, 0]) =
                        j as u32 + band.pivots[j].re().lane(lane).into() as u32;
                }
            }
        }
        self.write_statuses(|lane| statuses[lane]);
    }

    #[inline(always)]
    fn write_statuses(&self, status: impl Fn(usize) -> u32) {
        for lane in (0..R::LANES).filter(|&lane| self.first_columns[lane] == 0) {
            // SAFETY: the goal has a status, which only a member's first task writes.
            unsafe { *self.address(STATUS, lane, [0; 2]) = status(lane) };
        }
    }

    /// Solves for each task's right-hand sides, and adds `poison` to the solutions.
    #[inline(always)]
    fn solve_columns(
        &self,
        band: &Band<R, PARTS>,
        above: usize,
        scales: Option<&[Number<R, 1>]>,
        poison: R,
        x: &mut [Number<R, PARTS>],
    ) {
        let Systems { columns, tasks, .. } = *self.systems;
        // A lane that has run out of columns takes its last one again, and writes it to nowhere.
        let mut nowhere = [<R::Lane as Float>::ZERO; 2];
        let nowhere = nowhere.as_mut_ptr();
        for round in (0..columns).step_by(tasks) {
            let column = |lane: usize| round + self.first_columns[lane];
            let read =
                |lane| if column(lane) < columns { column(lane) } else { column(lane) - tasks };
            for (i, entry) in x.iter_mut().enumerate() {
                // SAFETY: the column is one of the task's own.
                *entry = unsafe {
                    Number::gather(self.zero, |lane| self.address(B, lane, [i, read(lane)]))
                };
                if let Some(scales) = scales {
                    *entry = entry.scaled(scales[i].re());
                }
            }
            band.solve(above, x);
            for (i, entry) in x.iter_mut().enumerate() {
                if let Some(scales) = scales.filter(|_| band.is_definite) {
                    *entry = entry.scaled(scales[i].re());
                }
                let address = |lane| {
                    if column(lane) < columns {
                        self.address(X, lane, [i, column(lane)])
                    } else {
                        nowhere
                    }
                };
                // SAFETY: the column is one of the task's own.
                unsafe { (*entry + Number::new(poison, poison)).scatter(address) };
            }
        }
    }
}
