//! The sparse matrices that cases name. Generated ones have random values.

mod pattern;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use warpmath::sparse::Csr;
use warpmath::{Complex64, Element, Real, Scalar};
use warpmath_runtime::narrow;

use self::pattern::Pattern;

/// Where the built-in cases' names put the outside files.
const DEFAULT_FOLDER: &str = "../shared/data";

/// The file that a case names. `WARPMATH_TEST_DATA` moves those in the default folder.
pub(crate) fn located(path: &str) -> PathBuf {
    let folder = std::env::var_os("WARPMATH_TEST_DATA").filter(|folder| !folder.is_empty());
    moved(Path::new(path), folder.as_deref().map(Path::new))
}

fn moved(path: &Path, folder: Option<&Path>) -> PathBuf {
    match (folder, path.strip_prefix(DEFAULT_FOLDER)) {
        (Some(folder), Ok(rest)) => folder.join(rest),
        _ => path.into(),
    }
}

/// A generated matrix has each part of each value from -1 to 1.
pub(crate) fn named<T: Scalar>(name: &str) -> Result<Csr<T>> {
    if let Some(path) = name.strip_prefix("file:") {
        return Ok(Csr::read_matrix_market(located(path))?);
    }
    assemble(&Pattern::named(name, false)?, false, |row, columns, values| {
        let mut random = Random::seed_from_u64(!(row as u64));
        let mut part = || random.random_range(-1.0..1.0);
        values.extend(columns.iter().map(|_| narrow::<T>(Complex64::new(part(), part()))));
    })
}

/// A symmetric, barely diagonally dominant matrix on the named pattern, its transpose and the
/// diagonal: a graph's Laplacian, shifted a little.
///
/// With mixed signs, or with weights of one size on a well-connected graph, conjugate gradients
/// would reach rounding within a hundred iterations.
pub(crate) fn definite<T: Real>(name: &str) -> Result<Csr<T>> {
    const DOMINANCE: f64 = 1.0001;
    const OCTAVES_OF_WEIGHTS: f64 = 20.0;
    let pattern = if name.starts_with("file:") {
        // Only a complex type can take every file.
        let csr = named::<Complex64>(name)?;
        let [rows, columns] = csr.shape();
        ensure!(rows == columns, "the matrix is {rows} x {columns}; expected a square one");
        let edges = csr.triplets().map(|(row, column, _)| [row as u32, column as u32]);
        Pattern::of_edges(rows, edges.collect(), true)
    } else {
        Pattern::named(name, true)?
    };
    assemble(&pattern, true, |row, columns, values| {
        let (row, first, mut sum) = (row as u32, values.len(), 0.0);
        values.extend(columns.iter().filter(|&&column| column != row).map(|&column| {
            let edge = u64::from(row.min(column)) << 32 | u64::from(row.max(column));
            let weight = Random::seed_from_u64(edge).random_range(-OCTAVES_OF_WEIGHTS..0.0).exp2();
            sum += weight;
            T::of(-weight)
        }));
        let diagonal = if sum > 0.0 { DOMINANCE * sum } else { 1.0 };
        values.insert(first + columns.partition_point(|&column| column < row), T::of(diagonal));
    })
}

/// The seven-point Laplacian of `poisson:SIDE`, with zero on the boundary.
pub(crate) fn laplacian(name: &str) -> Result<Csr<f64>> {
    let side = name.strip_prefix("poisson:");
    let side = side.with_context(|| format!("the matrix is {name:?}; expected poisson:N"))?;
    assemble(&Pattern::named(&format!("stencil7:{side}"), true)?, true, |row, columns, values| {
        values
            .extend(columns.iter().map(|&column| if column as usize == row { 6.0 } else { -1.0 }));
    })
}

/// Builds blocks of rows in parallel. `append` adds the values of a row with these sorted columns.
fn assemble<T: Scalar>(
    pattern: &Pattern,
    with_diagonal: bool,
    append: impl Fn(usize, &[u32], &mut Vec<T>) + Sync,
) -> Result<Csr<T>> {
    const BLOCK_ROWS: usize = 4096;
    let block = |first: usize| {
        let (mut lengths, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let mut listed = Vec::new();
        for row in first..pattern.rows.min(first + BLOCK_ROWS) {
            (pattern.list)(row, &mut listed);
            listed.extend(with_diagonal.then_some(row as u32));
            listed.sort_unstable();
            listed.dedup();
            lengths.push(listed.len());
            append(row, &listed, &mut values);
            columns.append(&mut listed);
        }
        (lengths, (columns, values))
    };
    let (lengths, (columns, values)): (Vec<_>, (Vec<_>, Vec<_>)) =
        (0..pattern.rows).into_par_iter().step_by(BLOCK_ROWS).map(block).unzip();
    let ends = lengths.iter().flatten().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
    Ok(Csr::from_csr_parts([pattern.rows; 2], &starts, &joined(columns), &joined(values))?)
}

/// Concatenates in parallel, since most of the time goes to the first touch of each page.
fn joined<T: Element>(parts: Vec<Vec<T>>) -> Vec<T> {
    let mut whole = bytemuck::zeroed_vec(parts.iter().map(Vec::len).sum());
    let mut rest = whole.as_mut_slice();
    let places: Vec<_> = parts.iter().filter_map(|part| rest.split_off_mut(..part.len())).collect();
    places.into_par_iter().zip(parts).for_each(|(place, part)| place.copy_from_slice(&part));
    whole
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_files_of_the_default_folder_move() {
        let [ours, own, folder] = ["../shared/data/matrices/a", "mine/a", "/data"].map(Path::new);
        assert_eq!(moved(ours, Some(folder)), Path::new("/data/matrices/a"));
        assert_eq!([moved(ours, None), moved(own, Some(folder))], [ours, own]);
    }

    #[test]
    fn generated_matrices_have_the_entries_that_their_names_promise() -> Result<()> {
        let nnz = |name| named::<f32>(name).map(|csr| csr.nnz());
        assert_eq!(nnz("stencil7:10")?, 7 * 1000 - 6 * 100);
        assert_eq!(nnz("stencil27:10")?, 28usize.pow(3));
        assert!((14 * 20_000..16 * 20_000).contains(&nnz("mesh:20000")?));
        assert!((6 << 12..=8 << 12).contains(&nnz("rmat:12:8")?));
        Ok(())
    }

    #[test]
    fn a_definite_matrix_is_symmetric_and_barely_dominant() -> Result<()> {
        for name in ["stencil7:17", "stencil27:5", "mesh:500", "rmat:8:4"] {
            let csr = definite::<f64>(name)?;
            assert!(csr.transpose()? == csr, "{name}");
            for (ends, diagonal) in csr.row_starts().windows(2).zip(csr.diagonal()?) {
                let row = &csr.values()[ends[0]..ends[1]];
                let excess = 2.0 - row.iter().map(|value| value.abs()).sum::<f64>() / diagonal;
                assert!(excess > 0.0 && (excess < 1e-3 || row.len() == 1), "{name}: {excess}");
            }
        }
        Ok(())
    }
}
