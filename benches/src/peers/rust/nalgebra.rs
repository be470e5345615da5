//! nalgebra's decompositions of matrices whose size is a constant, in `f64`.
//!
//! It takes a matrix as its transpose, which makes its `u` our `vh`, and its eigenvectors column-major. It
//! leaves eigenvalues in no order.

use std::ops::RangeInclusive;

use anyhow::Result;
use nalgebra::SMatrix;

use super::{input, output};
use crate::Arena;
use crate::peers::{Decompositions, Method, Peer, Threads};

pub(crate) const ORDERS: RangeInclusive<usize> = 2..=8;

/// The order must be one of [`ORDERS`].
pub(crate) fn decompose(arena: &Arena, problem: Decompositions) -> Result<Peer> {
    macro_rules! of_order {
        ($($n:literal)*) => {
            match problem.n {
                $($n => over_batch(arena, problem, move |[a, u, vh, values]| {
                    // SAFETY: these are one item's operands, which no other thread has.
                    unsafe {
                        let a = SMatrix::<f64, $n, $n>::from_column_slice(input(a, 0..$n * $n));
                        let write = |to, from: &[f64]| output(to, 0..from.len()).copy_from_slice(from);
                        if problem.method == Method::Eigh {
                            let eigen = a.symmetric_eigen();
                            write(u, eigen.eigenvectors.as_slice());
                            return write(values, eigen.eigenvalues.as_slice());
                        }
                        let svd = a.svd(true, true);
                        write(u, svd.v_t.expect("it was asked for").as_slice());
                        write(vh, svd.u.expect("it was asked for").as_slice());
                        write(values, svd.singular_values.as_slice());
                    }
                }),)*
                n => unreachable!("{n} is not among the orders"),
            }
        };
    }
    of_order!(2 3 4 5 6 7 8)
}

fn over_batch(
    arena: &Arena,
    problem: Decompositions,
    item: impl Fn([usize; 4]) + Sync + 'static,
) -> Result<Peer> {
    let mut threads = Threads::new(arena)?;
    Ok(Box::new(move |on| {
        threads.split(problem.batch, |(), items| {
            items.for_each(|index| item(problem.item::<f64>(on, index)))
        })
    }))
}
