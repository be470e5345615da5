//! Sparse matrices and preconditioners, whatever their type.

use std::any::Any;

use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmath::ndarray::s;
use warpmath::sparse::{
    BlockJacobi, Chebyshev, Csr, DeviceCsr, IncompleteCholesky, IncompleteLu, Jacobi,
    LinearOperator, Matrix,
};
use warpmath::sparse_linalg::Amg;
use warpmath::{AnyDevice, Result, Scalar, View, ViewMut};
use warpmath_runtime::{ElementType, IntoTyped, error, for_scalar, typed};

use crate::call::Call;
use crate::context::Context;
use crate::elements::{self, SCALARS};

#[expect(clippy::large_enum_variant, reason = "it is always in a box")]
pub enum Kind<T> {
    Matrix(Matrix<T>),
    Jacobi(Jacobi<T>),
    BlockJacobi(BlockJacobi<T>),
    Chebyshev(Chebyshev<T>),
    IncompleteCholesky(IncompleteCholesky<T>),
    IncompleteLu(IncompleteLu<T>),
    Amg(Amg<T>),
}

impl<T: Scalar> Kind<T> {
    /// `number` is the size of a block or the degree. Only multigrid takes `vectors`.
    fn new(
        dev: &AnyDevice,
        name: &str,
        csr: &Csr<T>,
        number: usize,
        vectors: Option<View<T>>,
    ) -> Result<Self> {
        match name {
            "Matrix" => Matrix::new(dev, csr).map(Self::Matrix),
            "Jacobi" => Jacobi::new(dev, csr).map(Self::Jacobi),
            "BlockJacobi" => BlockJacobi::new(dev, csr, number).map(Self::BlockJacobi),
            "Chebyshev" => Chebyshev::new(dev, csr, number).map(Self::Chebyshev),
            "IncompleteCholesky" => IncompleteCholesky::new(dev, csr).map(Self::IncompleteCholesky),
            "IncompleteLu" => IncompleteLu::new(dev, csr).map(Self::IncompleteLu),
            "Amg" => {
                let a = &DeviceCsr::new(dev, csr)?;
                match vectors {
                    Some(vectors) => Amg::with_near_null_space(a, number, &vectors).map(Self::Amg),
                    None => Amg::new(a).map(Self::Amg),
                }
            }
            _ => Err(error!(InvalidArgument, "sparse has no operator {name}")),
        }
    }

    pub fn operator(&self) -> Box<dyn LinearOperator<T> + '_> {
        match self {
            Self::Matrix(own) => Box::new(own),
            Self::Jacobi(own) => Box::new(own),
            Self::BlockJacobi(own) => Box::new(own),
            Self::Chebyshev(own) => Box::new(own),
            Self::IncompleteCholesky(own) => Box::new(own),
            Self::IncompleteLu(own) => Box::new(own),
            Self::Amg(own) => Box::new(own),
        }
    }

    /// `x` and `y` are both vectors, or both blocks of columns.
    fn apply(
        &self,
        dev: &AnyDevice,
        is_adjoint: bool,
        x: View<T>,
        mut y: ViewMut<T>,
    ) -> Result<()> {
        match (self, x.shape()) {
            (Self::Matrix(a), [_, _]) if !is_adjoint => a.spmm(T::one(), &x, T::zero(), &mut y),
            (_, &[_, columns]) => (0..columns).try_for_each(|j| {
                self.apply(dev, is_adjoint, x.slice(s![.., j])?, y.slice_mut(s![.., j])?)
            }),
            _ if is_adjoint => self.operator().apply_adjoint(dev, x, y),
            _ => self.operator().apply(dev, x, y),
        }
    }
}

#[pyclass(frozen, module = "warpmath._core")]
pub struct Operator {
    /// A [`Kind`] of the `element`.
    kind: Box<dyn Any + Send + Sync>,
    pub element: ElementType,
    pub shape: [usize; 2],
    pub device: AnyDevice,
}

impl Operator {
    /// `T` must be its element.
    pub fn kind<T: Scalar>(&self) -> &Kind<T> {
        self.kind.downcast_ref().expect("the type was checked")
    }
}

/// The starts of the rows and the columns, which SciPy gives one type.
#[derive(FromPyObject)]
enum Indices<'py> {
    Narrow(PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, i32>),
    Wide(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>),
}

#[pymethods]
impl Operator {
    /// All arrays are contiguous NumPy arrays.
    #[new]
    fn new<'py>(
        context: &Context,
        name: &str,
        shape: [usize; 2],
        indices: Indices<'py>,
        values: &Bound<'py, PyAny>,
        number: usize,
        vectors: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        let mut call = Call::new(values.py(), "sparse", context);
        let element = elements::named(&values.getattr("dtype")?.str()?.to_cow()?)?;
        if !SCALARS.contains(&element) {
            return Err(PyValueError::new_err(
                "sparse: the values are not of a floating-point type",
            ));
        }
        let kind = for_scalar!(element, S => {
            let values = values.extract::<PyReadonlyArray1<S>>()?;
            let vectors = vectors.map(|own| own.extract::<PyReadonlyArrayDyn<S>>()).transpose()?;
            let (values, vectors) = (values.as_slice()?, vectors.as_ref().map(|own| own.as_array()));
            let csr = match &indices {
                Indices::Narrow(starts, columns) => {
                    let (starts, columns) = (starts.as_slice()?, columns.as_slice()?);
                    call.run(|_| Csr::from_csr_parts(shape, starts, columns, values))
                }
                Indices::Wide(starts, columns) => {
                    let (starts, columns) = (starts.as_slice()?, columns.as_slice()?);
                    call.run(|_| Csr::from_csr_parts(shape, starts, columns, values))
                }
            }?;
            let vectors = vectors.as_ref().map(warpmath::AsView::as_view);
            Box::new(call.run(|dev| Kind::new(dev, name, &csr, number, vectors))?) as Box<_>
        });
        Ok(Self { kind, element, shape, device: context.device.clone() })
    }

    /// The product with a vector, or with the columns of a block.
    fn apply<'py>(
        &self,
        context: &Context,
        x: &Bound<'py, PyAny>,
        is_adjoint: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut call = Call::new(x.py(), "matvec", context).on(&self.device)?;
        let x = call.input("x", x, &[self.element])?;
        let [rows, columns] = if is_adjoint { [self.shape[1], self.shape[0]] } else { self.shape };
        if x.shape().first() != Some(&columns) || x.shape().len() > 2 {
            let message = format!(
                "matvec: `x` has shape {:?}; expected [{columns}] or [{columns}, k]",
                x.shape()
            );
            return Err(PyValueError::new_err(message));
        }
        let (result, mut y) =
            call.result(None, &[&[rows], &x.shape()[1..]].concat(), self.element)?;
        call.run(|dev| {
            for_scalar!(self.element, S => self.kind::<S>().apply(dev, is_adjoint, typed(&x.view()), y.view_mut().into_typed()))
        })?;
        Ok(result)
    }
}
