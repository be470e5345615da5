use bytemuck::bytes_of;
use rand::RngExt;
use rand::seq::SliceRandom;
use warpmath_device::ndarray::{ArrayD, IxDyn, SliceInfo, SliceInfoElem};
use warpmath_device::{AnyDevice, Array, AsView, AsViewMut, Device, Element, View, ViewMut};

use crate::Random;

/// Values on a device in some layout, with a filler in the gaps around them.
///
/// ndarray puts them there and takes them back, so it also checks our view arithmetic.
#[derive(Debug)]
pub struct Placed<T> {
    array: Array<T>,
    slices: Vec<SliceInfoElem>,
    axes: Vec<usize>,
    filler: T,
}

impl<T: Element> Placed<T> {
    /// Row-major, without gaps.
    pub fn dense(dev: &AnyDevice, values: &ArrayD<T>) -> Self {
        let (slices, axes) = (
            vec![(..).into(); values.ndim()],
            (0..values.ndim()).collect(),
        );
        Self {
            array: dev.upload(values).unwrap(),
            slices,
            axes,
            filler: T::default(),
        }
    }

    /// Now dense, now permuted, padded, stepped or reversed.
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
        let mut whole = ArrayD::from_elem(shape, filler);
        whole
            .slice_mut(&slices[..])
            .permuted_axes(&axes[..])
            .assign(values);
        Self {
            array: dev.upload(&whole).unwrap(),
            slices,
            axes,
            filler,
        }
    }

    /// The values as they are now. Panics if a gap has been written.
    pub fn read(&self) -> ArrayD<T> {
        let mut whole = self.array.to_ndarray().unwrap();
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
        self.array
            .slice_mut(slicing)
            .unwrap()
            .permute(&self.axes)
            .unwrap()
    }
}
