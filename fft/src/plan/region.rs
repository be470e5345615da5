//! The arrays of a call, and their division into slabs that the steps work on in turn.

use warpmath_runtime::{ElementType, Loop, LoopNest, MAX_RANK, RawView};
use warpmath_simt::Global;

use super::Role;

/// A slab keeps at least this many adjacent lines together, so that it uses whole cache lines.
const MIN_NEIGHBOURS: usize = 16;

/// The address and strides of an array on some device. Planning only does arithmetic on it; a
/// backend's `unsafe fn run` is what reads and writes through it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    pub origin: Global<u8>,
    pub element: ElementType,
    pub strides: &'a [isize],
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn of(view: &'a RawView) -> Self {
        Self { origin: view.origin(), element: view.element(), strides: view.layout().strides() }
    }

    /// The address `elements` on from the origin.
    #[inline(always)]
    pub fn at(&self, elements: isize) -> Global<u8> {
        Global::new(self.origin.offset(elements.wrapping_mul(self.element.size() as isize)))
    }
}

/// Corresponding parts of all the arrays of a call. Where a signal and its spectrum differ in
/// length, the shape is the spectrum's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    pub shape: &'a [usize],
    /// The arrays, indexed by [`Role`]. One that the program does not use repeats another.
    pub operands: [Operand<'a>; 4],
}

impl<'a> Region<'a> {
    #[inline(always)]
    pub fn operand(&self, role: Role) -> &Operand<'a> {
        &self.operands[role as usize]
    }

    /// The loop along `axis` over the arrays of these `roles`.
    #[inline(always)]
    pub fn along<const N: usize>(&self, axis: usize, roles: [Role; N]) -> Loop<N> {
        Loop { len: self.shape[axis], strides: roles.map(|at| self.operand(at).strides[axis]) }
    }

    /// The loops over all axes but those whose bit is set in `skipped`.
    #[inline(always)]
    pub fn batch<const N: usize>(&self, skipped: u8, roles: [Role; N]) -> LoopNest<N> {
        LoopNest::in_memory_order(self.shape.len(), |axis| {
            if skipped >> axis & 1 == 1 { Loop::ONCE } else { self.along(axis, roles) }
        })
    }

    /// The loops over the axes that are not `skipped`, in the axes' order whatever their strides.
    pub fn batch_by_axes<const N: usize>(&self, skipped: u8, roles: [Role; N]) -> LoopNest<N> {
        LoopNest::new(self.shape.len(), |axis| {
            if skipped >> axis & 1 == 1 { Loop::ONCE } else { self.along(axis, roles) }
        })
    }

    /// The axes, from the outermost in the output's memory to the innermost.
    pub fn axes_by_stride(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let (rank, strides) = (self.shape.len(), self.operand(Role::Output).strides);
        let mut axes: [usize; MAX_RANK] = std::array::from_fn(|axis| axis);
        axes[..rank].sort_by_key(|&axis| !strides[axis].unsigned_abs());
        axes.into_iter().take(rank)
    }
}

/// A region cut into equal parts, except that the last along each axis may be smaller.
pub(crate) struct Slabs<'a> {
    region: Region<'a>,
    lens: [usize; MAX_RANK],
    /// The strides of a workspace that holds one slab.
    work_strides: [isize; MAX_RANK],
}

impl<'a> Slabs<'a> {
    /// Cuts slabs of about `points`, as far as that is possible without cutting the axes whose bit
    /// is set in `whole`.
    pub fn new(region: &Region<'a>, whole: u8, points: usize) -> Self {
        let mut lens = [1; MAX_RANK];
        lens[..region.shape.len()].copy_from_slice(region.shape);
        // Most calls are one slab, and the divisions below would be much of their time.
        let is_cut =
            |axis: &usize| whole >> axis & 1 == 0 && points < region.shape.iter().product();
        for axis in region.axes_by_stride().filter(is_cut) {
            let (len, layer) = (lens[axis], lens.iter().product::<usize>() / lens[axis]);
            let stride = region.operand(Role::Output).strides[axis].unsigned_abs();
            let most = (points / layer).max(MIN_NEIGHBOURS.div_ceil(stride.max(1)));
            // Round up to whole groups of SIMD lanes, if the slab is wide enough for that to matter
            // little.
            let unit = if most >= MIN_NEIGHBOURS { MIN_NEIGHBOURS } else { 1 };
            lens[axis] = len.div_ceil(len.div_ceil(most)).next_multiple_of(unit).min(len);
        }
        let (mut work_strides, mut stride) = ([0; MAX_RANK], 1);
        for axis in region.axes_by_stride().rev() {
            work_strides[axis] = stride;
            stride *= lens[axis] as isize;
        }
        Self { region: *region, lens, work_strides }
    }

    pub fn count(&self) -> usize {
        self.region.shape.iter().zip(self.lens).map(|(whole, len)| whole.div_ceil(len)).product()
    }

    /// The points of the largest slab.
    pub fn points(&self) -> usize {
        self.lens.iter().product()
    }

    /// The numbers of the slabs that are first or last along each axis. Between them they have
    /// every shape that a slab has.
    pub fn corners(&self) -> Vec<usize> {
        let counts =
            self.region.shape.iter().zip(self.lens).map(|(whole, len)| whole.div_ceil(len));
        counts.filter(|&count| count > 1).fold(vec![0], |corners, count| {
            corners.iter().flat_map(|corner| [corner * count, corner * count + count - 1]).collect()
        })
    }

    /// Visits the slabs with the given numbers. If `work` is given, it must have room for one slab,
    /// and becomes the workspace of each.
    pub fn each<E>(
        &self,
        slabs: impl IntoIterator<Item = usize>,
        work: Option<Global<u8>>,
        mut visit: impl FnMut(&Region) -> Result<(), E>,
    ) -> Result<(), E> {
        let (whole, rank) = (self.region.shape, self.region.shape.len());
        slabs.into_iter().try_for_each(|mut index| {
            let (mut shape, mut operands) = (self.lens, self.region.operands);
            for axis in (0..rank).rev().filter(|&axis| self.lens[axis] < whole[axis]) {
                let count = whole[axis].div_ceil(self.lens[axis]);
                let start = index % count * self.lens[axis];
                (index, shape[axis]) = (index / count, shape[axis].min(whole[axis] - start));
                for operand in &mut operands {
                    operand.origin = operand.at(start as isize * operand.strides[axis]);
                }
            }
            if let Some(origin) = work {
                let operand = &mut operands[Role::Work as usize];
                (operand.origin, operand.strides) = (origin, &self.work_strides[..rank]);
            }
            visit(&Region { shape: &shape[..rank], operands })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slabs_cut_the_outermost_free_axes_and_cover_the_region() {
        let origin = Global::new(std::ptr::null_mut());
        let operand = Operand { origin, element: ElementType::U8, strides: &[700, 100, 1] };
        let region = Region { shape: &[3, 7, 100], operands: [operand; 4] };
        let (slabs, mut seen) = (Slabs::new(&region, 0b100, 450), Vec::new());
        let visit = |slab: &Region| {
            seen.push((slab.operand(Role::Input).origin.add(0).addr(), slab.shape[1]));
            Ok::<_, ()>(())
        };
        slabs.each(0..slabs.count(), None, visit).unwrap();
        assert_eq!(seen, [(0, 4), (400, 3), (700, 4), (1100, 3), (1400, 4), (1800, 3)]);
        assert_eq!(slabs.corners(), [0, 1, 4, 5]);
        assert_eq!(Slabs::new(&region, 0b011, 1).points(), 3 * 7 * MIN_NEIGHBOURS);
    }
}
