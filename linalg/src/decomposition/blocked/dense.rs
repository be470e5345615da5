//! Column-major matrices in pooled scratch, and the threads that work on them.

use std::marker::PhantomData;
use std::sync::OnceLock;

use warpmath_device::ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};
use warpmath_device::{AnyDevice, Result, Scalar};
use warpmath_simt::{Global, Grid, MAX_LANES, Shared, ThreadPool};

/// One CPU, as the BLAS takes it and as our own kernels do.
#[derive(Clone, Copy)]
pub(in crate::decomposition) struct Threads<'a> {
    pub dev: &'a AnyDevice,
    pub pool: &'a ThreadPool,
}

impl Threads<'_> {
    /// Runs `count` independent items of about `cycles` each.
    pub fn for_each(
        self,
        count: usize,
        cycles: usize,
        work: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        let failure = OnceLock::new();
        self.pool.launch_scalar(Grid::new(count, cycles), &|mut items, _| {
            if let Err(cause) = items.try_for_each(work) {
                failure.get_or_init(|| cause);
            }
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Its columns are aligned, and padded to whole registers.
pub(in crate::decomposition) struct Dense<T> {
    memory: Shared,
    sizes: [usize; 2],
    pitch: usize,
    entry: PhantomData<T>,
}

impl<T: Scalar> Dense<T> {
    /// Its entries and its padding are arbitrary.
    pub fn new(rows: usize, columns: usize) -> Result<Self> {
        // An odd number of registers keeps a row out of one set of the cache.
        let pitch = (rows.div_ceil(MAX_LANES) | 1).saturating_mul(MAX_LANES);
        let bytes = pitch.saturating_mul(columns).saturating_mul(size_of::<T>());
        let memory = Shared::lease(bytes)?;
        Ok(Self { memory, sizes: [rows, columns], pitch, entry: PhantomData })
    }

    /// Its padding is zero too.
    pub fn zeros(rows: usize, columns: usize) -> Result<Self> {
        let mut zeros = Self::new(rows, columns)?;
        zeros.entries_mut().fill(T::zero());
        Ok(zeros)
    }

    /// Converts a square matrix, and makes it the corner of an identity with these sizes.
    pub fn bordered<U: Scalar>(
        &self,
        rows: usize,
        columns: usize,
        convert: impl Fn(T) -> U,
    ) -> Result<Dense<U>> {
        let (mut whole, n) = (Dense::new(rows, columns)?, self.sizes[0]);
        for j in 0..n {
            let (own, below) = whole.column_mut(j).split_at_mut(n);
            own.iter_mut().zip(self.column(j)).for_each(|(to, from)| *to = convert(*from));
            below.fill(U::zero());
        }
        for j in n..columns {
            whole.column_mut(j).fill(U::zero());
            whole.column_mut(j)[j] = U::one();
        }
        Ok(whole)
    }

    pub fn sizes(&self) -> [usize; 2] {
        self.sizes
    }

    /// The entries from one column to the next.
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// Every column with its padding.
    pub fn entries(&self) -> &[T] {
        // SAFETY: the scratch is aligned and initialised, and has room for the columns.
        unsafe {
            std::slice::from_raw_parts(self.memory.start().cast(), self.pitch * self.sizes[1])
        }
    }

    pub fn entries_mut(&mut self) -> &mut [T] {
        &mut self.memory.values()[..self.pitch * self.sizes[1]]
    }

    /// A column with its padding.
    pub fn column(&self, j: usize) -> &[T] {
        &self.entries()[j * self.pitch..][..self.pitch]
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [T] {
        let pitch = self.pitch;
        &mut self.entries_mut()[j * pitch..][..pitch]
    }

    pub fn view(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape(self.sizes.strides([1, self.pitch]), self.entries())
            .expect("the columns fit")
    }

    pub fn view_mut(&mut self) -> ArrayViewMut2<'_, T> {
        ArrayViewMut2::from_shape(self.sizes.strides([1, self.pitch]), self.entries_mut())
            .expect("the columns fit")
    }

    /// Lets several threads write columns.
    pub fn share(&mut self) -> Columns<'_, T> {
        let (pitch, count) = (self.pitch, self.sizes[1]);
        Columns {
            start: Global::new(self.entries_mut().as_mut_ptr()),
            pitch,
            count,
            borrow: PhantomData,
        }
    }
}

#[derive(Clone, Copy)]
pub(in crate::decomposition) struct Columns<'a, T> {
    start: Global<T>,
    pitch: usize,
    count: usize,
    borrow: PhantomData<&'a ()>,
}

impl<'a, T> Columns<'a, T> {
    /// A column with its padding.
    ///
    /// # Safety
    /// Nothing else may use the column while the slice lives.
    #[inline(always)]
    pub unsafe fn get(&self, j: usize) -> &'a mut [T] {
        assert!(j < self.count);
        // SAFETY: the column exists, and the caller vouches that it has no other user.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(j * self.pitch), self.pitch) }
    }
}
