//! The sparse matrices that cases name. Generated ones have random values.

use anyhow::{Result, bail, ensure};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use warpmath::Real;
use warpmath::sparse::Csr;

use crate::cases::size;

pub(crate) fn named<T: Real>(name: &str) -> Result<Csr<T>> {
    if let Some(path) = name.strip_prefix("file:") {
        return Ok(Csr::read_matrix_market(path)?);
    }
    match name.split(':').collect::<Vec<_>>()[..] {
        ["stencil7", side] => stencil(size(side)?, 1),
        ["stencil27", side] => stencil(size(side)?, 3),
        ["mesh", points] => mesh(size(points)?),
        ["rmat", scale, degree] => rmat(size(scale)?, size(degree)?),
        _ => bail!(
            "the matrix is {name:?}; expected stencil7:N, stencil27:N, mesh:N, rmat:SCALE:DEGREE \
             or file:PATH"
        ),
    }
}

fn with_values<T: Real>(
    rows: usize,
    places: impl IntoIterator<Item = (usize, usize)>,
) -> Result<Csr<T>> {
    let mut random = Random::seed_from_u64(2);
    Ok(Csr::from_triplets(
        [rows; 2],
        places
            .into_iter()
            .map(|(row, column)| (row, column, T::of(random.random_range(-1.0..1.0)))),
    )?)
}

/// The moves to a cell itself and to its neighbours that change at most `axes` coordinates.
fn moves(axes: usize) -> Vec<[isize; 3]> {
    let all = (0..27).map(|index| [index / 9 - 1, index / 3 % 3 - 1, index % 3 - 1]);
    all.filter(|steps| steps.iter().filter(|&&step| step != 0).count() <= axes).collect()
}

/// The numbers of the cells of a cubic grid that `moves` reach from `cell`.
fn neighbours(side: usize, cell: [usize; 3], moves: &[[isize; 3]]) -> impl Iterator<Item = usize> {
    moves.iter().filter_map(move |steps| {
        (0..3).try_fold(0, |number, axis| {
            Some(
                number * side
                    + cell[axis].checked_add_signed(steps[axis]).filter(|&at| at < side)?,
            )
        })
    })
}

fn stencil<T: Real>(side: usize, axes: usize) -> Result<Csr<T>> {
    ensure!(side <= 1024, "the grid is {side} cells a side; expected at most 1024");
    let moves = &moves(axes);
    let row = |row| {
        neighbours(side, [row / side / side, row / side % side, row % side], moves)
            .map(move |column| (row, column))
    };
    with_values(side.pow(3), (0..side.pow(3)).flat_map(row))
}

/// Random points of the unit cube in Morton order, each joined to about 15 others.
fn mesh<T: Real>(count: usize) -> Result<Csr<T>> {
    let mut random = Random::seed_from_u64(1);
    let mut points: Vec<[f64; 3]> = (0..count).map(|_| random.random()).collect();
    points.par_sort_by_cached_key(|point| {
        let fixed = point.map(|x| (x * f64::from(1 << 21)) as u64);
        (0..63).fold(0u64, |key, bit| key | (fixed[bit % 3] >> (bit / 3) & 1) << bit)
    });

    let radius = (15.0 / (count as f64 * 4.0 / 3.0 * std::f64::consts::PI)).cbrt();
    let side = (radius.recip() as usize).max(1);
    let cell_of = |point: [f64; 3]| point.map(|x| (x * side as f64) as usize);
    let mut cells = vec![Vec::new(); side.pow(3)];
    for (index, &point) in points.iter().enumerate() {
        let [x, y, z] = cell_of(point);
        cells[(x * side + y) * side + z].push(index);
    }
    let (moves, points, cells) = (&moves(3), &points, &cells);
    let row = |row: usize| {
        let near = move |&&other: &&usize| {
            (0..3).map(|axis| (points[row][axis] - points[other][axis]).powi(2)).sum::<f64>()
                <= radius * radius
        };
        neighbours(side, cell_of(points[row]), moves)
            .flat_map(|cell| &cells[cell])
            .filter(near)
            .map(move |&column| (row, column))
    };
    with_values(count, (0..count).into_par_iter().flat_map_iter(row).collect::<Vec<_>>())
}

/// A power-law graph: each edge picks a quadrant `scale` times, with odds 0.57, 0.19, 0.19, 0.05.
fn rmat<T: Real>(scale: usize, degree: usize) -> Result<Csr<T>> {
    ensure!(scale <= 30, "the scale is {scale}; expected at most 30");
    let edge = |index: usize| {
        let mut random = Random::seed_from_u64(index as u64);
        (0..scale).fold((0, 0), |(row, column), _| {
            let draw: f64 = random.random();
            let quadrant = [0.57, 0.76, 0.95].into_iter().filter(|&bound| draw >= bound).count();
            (2 * row + quadrant / 2, 2 * column + quadrant % 2)
        })
    };
    with_values(1 << scale, (0..degree << scale).into_par_iter().map(edge).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_matrices_have_the_entries_that_their_names_promise() -> Result<()> {
        let nnz = |name| named::<f32>(name).map(|csr| csr.nnz());
        assert_eq!(nnz("stencil7:10")?, 7 * 1000 - 6 * 100);
        assert_eq!(nnz("stencil27:10")?, 28usize.pow(3));
        assert!((14 * 20_000..16 * 20_000).contains(&nnz("mesh:20000")?));
        assert!((6 << 12..=8 << 12).contains(&nnz("rmat:12:8")?));
        Ok(())
    }
}
