//! The names of the cases.

mod blas;
mod built_in;
mod elementwise;
mod entry;
mod fft;
mod half;
mod linalg;
mod memory_bound;
mod primitives;
mod rand;
mod sparse;

use anyhow::{Context, Result, bail, ensure};

pub use self::built_in::expand;
use crate::peers::{FftShape, FilterShape};
use crate::{Arena, Contest};

/// Makes the data of a case, plans for it, and checks every entrant's output.
pub fn prepare(arena: &Arena, case: &str) -> Result<Contest> {
    // The path of a matrix's file may have slashes of its own.
    if let ["sparse", operation, element, matrix] = case.splitn(4, '/').collect::<Vec<_>>()[..] {
        return sparse::contest(arena, operation, element, matrix);
    }
    match case.split('/').collect::<Vec<_>>()[..] {
        ["fft", "filter", real @ ("f32" | "f64"), len, taps] => {
            let shape = FilterShape { len: size(len)?, taps: size(taps)? };
            if real == "f32" {
                fft::filter::contest::<f32>(arena, shape)
            } else {
                fft::filter::contest::<f64>(arena, shape)
            }
        }
        ["fft", kind, real @ ("f32" | "f64"), lengths, batch] => {
            let shape = FftShape::new(sizes(lengths)?, size(batch)?)?;
            if real == "f32" {
                fft::contest::<f32>(arena, kind, &shape)
            } else {
                fft::contest::<f64>(arena, kind, &shape)
            }
        }
        ["blas", routine, element, lengths, batch] => {
            blas::contest(arena, [routine, element, lengths], size(batch)?)
        }
        ["linalg", routine, element, n, batch] => {
            linalg::contest(arena, [routine, element], size(n)?, size(batch)?)
        }
        ["rand", "bits", "u32", count] => rand::bits(arena, size(count)?),
        ["rand", "uniform", "f32", count] => rand::uniform::<f32>(arena, size(count)?),
        ["rand", "uniform", "f64", count] => rand::uniform::<f64>(arena, size(count)?),
        ["rand", "normal", "f32", count] => rand::normal::<f32>(arena, size(count)?),
        ["rand", "normal", "f64", count] => rand::normal::<f64>(arena, size(count)?),
        ["half", types, count] => half::contest(arena, types, size(count)?),
        ["elementwise", "triad", "f32", count] => elementwise::triad::<f32>(arena, size(count)?),
        ["elementwise", "triad", "f64", count] => elementwise::triad::<f64>(arena, size(count)?),
        ["elementwise", "sum", "f32", count] => elementwise::total::<f32>(arena, size(count)?),
        ["elementwise", "sum", "f64", count] => elementwise::total::<f64>(arena, size(count)?),
        ["elementwise", "black_scholes", "f32", count] => {
            elementwise::black_scholes(arena, size(count)?, libm::erff)
        }
        ["elementwise", "black_scholes", "f64", count] => {
            elementwise::black_scholes(arena, size(count)?, libm::erf)
        }
        ["elementwise", name @ ("sum_middle" | "centre" | "cumsum_middle"), "f32", shape] => {
            elementwise::along_middle::<f32>(arena, name, &sizes(shape)?)
        }
        ["elementwise", name @ ("sum_middle" | "centre" | "cumsum_middle"), "f64", shape] => {
            elementwise::along_middle::<f64>(arena, name, &sizes(shape)?)
        }
        ["primitives", name, "f32", shape] => {
            primitives::contest::<f32>(arena, name, &sizes(shape)?)
        }
        ["primitives", name, "f64", shape] => {
            primitives::contest::<f64>(arena, name, &sizes(shape)?)
        }
        _ => bail!(
            "expected a prefix of built-in cases, or one of fft/KIND/f32|f64/SHAPE/BATCH, \
             fft/filter/f32|f64/LENGTH/TAPS, blas/ROUTINE/TYPE/SIZE/BATCH, \
             linalg/ROUTINE/TYPE/N/BATCH, sparse/OPERATION/TYPE/MATRIX, rand/bits/u32/COUNT, \
             rand/uniform|normal/f32|f64/COUNT, \
             half/FROM-TO/COUNT, elementwise/triad|sum|black_scholes/f32|f64/COUNT, \
             elementwise/sum_middle|centre|cumsum_middle/f32|f64/AxBxC, \
             primitives/ROUTINE/f32|f64/SHAPE"
        ),
    }
}

/// Completes a case that lacks its batch, so that the signals or the first operands fill `bytes`.
pub(crate) fn with_batch(stem: &str, bytes: usize) -> Result<String> {
    let real_bytes = |real| if real == "f32" { 4 } else { 8 };
    let (entry_bytes, lengths) = match stem.split('/').collect::<Vec<_>>()[..] {
        ["fft", "filter", ..] => bail!("a filter has no batch"),
        ["fft", "r2c" | "c2r" | "dct2", real, shape] => (real_bytes(real), sizes(shape)?),
        ["fft", _, real, shape] => (2 * real_bytes(real), sizes(shape)?),
        ["blas", routine, element, lengths] => blas::first_operand([routine, element, lengths])?,
        _ => bail!("expected a case of fft or blas, without its batch"),
    };
    let batch = lengths.iter().fold(bytes / entry_bytes, |rest, length| rest / length);
    Ok(format!("{stem}/{}", batch.max(1)))
}

fn sizes(text: &str) -> Result<Vec<usize>> {
    text.split('x').map(size).collect()
}

/// Within the range of the peers' 32-bit arguments.
pub(crate) fn size(text: &str) -> Result<usize> {
    let size: i32 = text
        .parse()
        .with_context(|| format!("a size is {text:?}; expected a whole number below 2^31"))?;
    ensure!(size > 0, "a size is {size}; expected at least 1");
    Ok(size as usize)
}

#[cfg(test)]
mod tests {
    use warpmath::{AnyDevice, Cpu};

    use super::*;

    #[test]
    fn every_form_prepares_and_its_peers_agree() -> Result<()> {
        let arena = Arena::new(AnyDevice::auto()?, Some(2))?;
        let forms = "fft/c2c/f64/32/5 fft/c2c/f32/6x5/2 fft/r2c/f32/30/3 fft/r2c/f64/3x4x5/2 \
            fft/c2r/f64/15/4 fft/c2r/f32/5x6/3 fft/dct2/f64/6x7/2 fft/convolve/f64/47/3 \
            fft/convolve/f32/4x6/2 blas/gemm/f64/3x4x5/7 blas/gemm_nt/f32/6/3 \
            blas/gemm_tn/f64/70x9x8/2 blas/gemm_tt/c128/5x6x7/3 blas/gemv/f32/9/1 \
            blas/gemv_t/c128/9/4 blas/dot/f64/100/1 blas/dot/c128/33/5 \
            blas/getrf/f64/7/9 \
            blas/getrf/c128/20/1 blas/potrf/f32/6/5 blas/potrf/c128/9/2 blas/trsm/f64/12/1 \
            blas/trsm/c128/5/6 blas/geqrf/f64/8/2 blas/geqrf/c128/5/7 \
            sparse/spmv/f64/stencil7:5 sparse/spmv/f32/stencil27:4 \
            sparse/spmv/f64/mesh:300 sparse/spmv/f64/rmat:7:4 sparse/spmv/c128/mesh:200 \
            sparse/spmm8/f64/stencil27:4 sparse/spmm8/f32/rmat:7:4 sparse/spmm8/c128/mesh:200 \
            sparse/cg/f64/stencil7:12 rand/bits/u32/1001 \
            rand/uniform/f32/77 rand/uniform/f64/77 rand/normal/f32/78 rand/normal/f64/78 \
            half/f32-f16/99 half/f16-f32/99 half/f64-bf16/99 elementwise/triad/f32/999 \
            elementwise/sum/f64/9999 elementwise/black_scholes/f64/999 \
            fft/c2c_in_place/f64/32/5 fft/c2c_in_place/f32/6x5/2 fft/filter/f64/1200/5 \
            fft/filter/f32/500/130 sparse/spsv/f64/stencil7:5 sparse/spsv/f32/mesh:300 \
            sparse/spgemm/f64/mesh:200 \
            elementwise/sum_middle/f64/7x5x3 elementwise/sum_middle/f32/3x4x9 \
            elementwise/centre/f64/7x5x3 elementwise/centre/f32/3x4x9 \
            elementwise/cumsum_middle/f64/7x5x3 elementwise/cumsum_middle/f32/3x4x9 \
            primitives/sort/f64/999 primitives/argsort/f32/7x50 primitives/histogram/f32/999 \
            primitives/weighted_histogram/f64/999 linalg/gtsv/f64/9/11 linalg/gtsv/c64/20/3";
        let with_cpu_peers = "blas/axpy/c64/9/3 blas/getrf/f64/30x7/2 blas/geqrf/c64/30x7/2 \
            blas/nrm2/c128/9/3 blas/nrm2/f32/50/1 blas/trmm/c128/9/2 blas/syrk/f32/9/2 \
            linalg/eigh/f64/3/11 linalg/eigh/f32/20/1 linalg/svd/f64/4/5 linalg/svd/f32/9/3";
        let with_cpu_peers = if arena.kind() == "cpu" { with_cpu_peers } else { "" };
        for case in forms.split_whitespace().chain(with_cpu_peers.split_whitespace()) {
            let contest = prepare(&arena, case).with_context(|| case)?;
            assert!(contest.entrants.len() + contest.missing.len() > 1, "{case} has no peer");
        }
        prepare(&arena, "blas/gemm_nt/f16/9x10x11/2")?;
        assert!(prepare(&arena, "fft/c2c/f64/0/1").is_err());
        Ok(())
    }

    #[test]
    fn solves_and_reads_prepare_on_the_cpu() -> Result<()> {
        let arena = Arena::new(Cpu::new().into(), Some(2))?;
        let forms = "cg/f32/stencil7:12 cg/f64/mesh:2000 cg/f64/rmat:9:4 read/f64/stencil27:4 \
            read/f32/rmat:7:4 read/c128/mesh:200";
        for case in forms.split_whitespace() {
            let contest = prepare(&arena, &format!("sparse/{case}")).with_context(|| case)?;
            assert!(contest.entrants.len() > 1, "{case} has no peer");
        }
        prepare(&arena, "sparse/amg/f64/poisson:12")?;
        prepare(&arena, "sparse/amg_solve/f64/poisson:12").map(drop)
    }

    #[test]
    fn a_batch_fills_the_bytes() -> Result<()> {
        for case in [
            "fft/c2c/f64/1000/33554",
            "fft/r2c/f32/64x64/32768",
            "blas/gemm/f64/4/4194304",
            "blas/getrf/c128/8/524288",
            "blas/dot/f32/1024/131072",
        ] {
            let (stem, _) = case.rsplit_once('/').context(case)?;
            assert_eq!(with_batch(stem, 512 << 20)?, case);
        }
        Ok(())
    }
}
