//! Triangular solves, judged row by row on their residuals.

use warpmath_sparse::device::{AnyDevice, Complex64, Device, Result, Scalar};
use warpmath_sparse::{Csr, Triangular};
use warpmath_test_support::Layout::{self, Offset, Reversed, RowMajor, Stepped};
use warpmath_test_support::{cpu_with_threads, hardware, seeded};

use crate::harness::entries::{Entries, assert_close};
use crate::harness::patterns::{Pattern, band, scatter};
use crate::harness::{NAN, Round, Values, draw, draw_all, each_type, eps, place, read, rounded};

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub upper: bool,
    pub unit: bool,
}

/// Two wide levels, a chain, and another wide level, with long rows in all but the first.
pub fn levels(width: usize) -> Pattern {
    let chain = 2 * width..2 * width + 40;
    Pattern::new("levels", [chain.end + width; 2], &[], |random, row| match row {
        _ if row < width => Vec::new(),
        _ if row == chain.start + 20 => (0..row).collect(),
        _ if chain.contains(&row) => vec![row - 1, row / 2],
        _ => {
            let count = if row % 1000 == 1 { 200..900 } else { 1..6 };
            let last = if row < chain.start { 0 } else { chain.end - 1 };
            [scatter(random, count, 0..width), vec![last]].concat()
        }
    })
}

/// The triangle, and the matrix that holds it, with NaN in places that must be ignored.
fn triangle(below: &Pattern, kind: Kind, round: Round) -> [Entries; 2] {
    let (random, n) = (&mut seeded(7), below.shape[0]);
    // Rows that sum to less than the diagonal keep the solution in range.
    let mut lengths = vec![1.0; n];
    below.places.iter().for_each(|&(i, _)| lengths[i] += 1.0);
    let mut inside = below.entries(random, round).map(|i, _, value| round(value / lengths[i]));
    if kind.upper {
        inside.list.iter_mut().for_each(|(i, j, _)| (*i, *j) = (n - 1 - *i, n - 1 - *j));
    }
    let mut whole = inside.transposed().map(|_, _, _| NAN);
    whole.list.extend(&inside.list);
    for i in 0..n {
        let pivot = round((draw(random, round) + 2.5) * [1.0, -1.0][i % 2]);
        inside.list.push((i, i, if kind.unit { Complex64::ONE } else { pivot }));
        let stored =
            if kind.unit { [Some(NAN), Some(Complex64::ZERO), None][i % 3] } else { Some(pivot) };
        whole.list.extend(stored.map(|value| (i, i, value)));
    }
    [inside, whole]
}

/// Returns the solution.
pub fn check_solve<T: Scalar>(
    dev: &AnyDevice,
    below: &Pattern,
    kind: Kind,
    layouts: [Layout; 2],
) -> Result<Values> {
    println!("{} {:?}, {kind:?}, {layouts:?}", below.name, below.shape);
    let [inside, whole] = triangle(below, kind, rounded::<T>);
    let csr = whole.csr::<T>();
    let triangular = match (kind.upper, kind.unit) {
        (false, false) => Triangular::lower(dev, &csr),
        (false, true) => Triangular::unit_lower(dev, &csr),
        (true, false) => Triangular::upper(dev, &csr),
        (true, true) => Triangular::unit_upper(dev, &csr),
    }?;
    let b = draw_all(&mut seeded(8), rounded::<T>, &below.shape[..1]);
    let mut x = place::<T>(dev, layouts[1], &b.mapv(|_| NAN));
    triangular.solve(&place::<T>(dev, layouts[0], &b), &mut x)?;
    let x = read(&x);
    let product = inside.product([Complex64::ONE, Complex64::ZERO], &x, &b);
    assert_close(&b, &product, eps::<T>(), &|_| false);
    Ok(x)
}

#[test]
fn every_kind_of_triangle_is_solved() {
    let banded = |name, n, offsets: &[isize]| {
        Pattern::new(name, [n; 2], &[], |random, row| band(random, row, offsets))
    };
    let patterns = [
        levels(3000),
        Pattern::new("chain", [3000; 2], &[], |_, row| Vec::from_iter(row.checked_sub(1))),
        Pattern::new("full", [70; 2], &[], |_, row| (0..row).collect()),
        banded("narrow levels", 2000, &[-90, -41, -37]),
        banded("diagonal", 300, &[]),
        banded("one row", 1, &[]),
        banded("no rows", 0, &[]),
    ];
    let layouts = [[RowMajor; 2], [Stepped, Offset], [Offset, Reversed], [Reversed, Stepped]];
    each_type!(|dev| {
        for (turn, below) in patterns.iter().enumerate() {
            for case in 0..4 {
                let kind = Kind { upper: case / 2 == 1, unit: case % 2 == 1 };
                check_solve::<T>(dev, below, kind, layouts[(turn + case) % 4])?;
            }
        }
        Ok(())
    });
}

/// A grid is the pattern whose blocks the threads of a CPU share.
#[test]
fn a_grid_has_the_same_bits_with_any_threads() -> Result<()> {
    let grid = Pattern::new("grid", [216_000; 2], &[], |_, row| {
        [1, 60, 3600]
            .into_iter()
            .filter(|step| row / step % 60 > 0)
            .map(|step| row - step)
            .collect()
    });
    for upper in [false, true] {
        let solve = |threads| {
            let dev = cpu_with_threads(threads).to_any();
            check_solve::<f32>(&dev, &grid, Kind { upper, unit: false }, [RowMajor; 2])
        };
        assert!(solve(1)? == solve(4)?);
    }
    Ok(())
}

/// A GPU takes bits that are all set to mean that an unknown is missing, and limits a launch's levels.
#[test]
fn any_nan_passes_along_a_long_chain() -> Result<()> {
    const N: usize = 40_000;
    let csr = Csr::from_triplets([N; 2], (1..N).map(|row| (row, row - 1, -1.0)))?;
    let b = Vec::from_iter((0..N).map(|row| if row == N - 9 { f64::from_bits(!0) } else { 1.0 }));
    for dev in &hardware() {
        let mut x = dev.zeros(N)?;
        Triangular::unit_lower(dev, &csr)?.solve(&dev.upload(&b)?, &mut x)?;
        let is_right =
            |(row, x): (usize, f64)| if row < N - 9 { x == (row + 1) as f64 } else { x.is_nan() };
        assert!(x.to_vec()?.into_iter().enumerate().all(is_right));
    }
    Ok(())
}
