//! A call as data.

use std::any::type_name;
use std::fmt;

use warpmath_blas::{Diagonal, Side, Triangle};
use warpmath_test_support::Layout;

use super::Trial;

/// One of `checks`, for one type.
#[derive(Clone, Copy)]
pub struct Routine {
    name: &'static str,
    pub check: &'static (dyn Fn(&mut Trial) + Sync),
}

impl Routine {
    pub fn new<F: Fn(&mut Trial) + Sync>(check: &'static F) -> Self {
        Self { name: type_name::<F>(), check }
    }

    pub fn case(self, batch: &[usize], sizes: [usize; 3]) -> Case {
        let (batch, options) = (batch.to_vec(), Options::default());
        Case { routine: self, batch, sizes, options, layout: Some(Layout::RowMajor), seed: 0 }
    }
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A check for `f32`, `f64`, `Complex32` and `Complex64`.
macro_rules! every_type {
    ($check:ident) => {{
        use warpmath_blas::device::{Complex32, Complex64};
        use $crate::harness::Routine;
        [
            Routine::new(&$check::<f32>),
            Routine::new(&$check::<f64>),
            Routine::new(&$check::<Complex32>),
            Routine::new(&$check::<Complex64>),
        ]
    }};
}
pub(crate) use every_type;

/// How a matrix operand is passed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Plain,
    Transposed,
    Adjoint,
}

/// An option that a routine has.
#[derive(Clone, Copy, Debug)]
pub enum Choice {
    FormOfA,
    FormOfB,
    Side,
    Triangle,
    Diagonal,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub a: Form,
    pub b: Form,
    pub side: Side,
    pub triangle: Triangle,
    pub diagonal: Diagonal,
}

impl Default for Options {
    fn default() -> Self {
        let (side, triangle, diagonal) = (Side::Left, Triangle::Lower, Diagonal::Stored);
        Self { a: Form::Plain, b: Form::Plain, side, triangle, diagonal }
    }
}

impl Options {
    /// Every combination of the `choices`.
    pub fn all(choices: &[Choice]) -> Vec<Self> {
        choices.iter().fold(vec![Self::default()], |so_far, &choice| {
            so_far.into_iter().flat_map(|options| options.varying(choice)).collect()
        })
    }

    fn varying(self, choice: Choice) -> Vec<Self> {
        let forms = [Form::Plain, Form::Transposed, Form::Adjoint];
        match choice {
            Choice::FormOfA => forms.map(|a| Self { a, ..self }).into(),
            Choice::FormOfB => forms.map(|b| Self { b, ..self }).into(),
            Choice::Side => vec![self, Self { side: Side::Right, ..self }],
            Choice::Triangle => vec![self, Self { triangle: Triangle::Upper, ..self }],
            Choice::Diagonal => vec![self, Self { diagonal: Diagonal::Unit, ..self }],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub routine: Routine,
    pub batch: Vec<usize>,
    /// Each check names those that it uses. The first is the one that decides the regime.
    pub sizes: [usize; 3],
    pub options: Options,
    /// Without one, each argument draws its own, inputs may broadcast and `alpha` may be zero.
    pub layout: Option<Layout>,
    pub seed: u64,
}

/// A row-major case with the default options.
pub fn case(
    check: &'static (impl Fn(&mut Trial) + Sync),
    batch: &[usize],
    sizes: [usize; 3],
) -> Case {
    Routine::new(check).case(batch, sizes)
}

impl Case {
    pub fn anyhow(self) -> Self {
        Self { layout: None, ..self }
    }

    pub fn laid_out(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }

    pub fn with(self, options: Options) -> Self {
        Self { options, ..self }
    }

    pub fn forms(self, a: Form, b: Form) -> Self {
        Self { options: Options { a, b, ..self.options }, ..self }
    }

    pub fn right(self) -> Self {
        Self { options: Options { side: Side::Right, ..self.options }, ..self }
    }

    pub fn upper(self) -> Self {
        Self { options: Options { triangle: Triangle::Upper, ..self.options }, ..self }
    }

    pub fn unit(self) -> Self {
        Self { options: Options { diagonal: Diagonal::Unit, ..self.options }, ..self }
    }
}
