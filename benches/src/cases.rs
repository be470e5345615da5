//! The names of the cases.

mod blas;
mod fft;
mod half;
mod rand;
mod sparse;

use anyhow::{Context, Result, bail, ensure};

use crate::{Arena, Contest};

/// The cases that a prefix stands for: on a GPU, on one CPU thread, and on several.
const BUILT_IN: [&[&str]; 3] = [
    &[
        "fft/c2c/f64/64/524288",
        "fft/c2c/f64/1024/32768",
        "fft/c2c/f64/4096/8192",
        "blas/gemm/f64/3/3728270",
        "blas/gemm/f64/4/2097152",
        "blas/gemm/f64/8/524288",
        "blas/gemm/f64/12/233016",
        "blas/gemm/f64/16/131072",
        "blas/gemm/f64/32/32768",
        "blas/gemm/f64/64/8192",
        "blas/gemm/f64/128/2048",
        "blas/gemm/f64/256/512",
        "blas/gemm/f64/4096/2",
        "blas/gemm/f32/8/524288",
        "blas/gemm/f32/4096/2",
        "sparse/spmv/f64/stencil7:256",
        "sparse/spmv/f64/stencil27:160",
        "sparse/spmv/f64/mesh:4000000",
        "sparse/spmv/f64/rmat:22:16",
        "sparse/spmv/f32/stencil27:160",
        "rand/bits/u32/268435456",
        "rand/uniform/f64/268435456",
        "half/f32-f16/268435456",
        "half/f16-f32/268435456",
    ],
    &[
        "fft/c2c/f64/64/1",
        "fft/c2c/f64/256/1",
        "fft/c2c/f64/1024/1",
        "fft/c2c/f64/4096/1",
        "blas/gemm/f64/4/512",
        "blas/gemm/f64/8/128",
        "blas/gemm/f64/16/32",
        "blas/gemm/f64/32/8",
        "blas/gemm/f64/64/1",
        "blas/gemm/f64/256/1",
        "blas/gemm/f64/2048x16x2048/1",
        "sparse/spmv/f64/file:../shared/data/matrices/bcsstk33.mtx.gz",
        "sparse/spmv/f64/file:../shared/data/matrices/s3rmt3m3.mtx.gz",
        "sparse/spmv/f64/file:../shared/data/matrices/memplus.mtx.gz",
        "sparse/spmv/f64/file:../shared/data/matrices/ca-AstroPh.mtx.gz",
        "sparse/spmv/f64/file:../shared/data/matrices/luxembourg_osm.mtx.gz",
        "half/f32-f16/16384",
        "half/f32-f16/67108864",
        "half/f16-f32/67108864",
    ],
    &[
        "fft/c2c/f64/64/16384",
        "fft/c2c/f64/1024/1024",
        "blas/gemm/f64/4/524288",
        "blas/gemm/f64/16/32768",
        "blas/gemm/f64/32/8192",
        "blas/gemm/f64/2048/1",
        "blas/gemm/f32/2048/1",
        "sparse/spmv/f64/stencil7:160",
        "sparse/spmv/f64/stencil27:100",
        "sparse/spmv/f64/mesh:1000000",
        "sparse/spmv/f64/rmat:20:16",
        "rand/bits/u32/16777216",
        "rand/uniform/f64/16777216",
    ],
];

/// The built-in cases under `name` if it is a prefix of some, and else `name` itself.
///
/// A CPU takes the cases for other threads if there are none for its own.
pub fn expand<'a>(arena: &Arena, name: &'a str) -> Vec<&'a str> {
    let [gpu, serial, parallel] = BUILT_IN;
    let lists = match (arena.cuda_stream(), arena.threads) {
        (Some(_), _) => [gpu, &[]],
        (None, 1) => [serial, parallel],
        (None, _) => [parallel, serial],
    };
    let prefix = name.trim_end_matches('/');
    let is_under = |case: &&str| {
        prefix.is_empty() || case.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('/'))
    };
    let found = lists.map(|list| list.iter().copied().filter(is_under).collect::<Vec<_>>());
    found.into_iter().find(|cases| !cases.is_empty()).unwrap_or_else(|| vec![name])
}

/// Makes the data of a case, plans for it, and checks every entrant's output.
pub fn prepare(arena: &Arena, case: &str) -> Result<Contest> {
    if let Some(spmv) = case.strip_prefix("sparse/spmv/") {
        return match spmv.split_once('/') {
            Some(("f32", matrix)) => sparse::spmv::<f32>(arena, matrix),
            Some(("f64", matrix)) => sparse::spmv::<f64>(arena, matrix),
            _ => bail!("expected sparse/spmv/f32|f64/MATRIX"),
        };
    }
    match case.split('/').collect::<Vec<_>>()[..] {
        ["fft", "c2c", "f64", len, batch] => fft::c2c(arena, size(len)?, size(batch)?),
        [
            "blas",
            routine @ ("gemm" | "gemm_nt" | "gemm_tn" | "gemm_tt"),
            real @ ("f32" | "f64"),
            sizes,
            batch,
        ] => {
            let sizes = match sizes.split('x').map(size).collect::<Result<Vec<_>>>()?[..] {
                [n] => [n; 3],
                [m, n, k] => [m, n, k],
                _ => bail!("the size is {sizes:?}; expected N or MxNxK"),
            };
            let transposed = [routine.starts_with("gemm_t"), routine.ends_with('t')];
            let shape = crate::peers::GemmShape { sizes, transposed, batch: size(batch)? };
            if real == "f32" {
                blas::gemm::<f32>(arena, shape)
            } else {
                blas::gemm::<f64>(arena, shape)
            }
        }
        ["rand", "bits", "u32", count] => rand::bits(arena, size(count)?),
        ["rand", "uniform", "f32", count] => rand::uniform::<f32>(arena, size(count)?),
        ["rand", "uniform", "f64", count] => rand::uniform::<f64>(arena, size(count)?),
        ["half", "f32-f16", count] => half::narrow(arena, size(count)?),
        ["half", "f16-f32", count] => half::widen(arena, size(count)?),
        _ => bail!(
            "expected a prefix of built-in cases, or one of fft/c2c/f64/LEN/BATCH, \
             blas/gemm[_nt|_tn|_tt]/f32|f64/SIZE/BATCH, sparse/spmv/f32|f64/MATRIX, \
             rand/bits/u32/COUNT, rand/uniform/f32|f64/COUNT, half/f32-f16|f16-f32/COUNT"
        ),
    }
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
        let forms = "fft/c2c/f64/32/5 blas/gemm/f64/3x4x5/7 blas/gemm_nt/f32/6/3 \
            blas/gemm_tn/f64/70x9x8/2 sparse/spmv/f64/stencil7:5 sparse/spmv/f32/stencil27:4 \
            sparse/spmv/f64/mesh:300 sparse/spmv/f64/rmat:7:4 rand/bits/u32/1001 \
            rand/uniform/f32/77 rand/uniform/f64/77 half/f32-f16/99 half/f16-f32/99";
        for case in forms.split_whitespace() {
            let contest = prepare(&arena, case).with_context(|| case)?;
            assert!(contest.entrants.len() + contest.missing.len() > 1, "{case} has no peer");
        }
        Ok(())
    }

    #[test]
    fn a_prefix_stands_for_the_cases_of_the_arena() -> Result<()> {
        let arena = Arena::new(Cpu::new().into(), Some(2))?;
        assert_eq!(expand(&arena, "fft"), ["fft/c2c/f64/64/16384", "fft/c2c/f64/1024/1024"]);
        assert_eq!(expand(&arena, "fft/c2c/f64/64/1"), ["fft/c2c/f64/64/1"]);
        assert_eq!(expand(&arena, "half/").len(), 3);
        assert!(prepare(&arena, "fft/c2c/f64/0/1").is_err());
        Ok(())
    }
}
