//! Tests that a wrong output fails its case, whether it is ours or a peer's.
//!
//! The peers in C take part where they are installed.

use anyhow::{Context, Result, ensure};
use warpmath::{Array, Cpu};

use super::Value;
use crate::{Arena, Rivals, prepare};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The entrant is not called, and so could pass on what the one before it left.
    DoesNothing,
    /// One value is a NaN, in an item that no sample has.
    Nan,
    /// One value is zero, in an item that no sample has.
    Zero,
    /// Every fourth value is the smaller of itself and the next, which keeps it in range.
    Biased,
}

impl Fault {
    pub(super) fn spoil<T: Value>(self, output: &mut Array<T>) -> Result<()> {
        let items = output.shape()[0];
        let values = output.host_mut()?;
        // The end of the second item is in either triangle of a matrix.
        let place = items.min(2) * (values.len() / items) - 1;
        match self {
            Self::DoesNothing => {}
            Self::Nan => bytemuck::bytes_of_mut(&mut values[place]).fill(0xff),
            Self::Zero => values[place] = T::default(),
            Self::Biased => {
                for [value, next, _, _] in values.as_chunks_mut().0 {
                    if next.exact().re < value.exact().re {
                        *value = *next;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A fault in one entrant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Planted {
    entrant: usize,
    fault: Fault,
}

impl Planted {
    pub(super) fn fault_of(self, entrant: usize) -> Option<Fault> {
        (entrant == self.entrant).then_some(self.fault)
    }
}

const FAULTS: &[Fault] = &[Fault::DoesNothing, Fault::Nan, Fault::Zero];

/// Each case must pass as it is, and fail with each fault in each of its entrants.
fn each_fault_fails(cases: &str, in_ours: &[Fault], in_peers: &[Fault]) -> Result<()> {
    let mut arena = Arena::new(Cpu::new().into(), Some(1))?;
    arena.checked_points = 64;
    let mut peers = 0;
    for case in cases.split_whitespace() {
        let names = prepare(&arena, case).with_context(|| case.to_owned())?.names();
        peers += names.len() - 1;
        for (place, &name) in names.iter().enumerate() {
            // Only the library with the fault enters, in all its ways.
            let mut arena = arena.clone().with_rivals(Rivals::Only(vec![name.into()]));
            let entrant = names[1..=place].iter().filter(|&&other| other == name).count();
            for &fault in if place == 0 { in_ours } else { in_peers } {
                arena.planted = Some(Planted { entrant, fault });
                let outcome = prepare(&arena, case).map_err(|cause| format!("{cause:#}"));
                let is_caught = outcome
                    .as_ref()
                    .is_err_and(|cause| cause.starts_with(&format!("{name} is wrong")));
                assert!(is_caught, "{case}, with {fault:?} in {name}: {outcome:?}");
            }
        }
    }
    ensure!(peers > 0, "none of the cases has a peer");
    Ok(())
}

#[test]
fn a_wrong_transform_fails() -> Result<()> {
    let cases = "fft/c2c/f64/32/40 fft/c2c_in_place/f32/32/40 fft/r2c/f32/6x5/40 fft/c2r/f64/30/40 \
        fft/dct2/f64/32/40 fft/convolve/f32/32/40 fft/filter/f32/300/5";
    each_fault_fails(cases, FAULTS, FAULTS)
}

#[test]
fn a_wrong_product_fails() -> Result<()> {
    let cases = "blas/gemm/f32/4/40 blas/gemm_tn/c128/5x6x7/1 blas/gemm/f16/1024x1024x2/2 \
        blas/gemv/f64/9/4 blas/dot/f32/100/1";
    each_fault_fails(cases, FAULTS, FAULTS)
}

#[test]
fn a_wrong_factorisation_fails() -> Result<()> {
    let cases = "blas/getrf/f64/6/40 blas/potrf/f64/6/40 blas/geqrf/f32/6/40 blas/trsm/c128/6/40";
    each_fault_fails(cases, FAULTS, FAULTS)
}

#[test]
fn a_wrong_decomposition_fails() -> Result<()> {
    each_fault_fails("linalg/eigh/f64/5/9 linalg/svd/f64/5/9 linalg/eig/f64/5/9", FAULTS, FAULTS)
}

#[test]
fn a_wrong_sparse_result_fails() -> Result<()> {
    let cases = "sparse/spmv/f32/mesh:300 sparse/spmm8/f64/stencil7:5 sparse/spsv/f64/stencil7:5 \
        sparse/cg/f64/stencil7:12 sparse/read/f64/stencil7:4";
    each_fault_fails(cases, FAULTS, FAULTS)
}

/// Any one value in range is right for a peer, whose stream is its own. So is a NaN's word.
#[test]
fn wrong_random_numbers_fail() -> Result<()> {
    let all = [Fault::DoesNothing, Fault::Biased, Fault::Nan, Fault::Zero];
    each_fault_fails("rand/bits/u32/20000", &all, &all[..2])?;
    each_fault_fails("rand/uniform/f64/20000 rand/normal/f32/300000", &all, &all[..3])
}

#[test]
fn a_wrong_conversion_fails() -> Result<()> {
    each_fault_fails("half/f32-f16/999 half/f16-f32/999 half/f64-bf16/999", FAULTS, FAULTS)
}

#[test]
fn a_wrong_expression_fails() -> Result<()> {
    let cases = "elementwise/triad/f32/999 elementwise/sum/f32/999 \
        elementwise/black_scholes/f64/999 elementwise/sum_middle/f64/7x5x3 \
        elementwise/centre/f32/7x5x3 elementwise/cumsum_middle/f64/7x5x3";
    each_fault_fails(cases, FAULTS, FAULTS)
}

#[test]
fn a_wrong_sort_or_histogram_fails() -> Result<()> {
    // With fewer values, the bin that a fault empties would be empty already.
    let cases =
        "primitives/sort/f32/999 primitives/argsort/f64/9x99 primitives/histogram/f64/1999999";
    each_fault_fails(cases, FAULTS, FAULTS)
}
