//! The order of each real type, as a map of its bits to unsigned keys. `order.cuh` has the same.

use warpmath_runtime::ElementType::{self, *};
use warpmath_runtime::cuda::{Parameters, Source, source};

pub(crate) const ORDER: Source = source!("order.cuh");

/// The masks that make the map free of branches, whatever the type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Order {
    pub size: usize,
    /// The sign bit, or 0 for an unsigned type.
    sign: u64,
    /// For a float, the bits below the sign, and those of infinity. An integer has 0.
    magnitude: u64,
    infinity: u64,
}

impl Order {
    pub fn of(element: ElementType) -> Self {
        let (size, top) = (element.size(), 1 << (8 * element.size() - 1));
        let infinity = match element {
            F16 => 0x7c00,
            Bf16 => 0x7f80,
            F32 => f32::INFINITY.to_bits().into(),
            F64 => f64::INFINITY.to_bits(),
            _ => 0,
        };
        let sign = if matches!(element, U8 | U16 | U32 | U64) { 0 } else { top };
        Self { size, sign, magnitude: if infinity == 0 { 0 } else { top - 1 }, infinity }
    }

    #[inline(always)]
    fn all(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size)
    }

    /// The number of NaNs that have a sign, which go from the bottom of the keys to their top.
    #[inline(always)]
    fn negative_nans(self) -> u64 {
        self.magnitude - self.infinity
    }

    /// A key from which [`bits`](Self::bits) gets the value back. It has -0 before 0, and NaN last.
    #[inline(always)]
    pub fn key(self, bits: u64) -> u64 {
        let flipped = bits ^ self.sign ^ if bits & self.sign == 0 { 0 } else { self.magnitude };
        flipped.wrapping_sub(self.negative_nans()) & self.all()
    }

    #[inline(always)]
    pub fn bits(self, key: u64) -> u64 {
        let bits = (key.wrapping_add(self.negative_nans()) & self.all()) ^ self.sign;
        bits ^ if bits & self.sign == 0 { 0 } else { self.magnitude }
    }

    /// A key in which -0 ties with 0, and every NaN with every other.
    #[inline(always)]
    pub fn tying_key(self, bits: u64) -> u64 {
        let key = self.key(if self.is_zero(bits) { 0 } else { bits });
        if bits & self.magnitude > self.infinity { self.all() } else { key }
    }

    #[inline(always)]
    pub fn is_zero(self, bits: u64) -> bool {
        bits & if self.magnitude == 0 { u64::MAX } else { self.magnitude } == 0
    }

    /// Declares what `order.cuh` needs.
    pub fn declare(self, parameters: Parameters) -> Parameters {
        (parameters.element("Bits", [U8, U16, U32, U64][self.size.ilog2() as usize]))
            .element("Key", if self.size == 8 { U64 } else { U32 })
            .words("MASKS", &[self.sign, self.magnitude, self.infinity])
    }
}
