//! What a call reads and writes, and what its closure gets for them.

use warpmath_device::{AsView, AsViewMut};
use warpmath_runtime::{RawView, RawViewMut};

use crate::Expr;
use crate::execute::{CallViews, Loader, Results};

/// `()`, a borrowed view, a [`table`](crate::table()), a tuple of up to 12 of these, or an array of them. Sealed.
pub trait Inputs {
    /// What stands for them in a closure: the same tuple, with an [`Expr`] for each view.
    type Exprs;

    #[doc(hidden)]
    fn lend<'a>(self, call: &mut CallViews<'a>)
    where
        Self: 'a;

    #[doc(hidden)]
    fn load(loader: &mut Loader) -> Self::Exprs;
}

/// A mutably borrowed view, or a tuple of up to 12 or an array of them, which have one shape. Sealed.
pub trait Outputs {
    /// What a closure returns for them: the same tuple, with an [`Expr`] for each view.
    type Exprs;

    #[doc(hidden)]
    fn lend<'a>(self, call: &mut CallViews<'a>)
    where
        Self: 'a;

    #[doc(hidden)]
    fn load(loader: &mut Loader) -> Self::Exprs;

    #[doc(hidden)]
    fn collect(exprs: Self::Exprs, results: &mut Results);
}

impl Inputs for () {
    type Exprs = ();

    fn lend<'a>(self, _: &mut CallViews<'a>)
    where
        Self: 'a,
    {
    }

    fn load(_: &mut Loader) {}
}

impl<V: AsView + ?Sized> Inputs for &V {
    type Exprs = Expr<V::Elem>;

    fn lend<'a>(self, call: &mut CallViews<'a>)
    where
        Self: 'a,
    {
        call.add_input(*RawView::of(&V::as_view(self)));
    }

    fn load(loader: &mut Loader) -> Self::Exprs {
        Expr::new(loader.next_value())
    }
}

impl<V: AsViewMut + ?Sized> Outputs for &mut V {
    type Exprs = Expr<V::Elem>;

    fn lend<'a>(self, call: &mut CallViews<'a>)
    where
        Self: 'a,
    {
        call.add_output(RawViewMut::inside(V::as_view_mut(self)));
    }

    fn load(loader: &mut Loader) -> Self::Exprs {
        Expr::new(loader.next_value())
    }

    fn collect(expr: Self::Exprs, results: &mut Results) {
        results.add(expr.value);
    }
}

impl<I: Inputs, const N: usize> Inputs for [I; N] {
    type Exprs = [I::Exprs; N];

    fn lend<'a>(self, call: &mut CallViews<'a>)
    where
        Self: 'a,
    {
        self.into_iter().for_each(|input| input.lend(call));
    }

    fn load(loader: &mut Loader) -> Self::Exprs {
        std::array::from_fn(|_| I::load(loader))
    }
}

impl<O: Outputs, const N: usize> Outputs for [O; N] {
    type Exprs = [O::Exprs; N];

    fn lend<'a>(self, call: &mut CallViews<'a>)
    where
        Self: 'a,
    {
        const { assert!(N > 0, "a call needs an output") };
        self.into_iter().for_each(|output| output.lend(call));
    }

    fn load(loader: &mut Loader) -> Self::Exprs {
        std::array::from_fn(|_| O::load(loader))
    }

    fn collect(exprs: Self::Exprs, results: &mut Results) {
        exprs.into_iter().for_each(|expr| O::collect(expr, results));
    }
}

/// Implements both traits for a tuple of these members, and for every shorter one.
macro_rules! tuples {
    ($($done:ident $done_index:tt)*;) => {};
    ($($done:ident $done_index:tt)*; $next:ident $next_index:tt $($rest:tt)*) => {
        tuples!(@both $($done $done_index)* $next $next_index);
        tuples!($($done $done_index)* $next $next_index; $($rest)*);
    };
    (@both $($member:ident $index:tt)*) => {
        impl<$($member: Inputs),*> Inputs for ($($member,)*) {
            tuples!(@shared $($member $index)*);
        }

        impl<$($member: Outputs),*> Outputs for ($($member,)*) {
            tuples!(@shared $($member $index)*);

            fn collect(exprs: Self::Exprs, results: &mut Results) {
                $($member::collect(exprs.$index, results);)*
            }
        }
    };
    (@shared $($member:ident $index:tt)*) => {
        type Exprs = ($($member::Exprs,)*);

        fn lend<'a>(self, call: &mut CallViews<'a>)
        where
            Self: 'a,
        {
            $(self.$index.lend(call);)*
        }

        fn load(loader: &mut Loader) -> Self::Exprs {
            ($($member::load(loader),)*)
        }
    };
}
tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
