//! The compile-time parameters that specialise a kernel's sources.

use std::fmt::Write;

use warpmath_simt::math;

use super::Source;
use super::shared_types::{self, CudaEnum, CudaLayout, LayoutChecks};
use crate::ElementType;

/// C++ declarations. Only numbers, types and static names go in, so no user's text can.
#[derive(Debug, Default)]
pub struct Parameters {
    /// The text that comes before a kernel's sources.
    pub(super) declarations: String,
    /// The assertions that come after them.
    pub(super) checks: String,
}

/// A call of a macro, in the list that [`Parameters::calls`] defines.
#[derive(Clone, Debug)]
pub struct Call {
    /// A macro of the sources.
    pub callee: &'static str,
    /// Its first arguments.
    pub names: Vec<&'static str>,
    /// The arguments that follow the names.
    pub numbers: Vec<u64>,
}

impl Parameters {
    /// No declarations.
    pub fn new() -> Self {
        Self::default()
    }

    fn declare(mut self, declaration: std::fmt::Arguments) -> Self {
        writeln!(self.declarations, "{declaration};").expect("writing to a string cannot fail");
        self
    }

    /// Declares an `int`.
    pub fn int(self, name: &'static str, value: usize) -> Self {
        self.declare(format_args!("constexpr int {name} = {value}"))
    }

    /// Declares a `bool`.
    pub fn flag(self, name: &'static str, value: bool) -> Self {
        self.declare(format_args!("constexpr bool {name} = {value}"))
    }

    fn array(self, element: &str, name: &str, values: impl Iterator<Item = String>) -> Self {
        let values = values.collect::<Vec<_>>().join(", ");
        self.declare(format_args!("constexpr {element} {name}[] = {{{values}}}"))
    }

    /// Declares an array of `int`, which must not be empty.
    pub fn ints(self, name: &'static str, values: &[usize]) -> Self {
        self.array("int", name, values.iter().map(usize::to_string))
    }

    /// Declares an array of `u64`, which must not be empty.
    pub fn sizes(self, name: &'static str, values: &[usize]) -> Self {
        self.array("u64", name, values.iter().map(usize::to_string))
    }

    /// Declares an array of `f64`, which must be finite and not empty.
    pub fn floats(self, name: &'static str, values: &[f64]) -> Self {
        self.array("f64", name, values.iter().map(|value| format!("{value:e}")))
    }

    /// Declares an array of `u64`, which must not be empty.
    pub fn words(self, name: &'static str, values: &[u64]) -> Self {
        self.array("u64", name, values.iter().map(|value| format!("{value:#x}")))
    }

    /// Declares the constants of [`VECTOR_MATH`](super::VECTOR_MATH), which are those of the CPU.
    pub fn vector_math(mut self) -> Self {
        for (precision, all) in [("SINGLE", math::SINGLE), ("DOUBLE", math::DOUBLE)] {
            for (name, values) in [
                ("LN", all.ln),
                ("EXP", all.exp),
                ("SIN", all.sin),
                ("COS", all.cos),
                ("BODY_NUMERATOR", all.normal_body[0]),
                ("BODY_DENOMINATOR", all.normal_body[1]),
                ("TAIL_NUMERATOR", all.normal_tail[0]),
                ("TAIL_DENOMINATOR", all.normal_tail[1]),
                ("LN_2", &all.ln_2),
                ("HALF_PI", &all.half_pi),
            ] {
                let values = values.iter().map(|value| format!("{value:e}"));
                self = self.array("f64", &format!("{precision}_{name}"), values);
            }
        }
        self.words("TWO_OVER_PI", &math::TWO_OVER_PI)
    }

    /// Defines a macro that stands for a list of calls, whose meaning the sources give.
    pub fn calls(mut self, name: &'static str, calls: impl IntoIterator<Item = Call>) -> Self {
        self.declarations.extend(["#define ", name]);
        for Call { callee, names, numbers } in calls {
            // In hexadecimal a large number is unsigned without a suffix.
            let numbers = (numbers.iter())
                .map(|n| if *n < 1 << 16 { n.to_string() } else { format!("{n:#x}") });
            let arguments = Vec::from_iter(names.into_iter().map(String::from).chain(numbers));
            self.declarations.extend([" \\\n    ", callee, "(", &arguments.join(", "), ")"]);
        }
        self.declarations.push('\n');
        self
    }

    /// Declares a type.
    pub fn element(self, name: &'static str, element: ElementType) -> Self {
        self.declare(format_args!("using {name} = {element}"))
    }

    /// Declares `Scalar`, its `Real` type and `IS_COMPLEX`, for [`SCALAR`](super::SCALAR).
    pub fn scalar(self, scalar: ElementType) -> Self {
        let real = scalar.real();
        self.element("Scalar", scalar).element("Real", real).flag("IS_COMPLEX", scalar != real)
    }

    /// Declares `E` as an unscoped `enum` of the same name. A variant `TwoWords` is `TWO_WORDS`.
    pub fn enumeration<E: CudaEnum>(self) -> Self {
        self.declare(format_args!("{}", shared_types::declaration(E::NAME, E::VARIANTS)))
    }

    /// Makes the kernel fail to compile unless the C++ type `name` has the size of `T`, and each of
    /// its fields at any depth has the name, the offset and the size that it has in `T`.
    pub fn layout<T: CudaLayout>(mut self, name: &'static str) -> Self {
        self.checks += &LayoutChecks::of::<T>(name);
        self
    }

    /// Declares another name for a `struct` that the sources define.
    pub fn structure(self, name: &'static str, defined: &'static str) -> Self {
        self.declare(format_args!("using {name} = struct {defined}"))
    }

    /// Declares a namespace that holds `sources` and their own `parameters`, so that one kernel can
    /// have several specialisations of the same code.
    pub fn namespace(mut self, name: &'static str, parameters: Self, sources: &[Source]) -> Self {
        let (Self { declarations, checks }, sources) = (parameters, Source::joined(sources));
        self.declarations += &format!("namespace {name} {{\n{declarations}{sources}{checks}}}\n");
        self
    }

    /// Declares `Index`, the unsigned type with [`index_bits`](Self::index_bits).
    pub fn index(self, bits: u32) -> Self {
        self.declare(format_args!("using Index = u{bits}"))
    }

    /// The bits that it takes to count to `count` and on to the end of a block.
    pub fn index_bits(count: usize) -> u32 {
        if count < 1 << 31 { 32 } else { 64 }
    }
}
