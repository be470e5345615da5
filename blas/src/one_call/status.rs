//! Brings the status of each matrix to the host, and makes an error of a singular one.

use warpmath_device::{Error, Result};
use warpmath_runtime::{
    Backend, ElementType, ErrorExt, MAX_RANK, Purpose, RawArray, RawViewMut, error, host_vec,
};

use crate::engine::{ANY, Input, Reduction, batch_of};
use crate::plan::cuda::tuning::SUMMED_STATUSES;
use crate::reductions::reduce_to_value;

/// A status for each matrix of `a`, each followed by any exponents of its columns.
pub(super) struct Statuses<'a> {
    batch: &'a [usize],
    /// The number of words for each matrix: its status, then its exponents.
    width: usize,
    /// The words of all matrices, or none if every word is zero.
    words: Vec<i32>,
}

impl<'a> Statuses<'a> {
    /// Lends `work` a vector for each matrix, with room for a status and `exponents` column
    /// exponents, and downloads the result.
    pub fn of(
        routine: &str,
        backend: Backend,
        a: &'a Input,
        exponents: usize,
        work: impl FnOnce(&RawViewMut) -> Result<()>,
    ) -> Result<Self> {
        let (batch, width) = (batch_of(routine, "a", &a.view, &[ANY, ANY])?, 1 + exponents);
        let mut shape = [width; MAX_RANK];
        shape[..batch.len()].copy_from_slice(batch);
        let shape = &shape[..=batch.len()];
        // Only the first of the matrices that a view repeats gets a status.
        let repeats = a.view.layout().strides()[..batch.len()].contains(&0);
        let purpose = if repeats { Purpose::Zeros } else { Purpose::Workspace };
        let mut array = RawArray::new(routine, backend, ElementType::U32, shape, purpose)?;
        work(&array.view_mut())?;

        let (count, all_zero) = (shape.iter().product(), Self::all_zero());
        if count >= SUMMED_STATUSES && matches!(backend, Backend::Cuda(_)) {
            // As floats, the words add up to zero only if all are zero.
            let view = array.reinterpret(0, ElementType::F32, count);
            let words = &Input { view, is_adjoint: false };
            if reduce_to_value::<f32>(routine, backend, Reduction::Asum, words, None)? == 0.0 {
                return Ok(all_zero);
            }
        }
        let words = &array.reinterpret(0, ElementType::I32, count);
        let words: Vec<i32> = host_vec(routine, &[count], |to| backend.copy(routine, words, to))?;
        let has_any = words.iter().fold(0, |any, word| any | word) != 0;
        Ok(if has_any { Self { batch, width, words } } else { all_zero })
    }

    pub fn all_zero() -> Self {
        Self { batch: &[], width: 1, words: Vec::new() }
    }

    pub fn are_all_zero(&self) -> bool {
        self.words.is_empty()
    }

    pub fn status(&self, matrix: usize) -> u32 {
        if self.are_all_zero() { 0 } else { self.words[matrix * self.width].cast_unsigned() }
    }

    pub fn is_singular(&self, matrix: usize) -> bool {
        self.status(matrix) != 0
    }

    /// The exponents by which a matrix's columns were scaled. Panics if every word is zero.
    pub fn exponents(&self, matrix: usize) -> &[i32] {
        &self.words[matrix * self.width..][1..self.width]
    }

    /// Fails with the first matrix that is singular.
    pub fn refuse_singular(&self, routine: &str) -> Result<()> {
        match (0..self.words.len() / self.width).find(|&matrix| self.is_singular(matrix)) {
            Some(matrix) => Err(self.refusal(
                routine,
                matrix,
                "even with its rows and columns scaled; expected full rank",
            )),
            None => Ok(()),
        }
    }

    /// The error for a matrix whose rank is full only through rows that rounding has swamped.
    pub fn swamping(&self, routine: &str, matrix: usize) -> Error {
        self.refusal(routine, matrix, "since the rounding errors of its heavy rows outweigh the light ones; expected closer weights")
    }

    fn refusal(&self, routine: &str, matrix: usize, reason: &str) -> Error {
        let batch = self.batch;
        let along =
            |axis: usize| matrix / batch[axis + 1..].iter().product::<usize>() % batch[axis];
        let index = Vec::from_iter((0..batch.len()).map(along));
        let which = if batch.is_empty() { String::new() } else { format!("matrix {index:?} of ") };
        error!(Singular, "{routine}: {which}`a` is singular to working precision, {reason}")
            .with_index(&index)
    }
}
