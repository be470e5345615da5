//! A right call of each routine, as data from which wrong calls can be made.

use warpmath_blas::Diagonal::Stored as Explicit;
use warpmath_blas::Side::{Left, Right};
use warpmath_blas::Triangle::Lower;
use warpmath_blas::device::ndarray::ArrayD;
use warpmath_blas::device::{AnyDevice, Array, Device, Result};
use warpmath_blas::*;
use warpmath_test_support::{random_reals, seeded};

use crate::harness::Number;

/// The length of the batch axis. Other axes have equal lengths exactly if they must.
pub const BATCH: usize = 2;

/// Where an argument is, and its shape.
pub type Placement<'a> = (&'a AnyDevice, Vec<usize>);

pub struct Signature {
    pub routine: &'static str,
    pub arguments: Vec<(&'static str, Vec<usize>)>,
    /// Gives the outcome, and whether every argument is as it was.
    pub call: fn(&AnyDevice, &[Placement]) -> (Result<()>, bool),
}

/// Values from 0 to 2, which also serve as pivots, on the device and on the host.
fn supply<T: Number>((dev, shape): &Placement) -> (Array<T>, ArrayD<T>) {
    let values = random_reals(&mut seeded(1), shape).mapv(|x: f64| T::real(x + 1.0));
    (dev.upload(&values).unwrap(), values)
}

macro_rules! signatures {
    ($($routine:ident($($option:expr),*) with $($name:ident: $type:ty = $shape:expr),*;)*) => {
        vec![$(Signature {
            routine: stringify!($routine),
            arguments: vec![$((stringify!($name), $shape.to_vec())),*],
            call: |dev, placements| {
                let mut placements = placements.iter();
                $(let mut $name = supply::<$type>(placements.next().unwrap());)*
                let outcome = {
                    $(let $name = &mut $name.0;)*
                    $routine(dev, $($option),*).map(drop)
                };
                (outcome, $($name.0.to_ndarray().unwrap() == $name.1)&&*)
            },
        }),*]
    };
}

pub fn all() -> Vec<Signature> {
    signatures! {
        axpy(2.0, x, y) with x: f64 = [2, 3], y: f64 = [2, 3];
        scal(2.0, x) with x: f64 = [2, 3];
        swap(x, y) with x: f64 = [2, 3], y: f64 = [2, 3];
        rot(x, y, 0.6, 0.8) with x: f64 = [2, 3], y: f64 = [2, 3];
        dot(x, y) with x: f64 = [3], y: f64 = [3];
        dotc(x, y) with x: f64 = [3], y: f64 = [3];
        nrm2(x) with x: f64 = [3];
        asum(x) with x: f64 = [3];
        iamax(x) with x: f64 = [3];
        dot_into(x, y, out) with x: f64 = [2, 3], y: f64 = [2, 3], out: f64 = [2];
        dotc_into(x, y, out) with x: f64 = [2, 3], y: f64 = [2, 3], out: f64 = [2];
        nrm2_into(x, out) with x: f64 = [2, 3], out: f64 = [2];
        asum_into(x, out) with x: f64 = [2, 3], out: f64 = [2];
        iamax_into(x, out) with x: f64 = [2, 3], out: u64 = [2];

        gemv(2.0, a, x, 3.0, y) with a: f64 = [2, 5, 3], x: f64 = [2, 3], y: f64 = [2, 5];
        ger(2.0, x, y, a) with x: f64 = [2, 5], y: f64 = [2, 3], a: f64 = [2, 5, 3];
        gerc(2.0, x, y, a) with x: f64 = [2, 5], y: f64 = [2, 3], a: f64 = [2, 5, 3];
        symv(Lower, 2.0, a, x, 3.0, y) with a: f64 = [2, 3, 3], x: f64 = [2, 3], y: f64 = [2, 3];
        hemv(Lower, 2.0, a, x, 3.0, y) with a: f64 = [2, 3, 3], x: f64 = [2, 3], y: f64 = [2, 3];
        trmv(Lower, Explicit, a, x) with a: f64 = [2, 3, 3], x: f64 = [2, 3];
        trsv(Lower, Explicit, a, x) with a: f64 = [2, 3, 3], x: f64 = [2, 3];

        gemm(2.0, a, b, 3.0, c) with a: f64 = [2, 5, 4], b: f64 = [2, 4, 3], c: f64 = [2, 5, 3];
        matmul(a, b) with a: f64 = [2, 5, 4], b: f64 = [2, 4, 3];
        symm(Left, Lower, 2.0, a, b, 3.0, c)
            with a: f64 = [2, 5, 5], b: f64 = [2, 5, 3], c: f64 = [2, 5, 3];
        hemm(Right, Lower, 2.0, a, b, 3.0, c)
            with a: f64 = [2, 3, 3], b: f64 = [2, 5, 3], c: f64 = [2, 5, 3];
        syrk(Lower, 2.0, a, 3.0, c) with a: f64 = [2, 3, 4], c: f64 = [2, 3, 3];
        herk(Lower, 2.0, a, 3.0, c) with a: f64 = [2, 3, 4], c: f64 = [2, 3, 3];
        trmm(Right, Lower, Explicit, 2.0, a, b) with a: f64 = [2, 3, 3], b: f64 = [2, 5, 3];
        trsm(Left, Lower, Explicit, 2.0, a, b) with a: f64 = [2, 5, 5], b: f64 = [2, 5, 3];

        getrf(a, pivots, status) with a: f64 = [2, 5, 3], pivots: u32 = [2, 3], status: u32 = [2];
        getrs(lu, pivots, b) with lu: f64 = [2, 3, 3], pivots: u32 = [2, 3], b: f64 = [2, 3, 4];
        gesv(a, pivots, b, status)
            with a: f64 = [2, 3, 3], pivots: u32 = [2, 3], b: f64 = [2, 3, 4], status: u32 = [2];
        getri(lu, pivots, inverse)
            with lu: f64 = [2, 3, 3], pivots: u32 = [2, 3], inverse: f64 = [2, 3, 3];
        lu_det(lu, pivots, det) with lu: f64 = [2, 3, 3], pivots: u32 = [2, 3], det: f64 = [2];
        lu_slogdet(lu, pivots, sign, log)
            with lu: f64 = [2, 3, 3], pivots: u32 = [2, 3], sign: f64 = [2], log: f64 = [2];
        potrf(Lower, a, status) with a: f64 = [2, 3, 3], status: u32 = [2];
        potrs(Lower, factor, b) with factor: f64 = [2, 3, 3], b: f64 = [2, 3, 4];
        geqrf(a, tau) with a: f64 = [2, 5, 3], tau: f64 = [2, 3];
        ormqr(Left, qr, tau, b) with qr: f64 = [2, 5, 3], tau: f64 = [2, 3], b: f64 = [2, 5, 4];
        orgqr(qr, tau, q) with qr: f64 = [2, 5, 3], tau: f64 = [2, 3], q: f64 = [2, 5, 4];
        gels(a, b, status) with a: f64 = [2, 5, 3], b: f64 = [2, 5, 4], status: u32 = [2];

        solve(a, b) with a: f64 = [2, 3, 3], b: f64 = [2, 3, 4];
        inv(a) with a: f64 = [2, 3, 3];
        det(a) with a: f64 = [2, 3, 3];
        slogdet(a) with a: f64 = [2, 3, 3];
        lstsq(a, b) with a: f64 = [2, 5, 3], b: f64 = [2, 5, 4];
    }
}
