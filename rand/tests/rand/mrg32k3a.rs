//! MRG32k3a against L'Ecuyer's published values.

use rand::Rng;
use warpmath_rand::device::{Cpu, Device, Result};
use warpmath_rand::{Bits, Mrg32k3a, Normal, Uniform};
use warpmath_test_support::{Target, data_folder, devices};

fn standard() -> Mrg32k3a {
    Mrg32k3a::from_state([12345; 6]).unwrap()
}

fn read(name: &str) -> String {
    std::fs::read_to_string(data_folder().join("random").join(name)).unwrap().replace("\r\n", "\n")
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn the_first_values_and_the_check_sum_hold() -> Result<()> {
    let text = read("mrg32k3a-check.txt");
    let numbers = |kind| {
        text.lines().filter_map(move |line| line.strip_prefix(kind)).map(|rest| {
            Vec::from_iter(rest.split(' ').map(|number| number.parse::<f64>().unwrap()))
        })
    };
    let (first, sum) =
        (Vec::from_iter(numbers("out ").map(|line| line[2])), numbers("sum ").next().unwrap());
    assert_eq!(first.len(), 5);
    for dev in devices() {
        let is_whole = Target::of(&dev) != Target::Emulator;
        let mut values = dev.zeros(if is_whole { sum[0] as usize } else { 5 })?;
        standard().fill_u01(&dev, &mut values)?;
        let values = values.to_vec()?;
        assert_eq!(values[..5], first);
        assert!(!is_whole || (values.iter().sum::<f64>() - sum[1]).abs() < 0.005);
    }
    Ok(())
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn streams_and_skips_are_those_of_rngstreams() -> Result<()> {
    let text = read("mrg32k3a-rngstreams-output.txt");
    let listed = |generator: &Mrg32k3a| {
        let state = generator.state().map(|value| value.to_string()).join(", ");
        text.contains(&format!("{{ {state} }}"))
    };
    assert!((0..3).all(|stream| listed(&standard().with_stream(stream))));
    let mut first = [0.0];
    standard().with_stream(2).with_substream(4).fill_u01(&Cpu::new(), &mut first)?;
    assert!(text.contains(&format!("fourth SubStream:\n{:.13}\n", first[0])), "{first:?}");
    let (mut generator, mut values) = (standard(), [0.0; 35]);
    generator.fill_u01(&Cpu::new(), &mut values)?;
    assert!(listed(&generator));
    let dice: f64 = values.iter().map(|u| 1.0 + (10.0 * u).floor()).sum();
    assert!(text.contains(&format!("sum of 35 integers in [1, 10] = {dice}\n")));
    generator.fill_u01(&Cpu::new(), &mut values[..1])?;
    assert!(text.contains(&format!("g1.RandU01 () = {:.14}", values[0])));
    Ok(())
}

#[test]
fn fills_follow_the_recurrences() -> Result<()> {
    const M: [i128; 2] = [4_294_967_087, 4_294_944_443];
    let start = Mrg32k3a::new(5).with_stream(u64::MAX).with_substream(3);
    let outputs = Vec::from_iter((0..140_001).scan(start.state().map(i128::from), |x, _| {
        let first = (1_403_580 * x[1] - 810_728 * x[0]).rem_euclid(M[0]);
        let second = (527_612 * x[5] - 1_370_589 * x[3]).rem_euclid(M[1]);
        *x = [x[1], x[2], first, x[4], x[5], second];
        Some((first - second - 1).rem_euclid(M[0]) + 1)
    }));
    let word = |z: i128| (z - 1 + ((209 * (z - 1) + (1 << 31)) >> 32)) as u32;
    for dev in devices() {
        let (mut words, mut units) = (dev.zeros::<u32>(140_000)?, dev.zeros(140_000)?);
        let mut generator = start.clone();
        generator.fill(&dev, &Bits, &mut words)?;
        start.clone().fill_u01(&dev, &mut units)?;
        assert!(words.to_vec()?.into_iter().zip(&outputs).all(|(got, &z)| got == word(z)));
        assert!(
            units
                .to_vec()?
                .into_iter()
                .zip(&outputs)
                .all(|(got, &z)| got == z as f64 * 2.328_306_549_295_728e-10)
        );
        assert_eq!(generator.next_u32(), word(outputs[140_000]));
    }
    Ok(())
}

#[test]
fn substreams_and_streams_follow_on_from_each_other() {
    let mut far = standard();
    far.seek(1 << 76);
    assert_eq!(far.state(), standard().with_substream(1).state());
    assert_eq!(standard().with_substream(1 << 51).state(), standard().with_stream(1).state());
}

#[test]
fn the_extreme_words_stay_in_range_on_every_device() -> Result<()> {
    let ends = [
        ([0, 3747216340, 1, 0, 1, 0], 0, 1.0, -1.0),
        ([0, 0, 1, 0, 1, 0], u32::MAX, 2f32.next_down(), 1.0),
    ];
    for (state, word, uniform, side) in ends {
        let generator = Mrg32k3a::from_state(state)?;
        assert_eq!(generator.clone().next_u32(), word);
        for dev in devices() {
            let mut value = dev.zeros::<f32>(1)?;
            generator.clone().fill(&dev, &Uniform::new(1.0, 2.0)?, &mut value)?;
            assert_eq!(value.to_vec()?, [uniform]);
            generator.clone().fill(&dev, &Normal::new(0.0, 1.0)?, &mut value)?;
            assert!((value.to_vec()?[0] * side - 6.230_26).abs() < 1e-5);
        }
    }
    Ok(())
}
