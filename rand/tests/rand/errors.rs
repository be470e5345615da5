//! Bad parameters and outputs are refused, with nothing changed.

use warpmath_rand::device::ErrorKind::{InvalidArgument, Shape, TooLarge};
use warpmath_rand::device::{AnyDevice, Cpu, Device, Real, Result};
use warpmath_rand::*;
use warpmath_test_support::{assert_error, devices};

#[test]
fn bad_parameters_are_refused_when_a_distribution_is_made() {
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert_error(Normal::new(0.0, bad), InvalidArgument, &["Normal::new", "`std_dev`"]);
        assert_error(LogNormal::new(0.0, bad), InvalidArgument, &["LogNormal::new", "`sigma`"]);
        assert_error(Exponential::new(bad), InvalidArgument, &["Exponential::new", "`rate`"]);
        assert_error(Gamma::new(bad, 1.0), InvalidArgument, &["Gamma::new", "`shape`"]);
        assert_error(Gamma::new(1.0, bad), InvalidArgument, &["Gamma::new", "`scale`"]);
        assert_error(Poisson::new(bad), InvalidArgument, &["Poisson::new", "`mean`"]);
        assert_error(Bernoulli::new(bad), InvalidArgument, &["Bernoulli::new", "`p`"]);
        assert_error(Binomial::new(3, bad), InvalidArgument, &["Binomial::new", "`p`"]);
    }
    assert_error(Normal::new(f32::NAN, 1.0), InvalidArgument, &["`mean`"]);
    assert_error(Normal::new(0.0f32, 1e38), InvalidArgument, &["finite"]);
    assert_error(Exponential::new(0.0), InvalidArgument, &["`rate`"]);
    assert_error(Gamma::new(1e10f32, 1e30), InvalidArgument, &["`scale`"]);
    assert_error(Poisson::new(1e37), InvalidArgument, &["1e37", "1e15"]);
    assert_error(Binomial::new(u64::MAX, 0.5), InvalidArgument, &["`trials`"]);
    assert_error(UniformInt::new(3u8, 3), InvalidArgument, &["`low`", "`high`"]);
    assert_error(UniformInt::inclusive(0i64, -1), InvalidArgument, &["`low`", "`high`"]);
}

#[test]
fn bad_generators_are_refused() {
    for dimensions in [0, 21_202] {
        assert_error(Sobol::new(dimensions), InvalidArgument, &["`dimensions`", "21201"]);
    }
    for state in [
        [0, 0, 0, 1, 1, 1],
        [1, 1, 1, 0, 0, 0],
        [1, 4_294_967_087, 1, 1, 1, 1],
        [1, 1, 1, 1, 1, 4_294_944_443],
    ] {
        assert_error(Mrg32k3a::from_state(state), InvalidArgument, &["from_state", "below"]);
    }
}

#[test]
fn a_refused_fill_leaves_the_output_and_the_position() -> Result<()> {
    for dev in devices() {
        let (mut out, mut philox) = (dev.full([4, 3], 7i8)?, Philox::new(1));
        assert_error(
            philox.fill(&dev, &Poisson::new(100.0)?, &mut out),
            InvalidArgument,
            &["i8", "268"],
        );
        assert_error(
            philox.fill(&dev, &Binomial::new(128, 0.99)?, &mut out),
            InvalidArgument,
            &["i8", "128"],
        );

        let (coin, mut sobol, mut mrg) = (Bernoulli::new(0.5)?, Sobol::new(3)?, Mrg32k3a::new(1));
        assert_error(Sobol::new(4)?.fill(&dev, &coin, &mut out), Shape, &["[4, 3]", "[points, 4]"]);
        assert_error(
            sobol.fill(&dev, &Poisson::new(1.0)?, &mut out),
            InvalidArgument,
            &["Poisson"],
        );
        sobol.seek((1 << 32) - 3);
        assert_error(sobol.fill(&dev, &coin, &mut out), TooLarge, &["2^32"]);
        mrg.seek(u128::MAX - 5);
        assert_error(mrg.fill(&dev, &coin, &mut out), TooLarge, &["2^128"]);

        assert_eq!(
            (philox.position(), sobol.position(), mrg.position()),
            (0, (1 << 32) - 3, u128::MAX - 5)
        );
        assert_eq!(out.to_vec()?, [7; 12]);
    }
    Ok(())
}

#[test]
fn the_origin_has_no_normal_value() -> Result<()> {
    fn check<T: Real>(dev: &AnyDevice, from: impl Distribution<T>) -> Result<()> {
        let (mut sobol, mut out) = (Sobol::new(2)?, dev.full([3, 2], T::of(7.0))?);
        assert_error(sobol.fill(dev, &from, &mut out), InvalidArgument, &["scrambled", "seek(1)"]);
        let mut restored = Sobol::from_bytes(&sobol.to_bytes())?;
        assert_error(restored.fill(dev, &from, &mut out), InvalidArgument, &["origin"]);
        assert_eq!((sobol.position(), out.to_vec()?), (0, vec![T::of(7.0); 6]));

        sobol.fill(dev, &from, &mut dev.zeros([0, 2])?)?;
        sobol.clone().scrambled(1).fill(dev, &from, &mut out)?;
        sobol.seek(1);
        sobol.fill(dev, &from, &mut out)
    }
    for dev in devices() {
        check(&dev, Normal::new(0.0f32, 1.0)?)?;
        check(&dev, LogNormal::new(0.0f64, 1.0)?)?;
    }
    Ok(())
}

#[test]
fn counts_are_refused_where_f32_has_gaps() -> Result<()> {
    const LAST: u64 = 1 << 24;
    for dev in devices() {
        let (mut out, mut philox) = (dev.full(3, 7f32)?, Philox::new(1));
        for (trials, p) in [(LAST + 1, 1.0), (LAST + 3, 0.9), (1 << 40, 0.001)] {
            let refused = philox.fill(&dev, &Binomial::new(trials, p)?, &mut out);
            assert_error(refused, InvalidArgument, &["f32", "16777216", "f64"]);
        }
        // The mean fits, and half of the values would not.
        let poisson = Poisson::new(LAST as f64)?;
        assert_error(philox.fill(&dev, &poisson, &mut out), InvalidArgument, &["f32"]);
        assert_error(Mrg32k3a::new(1).fill(&dev, &poisson, &mut out), InvalidArgument, &["f32"]);
        assert_error(Philox4x64::new(1).fill(&dev, &poisson, &mut out), InvalidArgument, &["f32"]);
        assert_eq!((philox.position(), out.to_vec()?), (0, vec![7.0; 3]));

        philox.fill(&dev, &Binomial::new(LAST, 1.0)?, &mut out)?;
        assert_eq!(out.to_vec()?, [LAST as f32; 3]);
        let (rare, mut counts) = (Binomial::new(1 << 40, 1e-5)?, [0u64; 3]);
        philox.clone().fill(&Cpu::new(), &rare, &mut counts)?;
        philox.fill(&dev, &rare, &mut out)?;
        assert!(out.to_vec()?.into_iter().map(|count| count as u64).eq(counts));
    }
    Ok(())
}
