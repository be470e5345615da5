//! Types that Rust shares with CUDA C++. Enums are generated from the Rust side, and structs are
//! checked against it field by field when a kernel is compiled.

use std::fmt::Write;

use num_complex::Complex;

use crate::Loop;

/// A fieldless enum that [`Parameters::enumeration`](super::Parameters::enumeration) can declare.
/// [`cuda_enum!`](crate::cuda::cuda_enum) implements it.
pub trait CudaEnum {
    /// The name of the enum.
    const NAME: &'static str;
    /// The name and the value of each variant.
    const VARIANTS: &'static [(&'static str, usize)];
}

/// A type that [`Parameters::layout`](super::Parameters::layout) can check.
/// [`cuda_struct!`](crate::cuda::cuda_struct) implements it.
pub trait CudaLayout: Sized {
    /// Passes each field to [`LayoutChecks::field`]. A number has none.
    fn visit_fields(_: &mut LayoutChecks) {}

    /// Passes the fields of an array's first element to [`LayoutChecks::field`].
    fn visit_element(checks: &mut LayoutChecks) {
        checks.descend("[0]", 0, Self::visit_fields);
    }
}

/// Implements [`CudaEnum`], as in `cuda_enum!(Triangle { Lower, Upper })`. It does not compile
/// unless every variant is listed.
#[doc(hidden)]
#[macro_export]
macro_rules! __cuda_enum {
    ($name:ident { $($variant:ident),+ $(,)? }) => {
        impl $crate::cuda::CudaEnum for $name {
            const NAME: &'static str = stringify!($name);
            const VARIANTS: &'static [(&'static str, usize)] = {
                let _lists_every_variant = |value: Self| match value {
                    $(Self::$variant => (),)+
                };
                &[$((stringify!($variant), Self::$variant as usize)),+]
            };
        }
    };
}

/// Implements [`CudaLayout`], as in `cuda_struct!(Tile { first_row, rows })`. It does not compile
/// unless every field is listed. Generic parameters come first, in square brackets.
#[doc(hidden)]
#[macro_export]
macro_rules! __cuda_struct {
    ([$($generics:tt)*] $type:ty { $($field:ident),+ $(,)? }) => {
        impl<$($generics)*> $crate::cuda::CudaLayout for $type {
            fn visit_fields(checks: &mut $crate::cuda::LayoutChecks) {
                let _lists_every_field = |Self { $($field: _),+ }: Self| ();
                $(checks.field(
                    stringify!($field),
                    ::std::mem::offset_of!(Self, $field),
                    |whole: Self| whole.$field,
                );)+
            }
        }
    };
    ($type:ty { $($field:ident),+ $(,)? }) => {
        $crate::cuda::cuda_struct!([] $type { $($field),+ });
    };
}

/// Collects the assertions of `layout.cuh` for one struct.
#[derive(Debug)]
pub struct LayoutChecks {
    /// The name of the outermost struct in C++.
    name: &'static str,
    /// The way from it to the part that is being visited, such as `.tiles[0].rows`.
    path: String,
    /// The offset of that part.
    offset: usize,
    text: String,
}

impl LayoutChecks {
    /// The assertions that the C++ type `name` is laid out as `T`.
    pub(crate) fn of<T: CudaLayout>(name: &'static str) -> String {
        let text = format!("CHECK_SIZE_OF({name}, {});\n", size_of::<T>());
        let mut checks = Self { name, path: String::new(), offset: 0, text };
        T::visit_fields(&mut checks);
        checks.text
    }

    /// Checks a field, and the fields within it. The function only tells the field's type.
    pub fn field<S, F: CudaLayout>(&mut self, field: &'static str, offset: usize, _: fn(S) -> F) {
        self.check(field, offset, size_of::<F>(), F::visit_fields);
    }

    fn check(&mut self, field: &str, offset: usize, size: usize, visit: fn(&mut Self)) {
        let step = format!(".{field}");
        let (name, path, start) = (self.name, self.path.clone() + &step, self.offset + offset);
        writeln!(self.text, "CHECK_FIELD({name}, {}, {start}, {size});", &path[1..])
            .expect("writing to a string cannot fail");
        self.descend(&step, offset, visit);
    }

    fn descend(&mut self, step: &str, offset: usize, visit: fn(&mut Self)) {
        let outer = (self.path.len(), self.offset);
        self.path += step;
        self.offset += offset;
        visit(self);
        self.path.truncate(outer.0);
        self.offset = outer.1;
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(impl CudaLayout for $number {})*};
}
numbers!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, f32, f64);

impl<T> CudaLayout for Complex<T> {}
impl<T> CudaLayout for *const T {}

impl<T: CudaLayout, const N: usize> CudaLayout for [T; N] {
    fn visit_fields(checks: &mut LayoutChecks) {
        T::visit_element(checks);
    }
}

impl<const N: usize> CudaLayout for Loop<N> {
    fn visit_fields(checks: &mut LayoutChecks) {
        checks.field("len", std::mem::offset_of!(Self, len), |each: Self| each.len);
        checks.field("strides", std::mem::offset_of!(Self, strides), |each: Self| each.strides);
    }

    /// C++ wraps [`Loops`](crate::Loops) in the struct `LoopNest`, so its elements have no common
    /// path. The kernels that copy arrays check the fields of a loop.
    fn visit_element(_: &mut LayoutChecks) {}
}

/// The C++ of an enum, without its semicolon.
pub(super) fn declaration(name: &str, variants: &[(&str, usize)]) -> String {
    let enumerator = |&(variant, value): &(&str, usize)| {
        let mut text = String::new();
        for letter in variant.chars() {
            if letter.is_ascii_uppercase() && !text.is_empty() {
                text.push('_');
            }
            text.push(letter.to_ascii_uppercase());
        }
        format!("{text} = {value}")
    };
    format!("enum {name} {{ {} }}", Vec::from_iter(variants.iter().map(enumerator)).join(", "))
}
