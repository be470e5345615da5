//! Converts to and from dense matrices.

use warpmath_device::ndarray::Array2;
use warpmath_device::{AsView, Result, Scalar, View};
use warpmath_runtime::{ErrorExt, error};

use super::pattern::check_shape;
use super::{Csr, Pattern, shrink, zeros};
use crate::common::precompiled::precompiled;

impl<T: Scalar> Csr<T> {
    /// Copies any view with two axes, on any device. Zeros of either sign are left out.
    pub fn from_dense(dense: &(impl AsView<Elem = T> + ?Sized)) -> Result<Self> {
        precompiled!(T => from_dense::<T>, fn(View<T>) -> Result<Csr<T>>)(dense.as_view())
    }

    /// A row-major copy, with zeros where nothing is stored.
    pub fn to_dense(&self) -> Result<Array2<T>> {
        precompiled!(T => to_dense::<T>, fn(&Csr<T>) -> Result<Array2<T>>)(self)
    }
}

fn from_dense<T: Scalar>(dense: View<T>) -> Result<Csr<T>> {
    const ROUTINE: &str = "from_dense";
    let shape @ [rows, width] = dense.shape().try_into().map_err(|_| {
        error!(Shape, "{ROUTINE}: `dense` has the shape {:?}; expected two axes", dense.shape())
    })?;
    check_shape(ROUTINE, "the shape of `dense`", shape)?;
    let mut values = dense.to_vec().map_err(|cause| cause.context(format_args!("{ROUTINE}: ")))?;
    let entries = values.iter().filter(|value| !value.is_zero()).count();
    let (mut starts, mut columns) = (zeros(ROUTINE, rows + 1)?, zeros(ROUTINE, entries)?);
    let mut entry = 0;
    for (row, end) in starts[1..].iter_mut().enumerate() {
        for column in 0..width {
            let value = values[row * width + column];
            if !value.is_zero() {
                (columns[entry], values[entry]) = (column as u32, value);
                entry += 1;
            }
        }
        *end = entry;
    }
    values.truncate(entries);
    shrink(&mut values);
    Ok(Csr::from_pattern(Pattern { shape, starts, columns }, values))
}

fn to_dense<T: Scalar>(csr: &Csr<T>) -> Result<Array2<T>> {
    let [rows, columns] = csr.shape();
    let mut dense = zeros("to_dense", rows.saturating_mul(columns))?;
    csr.triplets().for_each(|(row, column, value)| dense[row * columns + column] = value);
    Ok(Array2::from_shape_vec((rows, columns), dense).expect("there is a value for each place"))
}
