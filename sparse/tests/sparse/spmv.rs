//! Products in every format, against sums over the entries.

use warpmath_sparse::device::{AnyDevice, Complex64, Cpu, Result, Scalar};
use warpmath_test_support::Layout::{self, *};
use warpmath_test_support::{RngExt, seeded};

use crate::harness::patterns::{self, DIA, HYPERSPARSE, MIXTURE, POPULAR, Pattern, band};
use crate::harness::product::Form::{Adjoint, Block, Transposed, Vector};
use crate::harness::product::Storage::{self, Analysed, Plain, Small};
use crate::harness::product::{Call, Form, Subject};
use crate::harness::{Values, each_type};

#[test]
fn every_pattern_multiplies_vectors() {
    each_type!(|dev| {
        for pattern in patterns::all() {
            for storage in [Small, Analysed, Plain] {
                let subject = Subject::<T>::new(dev, pattern, storage)?;
                subject.check(Vector.call())?;
                subject.check(Vector.update([Offset; 2]))?;
                subject.check(if storage == Plain { Adjoint } else { Transposed }.call())?;
            }
        }
        Ok(())
    });
}

#[test]
fn vectors_have_any_factors_and_strides() {
    let other = Complex64::new(-1.5, 0.5);
    let [zero, one, i] = [Complex64::ZERO, Complex64::ONE, Complex64::I];
    let cases = [
        ([other, zero], [Stepped, Reversed]),
        ([one, one], [Reversed, RowMajor]),
        ([zero, other], [RowMajor, Stepped]),
        ([zero, zero], [Offset, Offset]),
        // Neither may be taken for its real part.
        ([one + i, i], [RowMajor, Offset]),
    ];
    each_type!(|dev| {
        let hypersparse = Subject::<T>::new(dev, &HYPERSPARSE, Analysed)?;
        for (factors, layouts) in cases {
            hypersparse.check(Call { factors, layouts, ..Adjoint.call() })?;
        }
        let subject = Subject::<T>::new(dev, &MIXTURE, Analysed)?;
        for form in [Vector, Transposed, Adjoint] {
            for (factors, layouts) in cases {
                subject.check(Call { factors, layouts, ..form.call() })?;
            }
            subject.check(Call { broadcast: Some(0), ..form.update([RowMajor; 2]) })?;
        }
        Ok(())
    });
}

#[test]
fn every_pattern_multiplies_blocks() {
    each_type!(|dev| {
        let random = &mut seeded(size_of::<T>() as u64);
        for pattern in patterns::all() {
            let subjects =
                [Subject::<T>::new(dev, pattern, Analysed)?, Subject::new(dev, pattern, Small)?];
            // The reference is slow, so the widest blocks go to the smaller patterns.
            let size = pattern.shape[1] + 4 * (pattern.shape[0] + pattern.places.len());
            for k in [0, 1, 2, 3, 8, 17, 40].into_iter().filter(|&k| k == 2 || k * size < 950_000) {
                let layouts = [(); 2].map(|()| Layout::ALL[random.random_range(0..7)]);
                let is_fast = random.random_bool(0.5);
                let call = if is_fast { Block(k).call() } else { Block(k).update(layouts) };
                subjects.iter().try_for_each(|subject| subject.check(call))?;
            }
        }
        Ok(())
    });
}

#[test]
fn blocks_have_any_width_and_layout() {
    each_type!(|dev| {
        let long_row = patterns::all().find(|pattern| pattern.name == "half in one row").unwrap();
        Subject::<T>::new(dev, long_row, Plain)?.check(Block(40).update([RowMajor; 2]))?;
        let subject = Subject::<T>::new(dev, &MIXTURE, Analysed)?;
        subject.check(Block(17).update([RowMajor; 2]))?;
        for (k, layout) in
            [(8, Offset), (3, ColumnMajor), (2, Stepped), (2, Reversed), (4, PaddedRows)]
        {
            subject.check(Call { layouts: [layout; 2], ..Block(k).call() })?;
        }
        for axis in [0, 1] {
            subject.check(Call { broadcast: Some(axis), ..Block(2).update([RowMajor; 2]) })?;
        }
        Ok(())
    });
}

/// Puts NaN in many rows' way, and an infinity in so few that some long rows escape.
pub fn check_poison<T: Scalar>(
    dev: &AnyDevice,
    pattern: &Pattern,
    storage: Storage,
    form: Form,
) -> Result<()> {
    let mut subject = Subject::<T>::new(dev, pattern, storage)?;
    // With positive values, two infinities never cancel.
    let positive = Values::from_elem(vec![pattern.places.len()], 0.75.into());
    subject.set_values(&positive, dev, RowMajor)?;
    [(f64::NAN, 7), (f64::INFINITY, 211)].into_iter().try_for_each(|poison| {
        subject.check(Call { factors: [Complex64::ONE; 2], poison: Some(poison), ..form.call() })
    })
}

#[test]
fn nan_and_infinity_reach_only_the_rows_that_refer_to_them() {
    each_type!(|dev| {
        for pattern in patterns::all().filter(|pattern| pattern.places.len() < 20_000) {
            check_poison::<T>(dev, pattern, Analysed, Vector)?;
        }
        for (storage, form) in
            [(Analysed, Vector), (Plain, Vector), (Analysed, Adjoint), (Analysed, Block(3))]
        {
            check_poison::<T>(dev, &MIXTURE, storage, form)?;
        }
        check_poison::<T>(dev, &POPULAR, Analysed, Vector)
    });
}

#[test]
fn a_matrix_beyond_the_cache() -> Result<()> {
    let stencil = |random: &mut _, row| band(random, row, &[-900, 0, 1]);
    let pattern = Pattern::new("large stencil", [700_001; 2], &[DIA], stencil);
    let subject = Subject::<f64>::new(&Cpu::new().into(), &pattern, Analysed)?;
    subject.check(Call { layouts: [Offset; 2], ..Vector.call() })
}
