//! Shapes and strides, and the arithmetic that makes one view from another.

use std::fmt;

use ndarray::SliceInfoElem;

use crate::{Lengths, Result, ensure, error, with_lengths};

/// The most axes that an array or a view can have.
pub const MAX_RANK: usize = 8;

/// A shape, and strides in elements. The product of the non-zero lengths fits an `isize`.
#[derive(Clone, Copy)]
pub struct Layout {
    rank: usize,
    shape: [usize; MAX_RANK],
    strides: [isize; MAX_RANK],
}

impl Layout {
    pub(crate) const SCALAR: Self = Self { rank: 0, shape: [1; MAX_RANK], strides: [0; MAX_RANK] };

    /// `shape` in row-major order, without gaps. Errors name `routine`.
    pub fn contiguous(routine: &str, shape: impl Lengths) -> Result<Self> {
        with_lengths(shape, |shape| Self::row_major(routine, shape))
    }

    fn row_major(routine: &str, shape: &[usize]) -> Result<Self> {
        check_shape(routine, shape)?;
        let mut layout = Self::strided(shape, &[0; MAX_RANK][..shape.len()]);
        let mut stride = 1;
        for axis in (0..layout.rank).rev() {
            layout.strides[axis] = stride;
            stride *= shape[axis].max(1) as isize;
        }
        Ok(layout)
    }

    /// The layout of memory that exists, with at most [`MAX_RANK`] axes.
    #[inline]
    pub(crate) fn strided(shape: &[usize], strides: &[isize]) -> Self {
        let mut layout = Self::SCALAR;
        for (&len, &stride) in shape.iter().zip(strides) {
            layout.push(len, stride);
        }
        layout
    }

    #[inline]
    fn push(&mut self, len: usize, stride: isize) {
        (self.shape[self.rank], self.strides[self.rank]) = (len, stride);
        self.rank += 1;
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        // The rank is never larger, but saying so spares every caller a bounds check.
        self.rank.min(MAX_RANK)
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank()]
    }

    /// True if the shape is `shape`. It avoids `memcmp`, whose call costs more than these few lengths.
    #[inline(always)]
    pub fn has_shape(&self, shape: &[usize]) -> bool {
        self.rank == shape.len() && self.shape.iter().zip(shape).all(|(own, other)| own == other)
    }

    /// The distance between neighbours along each axis, in elements.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.rank()]
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.shape().iter().product()
    }

    /// True if the elements follow each other in row-major order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        self.shape().iter().zip(self.strides()).rev().all(|(&len, &stride)| {
            let fits = len == 1 || stride == expected;
            expected *= len as isize;
            fits
        })
    }

    /// The layout of a slice, and the offset of its first element.
    pub(crate) fn slice(&self, at: &[SliceInfoElem]) -> Result<(Self, isize)> {
        let indexed = at.iter().filter(|entry| !entry.is_new_axis()).count();
        ensure!(
            indexed == self.rank,
            Shape,
            "slice: `at` indexes {indexed} axes; expected {}, for shape {:?}",
            self.rank,
            self.shape()
        );
        check_rank("slice", at.iter().filter(|entry| !entry.is_index()).count())?;

        let (mut sliced, mut offset, mut axis) = (Self::SCALAR, 0isize, 0);
        for &entry in at {
            if entry.is_new_axis() {
                sliced.push(1, 0);
                continue;
            }
            let (len, stride) = (self.shape[axis] as isize, self.strides[axis]);
            // Only an empty view can wrap, and nothing is read through one.
            let mut advance =
                |index: isize| offset = offset.wrapping_add(stride.wrapping_mul(index));
            let resolve = |index: isize, last: isize| {
                let from_start = if index < 0 { index + len } else { index };
                let outside = || {
                    error!(Shape, "slice: `at` has {entry} for axis {axis}, whose length is {len}")
                };
                (0..=last).contains(&from_start).then_some(from_start).ok_or_else(outside)
            };
            if let SliceInfoElem::Slice { start, end, step } = entry {
                ensure!(
                    step != 0,
                    InvalidArgument,
                    "slice: `at` has step 0 for axis {axis}; expected any other"
                );
                let (start, end) = (resolve(start, len)?, resolve(end.unwrap_or(len), len)?);
                let count = ((end - start).max(0) as usize).div_ceil(step.unsigned_abs());
                if count > 0 {
                    advance(if step > 0 { start } else { end - 1 });
                }
                sliced.push(count, if count > 1 { stride.wrapping_mul(step) } else { stride });
            } else if let SliceInfoElem::Index(index) = entry {
                advance(resolve(index, len - 1)?);
            }
            axis += 1;
        }
        Ok((sliced, offset))
    }

    /// The first or the `second` side of `index` along `axis`, and the offset of its origin.
    pub(crate) fn side_of(
        mut self,
        axis: usize,
        index: usize,
        second: bool,
    ) -> Result<(Self, isize)> {
        let len = self.axis_len("split_at", axis)?;
        ensure!(index <= len, Shape, "split_at: `index` is {index}; expected at most {len}");
        let (start, end) = if second { (index, len) } else { (0, index) };
        self.shape[axis] = end - start;
        Ok((self, self.strides[axis].wrapping_mul(start as isize)))
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    #[inline]
    pub(crate) fn matrix_transpose(mut self) -> Self {
        if let Some(rows) = self.rank.checked_sub(2) {
            self.shape.swap(rows, rows + 1);
            self.strides.swap(rows, rows + 1);
        }
        self
    }

    /// The layout without `axis`, and the offset of its origin at `index` of that axis.
    pub(crate) fn at_index(
        &self,
        routine: &str,
        axis: isize,
        index: usize,
    ) -> Result<(Self, isize)> {
        let axis = resolve_axes(routine, "axis", &[axis], self.shape())?[0];
        let (len, mut rest) = (self.shape[axis], Self::SCALAR);
        ensure!(
            index < len,
            Shape,
            "{routine}: `index` is {index}; expected one below {len}, the length of axis {axis}"
        );
        (0..self.rank)
            .filter(|&other| other != axis)
            .for_each(|other| rest.push(self.shape[other], self.strides[other]));
        Ok((rest, self.strides[axis].wrapping_mul(index as isize)))
    }

    /// The main diagonal of the last two axes, which it replaces.
    pub(crate) fn diagonal(&self) -> Result<Self> {
        ensure!(
            self.rank >= 2,
            Shape,
            "diagonal: the shape is {:?}; expected at least two axes",
            self.shape()
        );
        let (rows, mut diagonal) = (self.rank - 2, Self::SCALAR);
        (0..rows).for_each(|axis| diagonal.push(self.shape[axis], self.strides[axis]));
        diagonal.push(
            self.shape[rows].min(self.shape[rows + 1]),
            self.strides[rows].wrapping_add(self.strides[rows + 1]),
        );
        Ok(diagonal)
    }

    /// This layout with its strides counted in halves of an element, as the parts of complex numbers need.
    pub(crate) fn in_halves(mut self) -> Self {
        self.strides.iter_mut().for_each(|stride| *stride = stride.wrapping_mul(2));
        self
    }

    pub(crate) fn permute(&self, axes: &[usize]) -> Result<Self> {
        let is_permutation =
            axes.len() == self.rank && (0..self.rank).all(|axis| axes.contains(&axis));
        ensure!(
            is_permutation,
            InvalidArgument,
            "permute: `axes` is {axes:?}; expected each of 0..{} once",
            self.rank
        );
        let mut permuted = Self::SCALAR;
        for &axis in axes {
            permuted.push(self.shape[axis], self.strides[axis]);
        }
        Ok(permuted)
    }

    /// Lays out this layout's elements, in row-major order, under a new shape.
    pub(crate) fn reshape(&self, routine: &str, shape: &[usize]) -> Result<Self> {
        let mut reshaped = Self::row_major(routine, shape)?;
        ensure!(
            reshaped.count() == self.count(),
            Shape,
            "{routine}: `shape` is {shape:?}; expected {} elements, as in {:?}",
            self.count(),
            self.shape()
        );
        if self.count() == 0 {
            return Ok(reshaped);
        }
        // Cuts each new axis from the front of an evenly spaced run of old axes.
        let mut old = self.shape().iter().zip(self.strides()).rev().filter(|&(&len, _)| len > 1);
        let (mut run, mut stride) = (1, 1isize);
        for axis in (0..reshaped.rank).rev() {
            while run % shape[axis] != 0 {
                match old.next() {
                    Some((&len, &next)) if run == 1 => (run, stride) = (len, next),
                    Some((&len, &next)) if stride.checked_mul(run as isize) == Some(next) => {
                        run *= len
                    }
                    _ => {
                        return Err(error!(
                            Shape,
                            "{routine}: a view with {self:?} cannot take shape {shape:?} without \
                             a copy"
                        ));
                    }
                }
            }
            reshaped.strides[axis] = stride;
            (run, stride) = (run / shape[axis], stride.wrapping_mul(shape[axis] as isize));
        }
        Ok(reshaped)
    }

    /// Repeats the elements to fill `shape`, by NumPy's rules. Errors name `routine` and
    /// `argument`.
    pub fn broadcast(&self, routine: &str, argument: &str, shape: &[usize]) -> Result<Self> {
        check_shape(routine, shape)?;
        ensure!(
            broadcasts_to(self.shape(), shape),
            Shape,
            "{routine}: `{argument}` has shape {:?}; expected one that broadcasts to {shape:?}",
            self.shape()
        );
        let mut broadcast = Self::SCALAR;
        for (axis, &len) in shape.iter().enumerate() {
            let own =
                (axis + self.rank).checked_sub(shape.len()).filter(|&own| self.shape[own] == len);
            broadcast.push(len, own.map_or(0, |own| self.strides[own]));
        }
        Ok(broadcast)
    }

    /// Undoes broadcasting: each repeated axis gets length 1.
    pub(crate) fn without_repeats(mut self) -> Self {
        for axis in (0..self.rank).filter(|&axis| self.strides[axis] == 0) {
            self.shape[axis] = self.shape[axis].min(1);
        }
        self
    }

    pub(crate) fn windows(&self, axis: usize, len: usize, hop: usize) -> Result<Self> {
        let available = self.axis_len("windows", axis)?;
        ensure!(
            len > 0 && hop > 0,
            InvalidArgument,
            "windows: `len` is {len} and `hop` is {hop}; expected at least 1 for both"
        );
        check_rank("windows", self.rank + 1)?;
        let mut windows = *self;
        windows.shape[axis] = available.checked_sub(len).map_or(0, |slack| slack / hop + 1);
        if windows.shape[axis] > 1 {
            windows.strides[axis] = self.strides[axis].wrapping_mul(hop as isize);
        }
        windows.push(len, self.strides[axis]);
        check_shape("windows", windows.shape())?;
        Ok(windows)
    }

    fn axis_len(&self, routine: &str, axis: usize) -> Result<usize> {
        ensure!(
            axis < self.rank,
            InvalidArgument,
            "{routine}: `axis` is {axis}; expected one below {}, for shape {:?}",
            self.rank,
            self.shape()
        );
        Ok(self.shape[axis])
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "shape {:?} and strides {:?}", self.shape(), self.strides())
    }
}

pub(crate) fn check_rank(routine: &str, rank: usize) -> Result<()> {
    ensure!(
        rank <= MAX_RANK,
        Shape,
        "{routine}: the shape has {rank} axes; expected at most {MAX_RANK}"
    );
    Ok(())
}

fn check_shape(routine: &str, shape: &[usize]) -> Result<()> {
    check_rank(routine, shape.len())?;
    let count =
        shape.iter().try_fold(1isize, |count, &len| count.checked_mul(len.max(1).try_into().ok()?));
    ensure!(
        count.is_some(),
        TooLarge,
        "{routine}: shape {shape:?} has more elements than can be addressed"
    );
    Ok(())
}

/// True if NumPy's rules let `shape` be broadcast to `target`.
#[inline]
pub fn broadcasts_to(shape: &[usize], target: &[usize]) -> bool {
    let mut lengths = shape.iter().rev().zip(target.iter().rev());
    shape.len() <= target.len() && lengths.all(|(&own, &new)| own == new || own == 1)
}

/// The shape that `shapes` broadcast to by NumPy's rules.
///
/// Where two lengths disagree the earlier one is kept, so that the caller can name the first shape
/// that fails [`broadcasts_to`].
pub fn common_shape<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Vec<usize> {
    let mut reversed = Vec::new();
    for shape in shapes {
        reversed.resize(reversed.len().max(shape.len()), 1);
        for (common, &len) in reversed.iter_mut().zip(shape.iter().rev()) {
            *common = if *common == 1 { len } else { *common };
        }
    }
    reversed.reverse();
    reversed
}

/// Counts negative axes from the end, and refuses repeated and absent ones.
pub fn resolve_axes(
    routine: &str,
    argument: &str,
    axes: &[isize],
    shape: &[usize],
) -> Result<Vec<usize>> {
    let mut resolved = Vec::new();
    for &given in axes {
        let axis =
            if given < 0 { shape.len().checked_add_signed(given) } else { Some(given as usize) };
        let axis = axis.filter(|&axis| axis < shape.len()).ok_or_else(|| {
            error!(
                InvalidArgument,
                "{routine}: `{argument}` has {given}; expected an axis of shape {shape:?}"
            )
        })?;
        ensure!(
            !resolved.contains(&axis),
            InvalidArgument,
            "{routine}: `{argument}` is {axes:?}; expected axis {axis} only once"
        );
        resolved.push(axis);
    }
    Ok(resolved)
}
