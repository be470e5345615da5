//! A matrix on a device, beside the entries that its products must agree with.

use warpmath_runtime::narrow;
use warpmath_sparse::Matrix;
use warpmath_sparse::device::ndarray::{Axis, Dimension, RemoveAxis};
use warpmath_sparse::device::{AnyDevice, AsView, Complex64, Result, Scalar, f16};
use warpmath_test_support::{Layout, seeded};

use super::entries::{Entries, Expected, assert_close};
use super::patterns::{CSR_ADAPTIVE, Pattern, assert_format};
use super::{NAN, Round, Values, draw, draw_all, eps, place, read, rounded};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Vector,
    Transposed,
    Adjoint,
    Block(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// As users get it, which on a GPU is the form for small matrices. The others are for large ones.
    Small,
    SmallHalf,
    Analysed,
    Plain,
    Single,
    Half,
    PlainHalf,
}

impl Storage {
    /// `half` would round an `f64` twice. Scaling keeps every value normal in `f16`.
    fn round(self, value: Complex64) -> Complex64 {
        let part = |part: f64| match self {
            Self::Small | Self::Analysed | Self::Plain => part,
            Self::Single => f64::from(part as f32),
            Self::SmallHalf | Self::Half | Self::PlainHalf => {
                let step = 2.0_f64.powi(part.abs().log2().floor().max(-99.0) as i32 - 10);
                (part / step).round_ties_even() * step
            }
        };
        Complex64::new(part(value.re), part(value.im))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub form: Form,
    /// Alpha and beta.
    pub factors: [Complex64; 2],
    /// The layouts of `x` and `y`.
    pub layouts: [Layout; 2],
    /// The axis along which `x` is broadcast.
    pub broadcast: Option<usize>,
    /// A value that `x` and `y` have at regular steps, and the step.
    pub poison: Option<(f64, usize)>,
}

impl Form {
    /// `y = A x`, without gaps.
    pub fn call(self) -> Call {
        let (factors, layouts) = ([Complex64::ONE, Complex64::ZERO], [Layout::RowMajor; 2]);
        Call { form: self, factors, layouts, broadcast: None, poison: None }
    }

    /// A call with an alpha and a beta that are nothing special.
    pub fn update(self, layouts: [Layout; 2]) -> Call {
        let factors = [Complex64::new(-0.7, 1.1), Complex64::new(0.3, -0.6)];
        Call { factors, layouts, ..self.call() }
    }
}

impl Call {
    /// `x` before it is broadcast, its shape after, `y`, and the result. What must not be read is
    /// NaN: `x` where no entry refers to it, and `y` if beta is 0.
    fn prepare(&self, a: &Entries, round: Round) -> (Values, Vec<usize>, Values, Vec<Expected>) {
        let a = match self.form {
            Form::Transposed => &a.transposed(),
            Form::Adjoint => &a.transposed().map(|_, _, value| value.conj()),
            _ => a,
        };
        let (random, k) =
            (&mut seeded(3), if let Form::Block(k) = self.form { Some(k) } else { None });
        let [y_shape, x_shape] = a.shape.map(|len| Vec::from_iter([len].into_iter().chain(k)));
        let (mut x, mut y) = (Values::from_elem(&*x_shape, NAN), draw_all(random, round, &y_shape));
        let (flat, k) = (x.as_slice_mut().unwrap(), k.unwrap_or(1));
        for &(_, column, _) in &a.list {
            flat[column * k..][..k].fill_with(|| draw(random, round));
        }
        if let Some((poison, step)) = self.poison {
            x.iter_mut().step_by(step).chain(y.iter_mut().step_by(step)).for_each(|value| {
                *value = poison.into();
            });
        }
        if self.factors[1] == Complex64::ZERO {
            y.fill(NAN);
        }
        if let Some(axis) = self.broadcast {
            x = draw_all(random, round, x.raw_dim().remove_axis(Axis(axis)).slice())
                .insert_axis(Axis(axis));
        }
        let whole = x.broadcast(&*x_shape).unwrap().as_standard_layout().into_owned();
        let expected = a.product(self.factors.map(round), &whole, &y);
        (x, x_shape, y, expected)
    }
}

pub struct Subject<T> {
    pub matrix: Matrix<T>,
    dev: AnyDevice,
    storage: Storage,
    stored: Entries,
}

impl<T: Scalar> Subject<T> {
    /// Gives `pattern` random values, and checks the format and the memory.
    pub fn new(dev: &AnyDevice, pattern: &Pattern, storage: Storage) -> Result<Self> {
        let entries = pattern.entries(&mut seeded(2), rounded::<T>);
        let csr = entries.csr::<T>();
        let builder = Matrix::builder(&csr).as_if_large();
        let matrix = match storage {
            Storage::Small => Matrix::new(dev, &csr),
            Storage::SmallHalf => Matrix::builder(&csr).stored_as::<f16>().build(dev),
            Storage::Analysed => builder.build(dev),
            Storage::Plain => builder.plain_csr().build(dev),
            Storage::Single => builder.stored_as::<f32>().build(dev),
            Storage::Half => builder.stored_as::<f16>().build(dev),
            Storage::PlainHalf => builder.plain_csr().stored_as::<f16>().build(dev),
        }?;
        let (format, nnz) = (matrix.format(), entries.list.len());
        println!("{} {:?}, {storage:?}: {format}", pattern.name, pattern.shape);
        assert_eq!(matrix.shape(), pattern.shape);
        if matches!(storage, Storage::Plain | Storage::PlainHalf) {
            assert!(nnz == 0 || format.starts_with(CSR_ADAPTIVE) && !format.contains("; "));
            assert_format(&format, &[], nnz);
        } else if matches!(storage, Storage::Small | Storage::SmallHalf) {
            assert_format(&format, &[], nnz);
        } else {
            assert_format(&format, pattern.formats, nnz);
        }
        let csr_bytes = 8 * (pattern.shape[0] + 1) + nnz * (4 + size_of::<T>());
        let bytes = matrix.bytes();
        assert!(bytes <= csr_bytes * 115 / 100 + 2048, "{bytes} bytes; CSR has {csr_bytes}");
        let stored = entries.map(|_, _, value| storage.round(value));
        Ok(Self { matrix, dev: dev.clone(), storage, stored })
    }

    /// Gives the matrix `values`, from `home`.
    pub fn set_values(&mut self, values: &Values, home: &AnyDevice, layout: Layout) -> Result<()> {
        for (entry, &value) in self.stored.list.iter_mut().zip(values) {
            entry.2 = self.storage.round(rounded::<T>(value));
        }
        self.matrix.set_values(&place::<T>(home, layout, values))
    }

    pub fn check(&self, call: Call) -> Result<()> {
        println!("  {call:?}");
        let (x, x_shape, y, expected) = call.prepare(&self.stored, rounded::<T>);
        let x = place::<T>(&self.dev, call.layouts[0], &x);
        let mut y = place::<T>(&self.dev, call.layouts[1], &y);
        let (x, [alpha, beta]) = (x.as_view().broadcast(x_shape)?, call.factors.map(narrow));
        match call.form {
            Form::Vector => self.matrix.spmv(alpha, &x, beta, &mut y),
            Form::Transposed => self.matrix.spmv_transposed(alpha, &x, beta, &mut y),
            Form::Adjoint => self.matrix.spmv_adjoint(alpha, &x, beta, &mut y),
            Form::Block(_) => self.matrix.spmm(alpha, &x, beta, &mut y),
        }?;
        assert_close(&read(&y), &expected, eps::<T>(), &|got| match call.poison {
            None => false,
            Some((poison, _)) if poison.is_nan() => got.is_nan(),
            // A complex product with an infinity may have NaN in either part.
            Some(_) if size_of::<T>() > size_of::<T::Real>() => !got.is_finite(),
            Some((poison, _)) => got.re == poison,
        });
        Ok(())
    }
}
