//! Element types as values, and the way back from a value to a type.

use std::fmt::{self, Display};

use crate::Element;

/// An [`Element`] type as a value, for code that is compiled once for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is named after its type")]
pub enum ElementType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    ComplexF16,
    ComplexF32,
    ComplexF64,
}

impl ElementType {
    /// The value that stands for `T`.
    #[inline]
    pub const fn of<T: Element>() -> Self {
        T::TYPE.0
    }

    /// The complex type whose parts have this type, if there is one.
    #[inline]
    pub const fn complex(self) -> Option<Self> {
        match self {
            Self::F16 => Some(Self::ComplexF16),
            Self::F32 => Some(Self::ComplexF32),
            Self::F64 => Some(Self::ComplexF64),
            _ => None,
        }
    }

    /// The type of the real part.
    #[inline]
    pub const fn real(self) -> Self {
        match self {
            Self::ComplexF16 => Self::F16,
            Self::ComplexF32 => Self::F32,
            Self::ComplexF64 => Self::F64,
            real => real,
        }
    }

    /// The type of its arithmetic: 16-bit floats become `f32`.
    #[inline]
    pub const fn widened(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 => Self::F32,
            Self::ComplexF16 => Self::ComplexF32,
            wide => wide,
        }
    }

    /// The size in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::ComplexF16 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::ComplexF32 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// The real values in one element: 2 if it is complex, and else 1.
    #[inline]
    pub const fn parts(self) -> usize {
        if matches!(self, Self::ComplexF16 | Self::ComplexF32 | Self::ComplexF64) { 2 } else { 1 }
    }

    /// The type's name in Rust, which `common.cuh` gives it in CUDA C++ too.
    pub const fn name(self) -> &'static str {
        match self {
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::ComplexF16 => "Complex<f16>",
            Self::ComplexF32 => "Complex<f32>",
            Self::ComplexF64 => "Complex<f64>",
        }
    }

    /// The type's name within the name of a kernel. A complex type is `c` and its bits, as `c64`.
    pub const fn short_name(self) -> &'static str {
        match self {
            Self::ComplexF16 => "c32",
            Self::ComplexF32 => "c64",
            Self::ComplexF64 => "c128",
            real => real.name(),
        }
    }
}

/// Evaluates an expression for the scalar type that an [`ElementType`] stands for.
///
/// `for_scalar!(element, S => ..)` names the type `S`, and panics unless it is a [`Scalar`](crate::Scalar).
/// `for_scalar!(element, T, COMPLEX => ..)` names its real type `T` and the constant `COMPLEX`, and
/// takes every other type as `f32`, in which the 16-bit types are computed.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_scalar {
    ($element:expr, $S:ident => $body:expr) => {
        match $element {
            $crate::ElementType::F32 => $crate::for_scalar!(@ $S = f32; $body),
            $crate::ElementType::F64 => $crate::for_scalar!(@ $S = f64; $body),
            $crate::ElementType::ComplexF32 => $crate::for_scalar!(@ $S = $crate::Complex32; $body),
            $crate::ElementType::ComplexF64 => $crate::for_scalar!(@ $S = $crate::Complex64; $body),
            other => unreachable!("{other} is no scalar"),
        }
    };
    ($element:expr, $T:ident, $COMPLEX:ident => $body:expr) => {
        match $element {
            $crate::ElementType::F64 => $crate::for_scalar!(@ $T = f64, $COMPLEX = false; $body),
            $crate::ElementType::ComplexF64 => {
                $crate::for_scalar!(@ $T = f64, $COMPLEX = true; $body)
            }
            $crate::ElementType::ComplexF32 => {
                $crate::for_scalar!(@ $T = f32, $COMPLEX = true; $body)
            }
            _ => $crate::for_scalar!(@ $T = f32, $COMPLEX = false; $body),
        }
    };
    (@ $name:ident = $type:ty $(, $flag:ident = $value:literal)?; $body:expr) => {{
        type $name = $type;
        $(const $flag: bool = $value;)?
        $body
    }};
}

impl Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
