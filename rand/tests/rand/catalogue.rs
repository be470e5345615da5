//! Every generator and every kind of distribution, for the tests that hold for all of them.

use warpmath_rand::device::{AnyDevice, AsViewMut, Device, Element, Result};
use warpmath_rand::*;

pub const DIMENSIONS: usize = 5;

#[derive(Clone, Debug)]
pub enum Generator {
    Philox(Philox),
    Philox4x64(Philox4x64),
    Mrg32k3a(Mrg32k3a),
    Sobol(Sobol),
    Xorwow(Xorwow),
    Pcg64(Pcg64),
}

impl Generator {
    pub fn all() -> [Self; 7] {
        [
            Self::Philox(Philox::new(11).with_stream(3)),
            Self::Philox4x64(Philox4x64::new(12).with_stream(4)),
            Self::Mrg32k3a(Mrg32k3a::new(13).with_stream(5).with_substream(6)),
            Self::Sobol(Sobol::new(DIMENSIONS).unwrap()),
            Self::Sobol(Sobol::new(DIMENSIONS).unwrap().scrambled(14)),
            Self::Xorwow(Xorwow::new(15).with_stream(7)),
            Self::Pcg64(Pcg64::new(16).with_stream(8)),
        ]
    }

    /// A copy, which is past the origin if the distribution of that `name` would refuse it.
    fn ready_for(&self, name: &str) -> Self {
        let mut generator = self.clone();
        if let Self::Sobol(sobol) = &mut generator
            && name.contains("Normal")
            && sobol.to_bytes() == Sobol::new(DIMENSIONS).unwrap().to_bytes()
        {
            sobol.seek(1);
        }
        generator
    }

    pub fn fill<T: Element>(
        &mut self,
        dev: &AnyDevice,
        from: &impl Distribution<T>,
        out: &mut impl AsViewMut<Elem = T>,
    ) -> Result<()> {
        match self {
            Self::Philox(generator) => generator.fill(dev, from, out),
            Self::Philox4x64(generator) => generator.fill(dev, from, out),
            Self::Mrg32k3a(generator) => generator.fill(dev, from, out),
            Self::Sobol(generator) => generator.fill(dev, from, out),
            Self::Xorwow(generator) => generator.fill(dev, from, out),
            Self::Pcg64(generator) => generator.fill(dev, from, out),
        }
    }

    /// `rows` of [`DIMENSIONS`] values.
    pub fn draw<T: Element>(
        &mut self,
        dev: &AnyDevice,
        from: &impl Distribution<T>,
        rows: usize,
    ) -> Vec<T> {
        let mut out = dev.zeros([rows, DIMENSIONS]).unwrap();
        self.fill(dev, from, &mut out).unwrap();
        out.to_vec().unwrap()
    }
}

pub trait Visitor {
    fn visit<T: Element>(&mut self, generator: Generator, name: &str, from: impl Distribution<T>);
}

pub fn visit_all(visitor: &mut impl Visitor) -> Result<()> {
    for generator in Generator::all() {
        macro_rules! each {
            ($($value:ty: $from:expr;)*) => {$(
                let name = stringify!($value: $from);
                visitor.visit::<$value>(generator.ready_for(name), name, $from);
            )*};
        }
        each! {
            u32: Bits;
            u64: Bits;
            f32: Uniform::new(-0.3, 1.9)?;
            f64: Uniform::new(-0.3, 1.9)?;
            f32: Normal::new(0.1, 1.7)?;
            f64: Normal::new(0.1, 1.7)?;
            f64: Normal::new(0.0, 1.0)?;
            f32: LogNormal::new(0.1, 30.0)?;
            f64: LogNormal::new(0.1, 250.0)?;
            f32: Exponential::new(0.3)?;
            f64: Exponential::new(0.3)?;
            i16: UniformInt::new(-7, 1000)?;
            u64: UniformInt::inclusive(5, 3 << 62)?;
            u8: Bernoulli::new(0.3)?;
        }
        if !matches!(generator, Generator::Sobol(_)) {
            each! {
                f32: Gamma::new(0.4, 2.5)?;
                f64: Gamma::new(7.3, 2.5)?;
                f32: Poisson::new(3.7)?;
                u32: Poisson::new(41.5)?;
                i32: Binomial::new(30, 0.9)?;
                f64: Binomial::new(1_000_000_000_000, 0.6)?;
            }
        }
    }
    Ok(())
}

/// FNV-1a over the bytes of `values`.
pub fn hash<T: Element>(start: u64, values: &[T]) -> u64 {
    let bytes: &[u8] = bytemuck::cast_slice(values);
    bytes.iter().fold(start, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}
