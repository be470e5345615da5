//! The generators as `rand` sees them, and their saved states.

use rand::{Rng, RngExt, SeedableRng};
use warpmath_rand::device::{Cpu, ErrorKind, Result};
use warpmath_rand::{Bits, Mrg32k3a, Pcg64, Philox, Philox4x64, Sobol, Xorwow};
use warpmath_test_support::assert_error;

macro_rules! for_each_generator {
    ($name:ident, |$generator:ident: $kind:ident| $body:block) => {
        #[test]
        fn $name() -> Result<()> {
            for_each_generator!(@each $generator, $kind, $body, Philox, Philox4x64, Mrg32k3a, Xorwow, Pcg64);
            Ok(())
        }
    };
    (@each $generator:ident, $kind:ident, $body:block, $($each:ty),*) => {$({
        type $kind = $each;
        let mut $generator = $kind::seed_from_u64(9).with_stream(2);
        $body
    })*};
}

for_each_generator!(single_draws_and_fills_take_the_same_words, |generator: Kind| {
    let mut words = [0u32; 40];
    Kind::new(9).with_stream(2).fill(&Cpu::new(), &Bits, &mut words)?;
    assert_eq!(generator.next_u32(), words[0]);
    assert_eq!(generator.next_u64(), u64::from(words[2]) << 32 | u64::from(words[1]));
    let (mut filled, mut bytes) = ([0u32; 7], [0; 6]);
    generator.fill(&Cpu::new(), &Bits, &mut filled)?;
    generator.fill_bytes(&mut bytes);
    assert!(filled == words[3..10] && bytes == bytemuck::cast_slice(&words[10..])[..6]);
    assert!(words[12..].iter().all(|&word| word == generator.next_u32()));
    generator.seek(5);
    assert_eq!((generator.next_u32(), generator.position()), (words[5], 6));
    assert_ne!(generator.with_stream(3).next_u32(), words[6]);
});

for_each_generator!(rand_distr_samples_from_them, |generator: Kind| {
    let beta = rand_distr::Beta::new(2.0, 6.0).unwrap();
    let mean = (0..10_000).map(|_| generator.sample::<f64, _>(beta)).sum::<f64>() / 1e4;
    assert!((mean - 0.25).abs() < 0.006, "{mean} from {}", std::any::type_name::<Kind>());
});

for_each_generator!(a_restored_state_goes_on_where_it_was_saved, |generator: Kind| {
    generator.seek(u128::MAX - 2);
    generator.next_u32();
    let saved = generator.to_bytes();
    let mut restored = Kind::from_bytes(&saved)?;
    assert_eq!(restored, generator);
    assert!((0..20).all(|_| restored.next_u32() == generator.next_u32()));
    assert_eq!(Kind::from_bytes(&generator.to_bytes())?, generator);
    for bad in [&saved[..saved.len() - 1], &saved[1..], &[], &Sobol::new(1)?.to_bytes()] {
        assert_error(Kind::from_bytes(bad), ErrorKind::Parse, &["from_bytes", "`bytes`"]);
    }
});

#[test]
fn saved_states_have_the_documented_form() -> Result<()> {
    let form = |tag: &str, fields: &[u64]| [tag.as_bytes(), bytemuck::cast_slice(fields)].concat();
    let (mut philox, mut wide) =
        (Philox::new(1).with_stream(2), Philox4x64::from_key([1, 2], [3, 4, 5, 6]).with_stream(7));
    let mut mrg = Mrg32k3a::from_state([1, 2, 3, 4, 5, 6])?.with_stream(7).with_substream(8);
    let mut sobol = Sobol::new(3)?.scrambled(4);
    philox.seek(4 << 64 | 3);
    wide.seek(9 << 64 | 8);
    mrg.seek(10 << 64 | 9);
    sobol.seek(5);
    let (mut xorwow, mut pcg) = (
        Xorwow::new(1).with_stream(2),
        Pcg64::from_state(2 << 64 | 1, 4 << 64 | 3)?.with_stream(5),
    );
    xorwow.seek(4 << 64 | 3);
    pcg.seek(7 << 64 | 6);
    assert_eq!(xorwow.to_bytes(), form("XORWOW        v1", &[1, 2, 3, 4]));
    assert_eq!(pcg.to_bytes(), form("PCG64         v1", &[1, 2, 3, 4, 5, 6, 7]));
    assert_error(
        Pcg64::from_bytes(&form("PCG64         v1", &[2; 7])),
        ErrorKind::InvalidArgument,
        &["odd"],
    );
    assert_eq!(philox.to_bytes(), form("Philox4x32-10 v1", &[1, 2, 3, 4]));
    assert_eq!(wide.to_bytes(), form("Philox4x64-10 v1", &[1, 2, 3, 4, 5, 6, 7, 8, 9]));
    assert_eq!(mrg.to_bytes(), form("MRG32k3a      v1", &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]));
    assert_eq!(sobol.to_bytes(), form("Sobol         v1", &[3, 1, 4, 5]));
    assert_eq!(Philox4x64::from_bytes(&wide.to_bytes())?, wide);
    assert_eq!(Mrg32k3a::from_bytes(&mrg.to_bytes())?, mrg);
    assert_eq!(Sobol::from_bytes(&sobol.to_bytes())?.to_bytes(), sobol.to_bytes());
    assert_error(
        Sobol::from_bytes(&form("Sobol         v1", &[3, 2, 4, 5])),
        ErrorKind::Parse,
        &["flag"],
    );
    assert_error(
        Mrg32k3a::from_bytes(&form("MRG32k3a      v1", &[0; 10])),
        ErrorKind::InvalidArgument,
        &["zero"],
    );
    Ok(())
}
