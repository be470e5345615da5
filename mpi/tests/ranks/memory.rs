//! One rank runs out of memory, at each of its large allocations in turn.

use mpi::collective::SystemOperation;
use mpi::traits::CommunicatorCollectives;
use warpmath_mpi::device::{Complex64, Cpu, Device, ErrorKind, Result};
use warpmath_mpi::sparse::Solver;
use warpmath_mpi::{DistributedFft, DistributedMatrix, share};
use warpmath_test_support::refusing;

use crate::Setting;

/// Every rank must get the same kind of outcome, and none may be left waiting.
fn check_refusals(setting: &Setting, mut call: impl FnMut() -> Result<()>) {
    let mut errors = 0;
    for culprit in [0, setting.ranks - 1] {
        for number in 0.. {
            let own = if setting.rank == culprit { number } else { isize::MAX };
            let (outcome, was_refused) = refusing(own, &mut call);
            let (own, mut all) = ([was_refused, outcome.is_err()].map(usize::from), [0; 2]);
            setting.comm.all_reduce_into(&own[..], &mut all[..], SystemOperation::sum());
            if let Err(cause) = outcome {
                assert_eq!(
                    (cause.kind(), all),
                    (ErrorKind::OutOfMemory, [1, setting.ranks]),
                    "{cause}"
                );
                assert!(cause.to_string().contains(&format!("rank {culprit}")), "{cause}");
                errors += 1;
            }
            if all[0] == 0 {
                break;
            }
        }
    }
    assert!(errors > 0);
}

pub fn a_refusal_on_one_rank_is_an_error_on_all(setting: &Setting) -> Result<()> {
    let (Setting { comm, ranks, .. }, dev) = (setting, &Cpu::new());
    // Every rank needs all the rows of the next two, and with three ranks some lists are sent on
    // demand.
    let (len, n) = (12_000, 12_000 * ranks);
    let rows = share(comm, n);
    let entries = rows.clone().flat_map(|i| {
        [(i, i, 9.0), (i, (i + len) % n, 1.0), (i, (i + 2 * len) % n, 1.0), (i, i % len, 1.0)]
    });
    let (b, mut x) = (dev.full(len, 1.0)?, dev.zeros(len)?);
    check_refusals(setting, || {
        let a = DistributedMatrix::from_triplets(comm, dev, len, entries.clone())?;
        a.spmv(1.0, &b, 0.0, &mut x)?;
        Solver::gmres(4).with(&a).preconditioner(&a.jacobi()?).solve(dev, &b, &mut x).map(drop)
    });

    let builder = DistributedFft::<f64>::builder([48; 3]).pencils();
    let mut data = dev.full(builder.clone().build(comm, dev)?.signal_shape(), Complex64::ONE)?;
    check_refusals(setting, || builder.clone().build(comm, dev)?.forward_in_place(&mut data));
    Ok(())
}
