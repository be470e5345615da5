//! A fill that finds no room for its table is an error, and can be tried again.

use warpmath_rand::device::{Cpu, ErrorKind, Result};
use warpmath_rand::{Bits, Sobol};
use warpmath_test_support::{assert_error, with_ration};

#[test]
fn sobol_without_room_for_its_table_loses_nothing() -> Result<()> {
    for dimensions in [1, 300, 21_201] {
        let (cpu, mut sobol) = (Cpu::with_threads(1)?, Sobol::new(dimensions)?.scrambled(1));
        let mut out = warpmath_rand::device::ndarray::Array2::from_elem((2, dimensions), 7u32);
        let mut expected = out.clone();
        sobol.clone().fill(&cpu, &Bits, &mut expected)?;

        let refused = with_ration(0, 4097, || sobol.fill(&cpu, &Bits, &mut out));
        assert_error(refused, ErrorKind::OutOfMemory, &["fill"]);
        assert!(sobol.position() == 0 && out.iter().all(|&word| word == 7));
        sobol.fill(&cpu, &Bits, &mut out)?;
        assert_eq!(out, expected);
    }
    Ok(())
}
