use bytemuck::bytes_of;
use rand::RngExt;
use rand::seq::SliceRandom;
use warpmath_device::ndarray::{ArrayD, IxDyn, SliceInfo, SliceInfoElem, s};
use warpmath_device::{AnyDevice, Array, AsView, AsViewMut, Device, Element, View, ViewMut};

use crate::Random;

/// The ways to store a batch of matrices that kernels tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// The elements have no gaps between them.
    RowMajor,
    /// The elements have no gaps, and the last two axes are exchanged.
    ColumnMajor,
    /// Row-major, with a gap after each row.
    PaddedRows,
    /// Column-major, with a gap after each column.
    PaddedColumns,
    /// A gap follows each element.
    Stepped,
    /// Backwards along every axis.
    Reversed,
    /// Row-major, from the second element of an allocation.
    Offset,
    /// The first axis is moved inside the others.
    BatchInnermost,
}

impl Layout {
    /// Every layout.
    pub const ALL: [Self; 8] = [
        Self::RowMajor,
        Self::ColumnMajor,
        Self::PaddedRows,
        Self::PaddedColumns,
        Self::Stepped,
        Self::Reversed,
        Self::Offset,
        Self::BatchInnermost,
    ];
}

/// Values on a device in some layout, with a filler in the gaps around them.
///
/// ndarray puts them there and takes them back, so it also checks our view arithmetic.
#[derive(Debug)]
pub struct Placed<T> {
    array: Array<T>,
    /// If the array is flat and starts with one filler: the shape of the rest.
    offset_shape: Option<Vec<usize>>,
    slices: Vec<SliceInfoElem>,
    axes: Vec<usize>,
    filler: T,
}

impl<T: Element> Placed<T> {
    /// Places `values` in row-major order, without gaps.
    pub fn dense(dev: &AnyDevice, values: &ArrayD<T>) -> Self {
        let (slices, axes) = (
            vec![(..).into(); values.ndim()],
            (0..values.ndim()).collect(),
        );
        Self {
            array: dev.upload(values).unwrap(),
            offset_shape: None,
            slices,
            axes,
            filler: T::default(),
        }
    }

    /// Places `values` in a random layout: dense, permuted, padded, stepped or reversed.
    pub fn anyhow(dev: &AnyDevice, random: &mut Random, values: &ArrayD<T>, filler: T) -> Self {
        let mut axes: Vec<_> = (0..values.ndim()).collect();
        match random.random_range(0..4) {
            0 => axes.shuffle(random),
            1 if values.ndim() > 1 => axes.swap(values.ndim() - 2, values.ndim() - 1),
            _ => {}
        }
        let roughness = [0.0, 0.3, 0.7][random.random_range(0..3)];
        let (mut shape, mut slices) = (vec![0; axes.len()], vec![(..).into(); axes.len()]);
        for (&axis, &len) in axes.iter().zip(values.shape()) {
            let mut pick = |choices: [isize; 3]| {
                if random.random_bool(roughness) {
                    choices[random.random_range(0..3)]
                } else {
                    choices[0]
                }
            };
            let (start, step, after) = (pick([0, 1, 3]), pick([1, 2, -1]), pick([0, 1, 2]));
            let end = start + len as isize * step.abs();
            (shape[axis], slices[axis]) = (
                (end + after) as usize,
                SliceInfoElem::Slice {
                    start,
                    end: Some(end),
                    step,
                },
            );
        }
        Self::within(dev, values, shape, slices, axes, filler)
    }

    /// Places `values` in the given layout, as far as `values` has the axes for it.
    pub fn laid_out(dev: &AnyDevice, layout: Layout, values: &ArrayD<T>, filler: T) -> Self {
        let Some(last) = values
            .ndim()
            .checked_sub(1)
            .filter(|_| layout != Layout::RowMajor)
        else {
            return Self::dense(dev, values);
        };
        let mut axes: Vec<_> = (0..=last).collect();
        match layout {
            Layout::ColumnMajor | Layout::PaddedColumns => axes.swap(last.saturating_sub(1), last),
            Layout::BatchInnermost => axes.rotate_right(1),
            _ => {}
        }
        let (mut shape, mut slices) = (vec![0; axes.len()], vec![(..).into(); axes.len()]);
        for (&axis, &len) in axes.iter().zip(values.shape()) {
            shape[axis] = len;
        }
        let every = |step| SliceInfoElem::Slice {
            start: 0,
            end: None,
            step,
        };
        match layout {
            Layout::PaddedRows | Layout::PaddedColumns => {
                slices[last] = (..shape[last]).into();
                shape[last] += 3;
            }
            Layout::Stepped => (shape[last], slices[last]) = (2 * shape[last], every(2)),
            Layout::Reversed => slices.fill(every(-1)),
            Layout::Offset => {
                let flat = Vec::from_iter([filler].into_iter().chain(values.iter().copied()));
                let array = dev.upload(&flat).unwrap();
                return Self {
                    array,
                    offset_shape: Some(shape),
                    slices,
                    axes,
                    filler,
                };
            }
            _ => {}
        }
        Self::within(dev, values, shape, slices, axes, filler)
    }

    /// Puts `values` in the `slices` of an array of `shape`, permuted by `axes`.
    fn within(
        dev: &AnyDevice,
        values: &ArrayD<T>,
        shape: Vec<usize>,
        slices: Vec<SliceInfoElem>,
        axes: Vec<usize>,
        filler: T,
    ) -> Self {
        let mut whole = ArrayD::from_elem(shape, filler);
        whole
            .slice_mut(&slices[..])
            .permuted_axes(&axes[..])
            .assign(values);
        Self {
            array: dev.upload(&whole).unwrap(),
            offset_shape: None,
            slices,
            axes,
            filler,
        }
    }

    /// The values as they are now. Panics if a gap has been written.
    pub fn read(&self) -> ArrayD<T> {
        let mut whole = self.array.to_ndarray().unwrap();
        if let Some(shape) = &self.offset_shape {
            let (first, rest) = whole.as_slice().unwrap().split_first().unwrap();
            assert!(
                bytes_of(first) == bytes_of(&self.filler),
                "a gap was written"
            );
            return ArrayD::from_shape_vec(&shape[..], rest.to_vec()).unwrap();
        }
        let mut inside = whole
            .slice_mut(&self.slices[..])
            .permuted_axes(&self.axes[..]);
        let values = inside.as_standard_layout().into_owned();
        inside.fill(self.filler);
        assert!(
            whole
                .iter()
                .all(|value| bytes_of(value) == bytes_of(&self.filler)),
            "a gap was written"
        );
        values
    }

    fn slicing(&self) -> SliceInfo<Vec<SliceInfoElem>, IxDyn, IxDyn> {
        self.slices.clone().try_into().unwrap()
    }
}

impl<T: Element> AsView for Placed<T> {
    type Elem = T;

    fn as_view(&self) -> View<'_, T> {
        if let Some(shape) = &self.offset_shape {
            return self.array.slice(s![1..]).unwrap().reshape(shape).unwrap();
        }
        self.array
            .slice(self.slicing())
            .unwrap()
            .permute(&self.axes)
            .unwrap()
    }
}

impl<T: Element> AsViewMut for Placed<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        let slicing = self.slicing();
        if let Some(shape) = &self.offset_shape {
            return self
                .array
                .slice_mut(s![1..])
                .unwrap()
                .reshape(shape)
                .unwrap();
        }
        self.array
            .slice_mut(slicing)
            .unwrap()
            .permute(&self.axes)
            .unwrap()
    }
}
