//! A value of any element type, as one word or two.
//!
//! A type of 8 or 16 bits is held in a word of 32, and narrowed again after each operation.

use bytemuck::pod_read_unaligned as read;
use warpmath_device::{bf16, f16};
use warpmath_runtime::ElementType::{self, Bf16, F16, I8, I16, I32, U8, U16, U32};

use super::word::Term;
use super::{ComplexWord, Word};
use crate::program::trace::{record, scalar};
use crate::program::{ElementPart, Op};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    pub element: ElementType,
    pub re: Word,
    pub im: Option<Word>,
}

/// The word that holds a part of an `element`.
pub(super) fn word_type(element: ElementType) -> ElementType {
    match element {
        I8 | I16 => I32,
        U8 | U16 => U32,
        _ => element.widened().real(),
    }
}

impl Value {
    pub fn real(word: Word) -> Self {
        Self { element: word.ty, re: word, im: None }
    }

    pub fn from_parts(element: ElementType, mut part: impl FnMut(usize) -> Word) -> Self {
        Self { element, re: part(0), im: (element.parts() == 2).then(|| part(1)) }
    }

    pub fn parts(self) -> impl Iterator<Item = Word> {
        [self.re].into_iter().chain(self.im)
    }

    pub fn part(self, index: usize) -> Word {
        self.parts().nth(index).unwrap_or_else(|| self.re.like(0u64))
    }

    pub fn pair(self) -> ComplexWord {
        ComplexWord { re: self.re, im: self.part(1) }
    }

    pub fn load(operand: usize, element: ElementType) -> Self {
        Self::from_parts(element, |index| {
            record(Op::Load(ElementPart { operand, element, index }), word_type(element), &[])
        })
    }

    pub fn look_up(operand: usize, element: ElementType, place: Word) -> Self {
        Self::from_parts(element, |index| {
            record(
                Op::Lookup(ElementPart { operand, element, index }),
                word_type(element),
                &[place],
            )
        })
    }

    pub fn scalar(element: ElementType, bytes: &[u8]) -> Self {
        let real = element.real();
        Self::from_parts(element, |index| {
            let bytes = &bytes[index * real.size()..][..real.size()];
            let narrow = match real {
                I8 => i32::from(read::<i8>(bytes)).cast_unsigned(),
                U8 => read::<u8>(bytes).into(),
                I16 => i32::from(read::<i16>(bytes)).cast_unsigned(),
                U16 => read::<u16>(bytes).into(),
                F16 => read::<f16>(bytes).to_f32().to_bits(),
                Bf16 => read::<bf16>(bytes).to_f32().to_bits(),
                _ if real.size() == 4 => read(bytes),
                _ => return scalar(real, read(bytes)),
            };
            scalar(word_type(real), narrow.into())
        })
    }

    pub fn one(element: ElementType) -> Self {
        Self::from_parts(element, |index| [1.0, 0.0][index].word(word_type(element)))
    }

    /// Applies `f` to each part, without narrowing. The type must hold every result of `f`.
    pub fn map_exactly(self, mut f: impl FnMut(Word) -> Word) -> Self {
        Self { re: f(self.re), im: self.im.map(f), ..self }
    }

    pub fn map(self, f: impl FnMut(Word) -> Word) -> Self {
        self.map_exactly(f).narrowed()
    }

    pub(super) fn narrowed(self) -> Self {
        let real = self.element.real();
        self.map_exactly(|word| if real.size() < 4 { word.unary(Op::Narrow(real)) } else { word })
    }

    pub fn with(self, ComplexWord { re, im }: ComplexWord) -> Self {
        Self { re, im: Some(im), ..self }.narrowed()
    }

    /// Applies a function that has a real and a complex form.
    pub fn apply(
        self,
        real: impl FnMut(Word) -> Word,
        complex: impl FnOnce(ComplexWord) -> ComplexWord,
    ) -> Self {
        if self.im.is_some() { self.with(complex(self.pair())) } else { self.map(real) }
    }

    /// Applies one of the four operators. Either side may be the real type of the other.
    pub fn arithmetic(self, op: Op, other: Self) -> Self {
        match (self.im, other.im, op) {
            (None, None, _) | (_, None, Op::Multiply | Op::Divide) => {
                self.map(|word| word.binary(op, other.re))
            }
            (Some(im), None, _) => self.with(ComplexWord { re: self.re.binary(op, other.re), im }),
            (None, _, Op::Add | Op::Multiply) => other.arithmetic(op, self),
            (_, _, Op::Multiply) => other.with(self.pair() * other.pair()),
            (_, _, Op::Divide) => other.with(self.pair() / other.pair()),
            (_, Some(im), _) => other.with(ComplexWord {
                re: self.re.binary(op, other.re),
                im: self.part(1).binary(op, im),
            }),
        }
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.apply(|x| x.fma(factor.re, addend.re), |z| z.fma(factor.pair(), addend.pair()))
    }

    pub fn equals(self, other: Self) -> Word {
        let real = self.re.equals(other.re);
        self.im.map_or(real, |im| real & im.equals(other.part(1)))
    }

    pub fn select(mask: Word, yes: Self, no: Self) -> Self {
        Self::from_parts(yes.element, |index| mask.select(yes.part(index), no.part(index)))
    }

    /// Shifts an integer. The count wraps at the width of its type.
    pub fn shift(self, op: Op, count: Self) -> Self {
        let bits = 8 * self.element.size() as u64;
        let count = count.re.cast(self.re.ty);
        self.map(|word| word.binary(op, if bits < 32 { count & (bits - 1) } else { count }))
    }

    /// Applies an `op` that reverses the order of an integer's bits or bytes.
    pub fn reverse(self, op: Op) -> Self {
        let spare = 32u64.saturating_sub(8 * self.element.size() as u64);
        self.map_exactly(|word| if spare > 0 { word.unary(op) >> spare } else { word.unary(op) })
    }
}
