//! The textbook's preconditioned conjugate gradients, over a peer's product and vector routines.

use anyhow::Result;
use warpmath::{Device, Real};

use crate::Arena;
use crate::contest::address;
use crate::peers::{Addresses, Peer};

/// Routines on vectors of one length. They trust their addresses as a [`Peer`] does, and that the
/// one written is none of the others.
pub(crate) trait Vectors {
    /// A number, or where it is on a GPU. It stays valid for the next 15 that are made.
    type Scalar: Copy;

    fn copy(&mut self, from: usize, to: usize) -> Result<()>;
    fn dot(&mut self, x: usize, y: usize) -> Result<Self::Scalar>;
    /// The quotient, and its negative.
    fn divide(
        &mut self,
        dividend: Self::Scalar,
        divisor: Self::Scalar,
    ) -> Result<[Self::Scalar; 2]>;
    /// `y += alpha x`.
    fn axpy(&mut self, alpha: Self::Scalar, x: usize, y: usize) -> Result<()>;
    /// Element by element.
    fn multiply(&mut self, x: usize, y: usize, product: usize) -> Result<()>;
}

/// From `x = 0`. The inputs are `b` and the reciprocals of the diagonal.
///
/// It takes no norm of the residual, since `r · z` could serve a test for stopping.
pub(crate) fn jacobi<T: Real>(
    arena: &Arena,
    rows: usize,
    iterations: usize,
    mut spmv: Peer,
    mut vectors: impl Vectors + 'static,
) -> Result<Peer> {
    let zeros = || arena.device.zeros::<T>(rows);
    let workspace = [zeros()?, zeros()?, zeros()?, zeros()?];
    Ok(Box::new(move |Addresses { inputs: [b, reciprocals], output: x }| {
        // `z` also holds `A p`, which is spent by the time that `z` is made.
        let [zero, r, mut p, mut z] = workspace.each_ref().map(address);
        vectors.copy(zero, x)?;
        vectors.copy(b, r)?;
        vectors.multiply(reciprocals, r, p)?;
        let mut rho = vectors.dot(r, p)?;
        for iteration in 1..=iterations {
            spmv(Addresses { inputs: [p, 0], output: z })?;
            let curvature = vectors.dot(p, z)?;
            let [alpha, minus_alpha] = vectors.divide(rho, curvature)?;
            vectors.axpy(alpha, p, x)?;
            vectors.axpy(minus_alpha, z, r)?;
            if iteration < iterations {
                vectors.multiply(reciprocals, r, z)?;
                let next = vectors.dot(r, z)?;
                let [beta, _] = vectors.divide(next, rho)?;
                // Making `z + beta p` in `z` saves the pass that would scale `p`.
                vectors.axpy(beta, p, z)?;
                (p, z, rho) = (z, p, next);
            }
        }
        Ok(())
    }))
}
