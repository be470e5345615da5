//! Lookup tables: inputs that are read at computed indices.

use warpmath_device::{AsView, Element, ErrorKind, FloatElement, Real, View};
use warpmath_runtime::ElementType::{self, U64};
use warpmath_runtime::RawView;

use crate::execute::{CallViews, Loader};
use crate::lower::{Value, Word};
use crate::program::Op;
use crate::program::trace::{refuse, scalar};
use crate::{Expr, Inputs, Integer};

/// Makes a view with one axis an input that does not broadcast. The closure gets a [`Lookup`].
///
/// ```
/// use warpmath_elementwise::device::Cpu;
/// use warpmath_elementwise::{map, table};
///
/// let (curve, mut y) = ([0.0f32, 10.0, 40.0], [0.0; 3]);
/// map(&Cpu::new(), (&[0.5f32, 1.5, 7.0], table(&curve)), &mut y, |(x, t)| t.interpolate(x))?;
/// assert_eq!(y, [5.0, 25.0, 40.0]);
/// # Ok::<(), warpmath_elementwise::device::Error>(())
/// ```
pub fn table<T: Element>(values: &(impl AsView<Elem = T> + ?Sized)) -> Table<'_, T> {
    Table(values.as_view())
}

/// What [`table`] returns.
#[derive(Clone, Debug)]
pub struct Table<'a, T: Element>(View<'a, T>);

impl<T: Element> Inputs for Table<'_, T> {
    type Exprs = Lookup<T>;

    fn lend<'a>(self, call: &mut CallViews<'a>)
    where
        Self: 'a,
    {
        call.add_table(*RawView::of(&self.0));
    }

    fn load(loader: &mut Loader) -> Lookup<T> {
        let (operand, view) = loader.next_operand();
        let len = view.layout().count();
        Lookup { operand, is_empty: len == 0, len: Expr::of_word(scalar(U64, len as u64)) }
    }
}

/// A [`table`] inside a closure.
#[derive(Clone, Copy, Debug)]
pub struct Lookup<T> {
    operand: usize,
    is_empty: bool,
    /// The length, whose word is a `u64`. Every read uses it, which ties the table to its closure.
    len: Expr<T>,
}

impl<T: Element> Lookup<T> {
    fn at(self, place: Word) -> Value {
        Value::look_up(self.operand, ElementType::of::<T>(), place)
    }

    /// The entry at `index`, or `default` if there is none. A negative index has none.
    pub fn get_or<I: Integer>(self, index: Expr<I>, default: impl Into<Expr<T>>) -> Expr<T> {
        let (place, default) = (index.word().cast(U64), default.into().value);
        let entry = if self.is_empty { default } else { self.at(place) };
        Expr::new(Value::select(place.below(self.len.word()), entry, default))
    }
}

impl<T: FloatElement> Lookup<T> {
    /// Interpolates linearly between the entries on both sides of `position`, in its type.
    ///
    /// Beyond either end it is the entry there, and NaN gives NaN. An empty table is a `Shape`
    /// error of the call.
    pub fn interpolate<R: Real>(self, position: Expr<R>) -> Expr<R> {
        let ty = ElementType::of::<R>();
        if self.is_empty {
            return Expr::of_word(refuse(ty, ErrorKind::Shape, || {
                "`f` interpolates in an empty table; expected at least one entry".into()
            }));
        }
        let last = self.len.word() - 1u64;
        let inside = position.word().max(0.0).min(last.cast(ty));
        let whole = inside.unary(Op::Floor);
        // The type of the position may not hold the last index.
        let place = position.word().above(inside).select(last, whole.cast(U64));
        let [before, after] = [place, place + 1u64].map(|place| self.at(place).cast(ty).re);
        let (share, rise) = (inside - whole, after - before);
        let weighted = share.fma(after, (rise.like(1.0) - share) * before);
        let line = rise.abs().below(f64::INFINITY).select(share.fma(rise, before), weighted);
        Expr::of_word(share.equals(0.0).select(before, line))
    }
}
