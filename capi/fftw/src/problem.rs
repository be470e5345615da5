//! What every planner comes down to: the guru interface's dimensions, and the arrays.

use std::ffi::c_int;

use warpmath_runtime::{ElementType, MAX_RANK, RawView};

use crate::Real;

/// An `fftw_iodim` or an `fftw_iodim64`: a length, and the strides of the input and the output.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dimension<I = isize> {
    pub len: I,
    pub strides: [I; 2],
}

pub enum Kind {
    Complex {
        is_inverse: bool,
    },
    RealToComplex,
    ComplexToReal,
    /// It has an `fftw_r2r_kind` for each dimension.
    RealToReal(Vec<c_int>),
}

impl Kind {
    /// The sign of the exponent is -1 for a forward transform.
    pub fn of_sign(sign: c_int) -> Self {
        Self::Complex { is_inverse: sign > 0 }
    }

    /// For the input and the output, true if it is complex.
    pub fn is_complex(&self) -> [bool; 2] {
        match self {
            Self::Complex { .. } => [true, true],
            Self::RealToComplex => [false, true],
            Self::ComplexToReal => [true, false],
            Self::RealToReal(_) => [false, false],
        }
    }
}

/// The input and the output. The second pointer of each is to the imaginary parts of a split array.
#[derive(Clone, Copy)]
pub struct Arrays(pub [[*mut Real; 2]; 2]);

impl Arrays {
    pub fn interleaved(input: *mut Real, output: *mut Real) -> Self {
        Self([[input; 2], [output; 2]])
    }

    pub fn is_in_place(self) -> bool {
        self.0[0][0] == self.0[1][0]
    }
}

pub struct Problem {
    pub kind: Kind,
    pub dimensions: Vec<Dimension>,
    pub batch: Vec<Dimension>,
    /// True if each complex array has its parts apart. Its strides then count reals.
    pub is_split: bool,
}

/// The layout of the input or the output, with the batch first.
#[derive(Clone)]
pub struct Side {
    pub is_complex: bool,
    pub is_split: bool,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

impl Side {
    pub fn element(&self) -> ElementType {
        let real = ElementType::of::<Real>();
        real.complex().filter(|_| self.is_complex).unwrap_or(real)
    }

    /// The array at `origin`, or one part of it if it is split.
    ///
    /// # Safety
    /// Every element of this layout, counted from `origin`, must be valid for `'a`.
    #[inline]
    pub unsafe fn view<'a>(&self, origin: *mut Real) -> RawView<'a> {
        let element = if self.is_split { self.element().real() } else { self.element() };
        // SAFETY: the caller vouches for the elements.
        unsafe { RawView::of_host_memory(origin.cast(), element, &self.shape, &self.strides) }
    }
}

impl Problem {
    /// Drops the dimensions that change nothing, and returns the sides if the lengths are valid.
    pub fn sides(&mut self) -> Option<[Side; 2]> {
        if self.dimensions.iter().any(|own| own.len < 1) || self.batch.iter().any(|own| own.len < 0)
        {
            return None;
        }
        self.batch.retain(|own| own.len != 1);
        if !matches!(self.kind, Kind::RealToReal(_)) {
            // A real transform halves the last one, and one without any is a copy.
            let last = self.dimensions.pop().unwrap_or(Dimension { len: 1, strides: [1; 2] });
            self.dimensions.retain(|own| own.len != 1);
            self.dimensions.push(last);
        }
        let (all, is_complex) =
            ([&self.batch[..], &self.dimensions].concat(), self.kind.is_complex());
        let side = |side: usize| {
            let mut shape = Vec::from_iter(all.iter().map(|own| own.len as usize));
            if let Some(last) =
                shape.last_mut().filter(|_| is_complex[side] && !is_complex[1 - side])
            {
                *last = *last / 2 + 1;
            }
            let strides = all.iter().map(|own| own.strides[side]).collect();
            Side {
                is_complex: is_complex[side],
                is_split: self.is_split && is_complex[side],
                shape,
                strides,
            }
        };
        (all.len() <= MAX_RANK).then(|| [0, 1].map(side))
    }
}

/// A C array, which may be null if it is empty. There is none for a negative `len`.
///
/// # Safety
/// It must have so many items for `'a`.
pub unsafe fn items<'a, T>(first: *const T, len: c_int) -> Option<&'a [T]> {
    match usize::try_from(len).ok()? {
        0 => Some(&[]),
        // SAFETY: the caller vouches for the items.
        len => (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, len) }),
    }
}
