//! A cumulative sum of floats moves as that of a plain loop does.

use warpmath_elementwise::cumsum;
use warpmath_elementwise::device::ndarray::{ArrayD, Axis};
use warpmath_elementwise::device::{AnyDevice, Complex32, Device, Element, Result, bf16, f16};
use warpmath_test_support::{Placed, Random, RngExt, Target, devices, seeded};

/// Shapes and axes that reach both ways of taking lines, lane groups of several sizes, and chunks
/// of chunks on a GPU.
const PROBLEMS: [(&[usize], usize); 7] = [
    (&[200_003], 0),
    (&[2, 70_001], 1),
    (&[5000, 35], 0),
    (&[66_000, 2], 0),
    (&[300, 23], 1),
    (&[40, 700], 1),
    (&[3, 1100, 40], 1),
];

/// Most values are zero or too small to count, so that any disagreement between blocks shows.
fn weight(random: &mut Random) -> f64 {
    match random.random_range(0..4) {
        0 => random.random(),
        1 => random.random::<f64>() * 1e-17,
        _ => 0.0,
    }
}

/// `parts` gives the real numbers in an element, and `epsilon` is that of its type.
fn check<T: Element, const N: usize>(
    dev: &AnyDevice,
    (shape, axis): (&[usize], usize),
    mut draw: impl FnMut(&mut Random) -> T,
    parts: impl Fn(T) -> [f64; N],
    epsilon: f64,
) -> Result<()> {
    let random = &mut seeded(shape[0] as u64);
    let values = ArrayD::from_shape_simple_fn(shape, || draw(random));
    for is_dense in [true, false] {
        let mut place = || match is_dense {
            true => Placed::dense(dev, &values),
            false => Placed::anyhow(dev, random, &values, T::default()),
        };
        let (input, mut out) = (place(), place());
        cumsum(dev, axis as isize, &input, &mut out, |x| x)?;
        let sums = out.read();
        for (values, sums) in values.lanes(Axis(axis)).into_iter().zip(sums.lanes(Axis(axis))) {
            for part in 0..N {
                let (mut before, mut exact, mut lost, mut size) = (0.0, 0.0, 0.0, 0.0);
                for (at, (&value, &sum)) in values.iter().zip(sums).enumerate() {
                    let (value, sum) = (parts(value)[part], parts(sum)[part]);
                    let follows = (value < 0.0 || sum >= before) && (value > 0.0 || sum <= before);
                    assert!(follows, "{shape:?} at {at}: {before} + {value} is {sum}");
                    // Kahan's sum is the reference.
                    let next = exact + (value + lost);
                    (lost, exact, size) = (exact - next + (value + lost), next, size + value.abs());
                    let error = (sum - exact).abs();
                    assert!(
                        error <= 12.0 * epsilon * size,
                        "{shape:?} at {at}: {sum}, not {exact}"
                    );
                    before = sum;
                }
            }
        }
        if Target::of(dev) == Target::Emulator {
            break;
        }
    }
    Ok(())
}

#[test]
fn sums_of_weights_never_fall_and_stay_at_a_zero() -> Result<()> {
    for dev in devices() {
        for problem in PROBLEMS {
            check(&dev, problem, weight, |x| [x], f64::EPSILON)?;
            check(&dev, problem, |r| weight(r) as f32, |x| [x.into()], f32::EPSILON.into())?;
        }
        let half = |random: &mut Random| f16::from_f64(weight(random).round() * 0.3);
        check(&dev, PROBLEMS[0], half, |x| [x.into()], 1e-4)?;
        check(&dev, PROBLEMS[2], |r| bf16::from_f64(weight(r)), |x| [x.into()], 1e-3)?;
    }
    Ok(())
}

#[test]
fn each_part_follows_the_sign_of_its_value() -> Result<()> {
    let draw = |random: &mut Random| {
        let signed = weight(random) * if random.random() { 1.0 } else { -1.0 };
        Complex32::new(signed as f32, -weight(random) as f32)
    };
    for dev in devices() {
        for problem in &PROBLEMS[..3] {
            check(&dev, *problem, draw, |z| [z.re.into(), z.im.into()], f32::EPSILON.into())?;
        }
    }
    Ok(())
}

/// The CPU needs more than a million rows before the totals of its chunks are cut into chunks too.
#[test]
fn chunks_of_chunks_meet_without_a_fall() -> Result<()> {
    let dev = devices().remove(0);
    check(&dev, (&[1_100_000, 32], 0), |r| weight(r) as f32, |x| [x.into()], 3e-7)
}

#[test]
fn a_later_infinity_or_nan_leaves_the_sums_before_it() -> Result<()> {
    for dev in devices() {
        let mut values = vec![0.5f32; 100_000];
        (values[40_001], values[70_001]) = (f32::INFINITY, f32::NAN);
        let mut out = dev.zeros::<f32>(values.len())?;
        cumsum(&dev, 0, &dev.upload(&values)?, &mut out, |x| x)?;
        let mut expected = 0.0;
        for (value, sum) in values.into_iter().zip(out.to_vec()?) {
            expected += value;
            assert!(crate::same_bits_or_nan(sum, expected), "{sum} is not {expected}");
        }
    }
    Ok(())
}
