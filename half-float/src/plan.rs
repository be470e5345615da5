//! A conversion as plain data.
//!
//! Hardware converts to nearest. In any other mode a [`Rule`] first rounds each value, as an `f64`,
//! to one that the new type holds.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Rounding, bf16, f16};
use warpmath_runtime::cuda::cuda_struct;
use warpmath_runtime::{ElementType, FROM, Layout, Loop, LoopNest, TO};

use crate::conversion::{Conversion, Mode};

/// The third operand of the nest: an element's place in row-major order, if the rule needs that.
pub(crate) const POSITION: usize = 2;

/// The step of SplitMix64's counter, and the shifts and factors of its split_mix.
pub(crate) const GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;
pub(crate) const SHIFTS: [u32; 3] = [30, 27, 31];
pub(crate) const FACTORS: [u64; 2] = [0xBF58_476D_1CE4_E5B9, 0x94D0_49BB_1331_11EB];

/// The types, the rounding and the loops of one conversion.
pub(crate) struct Plan {
    /// The real type of the results.
    pub to: ElementType,
    /// The real type of the values.
    pub from: ElementType,
    /// The real values in an element: 2 if it is complex, and else 1.
    pub parts: usize,
    pub method: Method,
    pub rule: Rule,
    pub nest: LoopNest<3>,
}

/// How much of its [`Rule`] a conversion needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    /// Rounds to nearest, and needs no rule.
    Nearest,
    /// Clamps to the limits, and then rounds to nearest.
    Clamped,
    /// Clamps, and rounds by the fixed thresholds.
    Directed,
    /// Clamps, and rounds by a random threshold for each value.
    Stochastic,
}

/// The constants of a rounding mode. Each pair is for positive and for negative values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rule {
    /// What the absolute value of a finite number is clamped to.
    pub limits: [f64; 2],
    /// A value rounds away from zero if it is further than this share of the way to that neighbour.
    pub thresholds: [f64; 2],
    /// The smallest normal value of the new type.
    pub smallest_normal: f64,
    /// The distance from 1 to the next value of the new type.
    pub epsilon: f64,
    /// The counter of the random numbers at position 0.
    pub key: u64,
}
cuda_struct!(Rule { limits, thresholds, smallest_normal, epsilon, key });

/// The precision and the range of a floating-point type.
struct FloatFormat {
    epsilon: f64,
    smallest_normal: f64,
    largest: f64,
}

impl FloatFormat {
    #[inline]
    fn of(real: ElementType) -> Self {
        let [epsilon, smallest_normal, largest] = match real {
            ElementType::F16 => [f16::EPSILON, f16::MIN_POSITIVE, f16::MAX].map(f16::to_f64_const),
            ElementType::Bf16 => {
                [bf16::EPSILON, bf16::MIN_POSITIVE, bf16::MAX].map(bf16::to_f64_const)
            }
            ElementType::F32 => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
            _ => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
        };
        Self { epsilon, smallest_normal, largest }
    }
}

/// The output function of SplitMix64.
fn split_mix(counter: u64) -> u64 {
    let round = |bits: u64, index: usize| bits ^ bits >> SHIFTS[index];
    round(round(round(counter, 0).wrapping_mul(FACTORS[0]), 1).wrapping_mul(FACTORS[1]), 2)
}

impl Plan {
    /// `types` and `layouts` are indexed by [`TO`] and [`FROM`]. Both layouts have one shape.
    #[inline]
    pub fn new(conversion: &Conversion, types: [ElementType; 2], layouts: [&Layout; 2]) -> Self {
        let (to, from) = (types[TO].real(), types[FROM].real());
        let is_exact = to == from || to.size() > from.size();
        let (method, rounds_away, seed) = match conversion.mode {
            _ if is_exact => (Method::Nearest, [true; 2], 0),
            Mode::Stochastic { seed } => (Method::Stochastic, [true; 2], seed),
            Mode::Fixed(Rounding::TowardZero) => (Method::Directed, [false; 2], 0),
            Mode::Fixed(Rounding::Up) => (Method::Directed, [true, false], 0),
            Mode::Fixed(Rounding::Down) => (Method::Directed, [false, true], 0),
            Mode::Fixed(_) if conversion.saturates => (Method::Clamped, [true; 2], 0),
            Mode::Fixed(_) => (Method::Nearest, [true; 2], 0),
        };
        let FloatFormat { epsilon, smallest_normal, largest } = FloatFormat::of(to);
        let limit = |away| if away && !conversion.saturates { f64::INFINITY } else { largest };
        let rule = Rule {
            limits: rounds_away.map(limit),
            thresholds: rounds_away.map(|away| if away { 0.0 } else { 1.0 }),
            smallest_normal,
            epsilon,
            key: split_mix(seed).wrapping_add(GAMMA),
        };
        let shape = layouts[TO].shape();
        let nest = LoopNest::in_memory_order(shape.len(), |axis| {
            let Loop { len, strides: [to, from] } = Loop::along(axis, layouts);
            let position = match method {
                Method::Stochastic => shape[axis + 1..].iter().product::<usize>() as isize,
                _ => to,
            };
            Loop { len, strides: [to, from, position] }
        });
        Self { to, from, parts: types[TO].parts(), method, rule, nest }
    }

    /// A plan with the same rounding, in which every overflow gives an infinity.
    pub fn overflowing(self) -> Self {
        Self { rule: Rule { limits: [f64::INFINITY; 2], ..self.rule }, ..self }
    }
}
