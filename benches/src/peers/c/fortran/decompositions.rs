//! LAPACK's drivers for eigenproblems and for the SVD.
//!
//! They overwrite their matrix, so each call first copies it. They take it as its transpose, which makes
//! their `u` our `vh`, and their eigenvectors column-major.

use anyhow::Result;
use warpmath::Real;
use warpmath_runtime::widen;

use super::{Loop, Vendor};
use crate::Arena;
use crate::peers::foreign::{check, function};
use crate::peers::{Decompositions, Eigenproblems, Method, Peer, letter};

/// The length that asks a driver how much workspace it wants.
const QUERY: i32 = -1;

pub(crate) fn drivers(method: Method) -> &'static [&'static str] {
    match method {
        Method::Eigh => &["syev", "syevd", "syevr"],
        Method::Svd => &["gesvd", "gesdd"],
    }
}

/// The addresses that a driver takes, and the lengths of its real and its integer workspace.
#[derive(Clone, Copy)]
struct Arguments {
    a: usize,
    u: usize,
    vh: usize,
    values: usize,
    work: usize,
    integers: usize,
    lengths: [i32; 2],
}

/// It also takes the place for its status.
type Driver = Box<dyn Fn(Arguments, &mut i32) + Sync>;

/// Each thread has the workspace that the `driver` asks for.
pub(crate) fn decompose<T: Real>(
    vendor: Vendor,
    arena: &Arena,
    problem: Decompositions,
    driver: &'static str,
) -> Result<Peer> {
    let (each, name) =
        (Loop::open(vendor, arena, problem.batch)?, format!("{}{driver}_", letter::<T>()));
    let (n, bytes) = (problem.n as i32, problem.n * problem.n * size_of::<T>());
    // Every driver needs at most 10 integers for each row, and `syevr` has 2 more for its supports.
    let integers = 12 * problem.n;
    // SAFETY: these are LAPACK's signatures, which end in the hidden lengths of the letters. A query
    // writes one element of each workspace. A later call has its own matrices and workspace.
    unsafe {
        let call: Driver = match driver {
            "syev" => {
                let syev = function!(
                    each.library,
                    name,
                    fn(&u8, &u8, &i32, usize, &i32, usize, usize, &i32, &mut i32, usize, usize)
                );
                Box::new(move |to, info| {
                    syev(&b'V', &b'L', &n, to.a, &n, to.values, to.work, &to.lengths[0], info, 1, 1)
                })
            }
            "syevd" => {
                let syevd = function! {
                    each.library, name,
                    fn(&u8, &u8, &i32, usize, &i32, usize, usize, &i32, usize, &i32, &mut i32, usize, usize)
                };
                Box::new(
                    move |Arguments {
                              a, values, work, integers, lengths: [len, count], ..
                          },
                          info| {
                        syevd(
                            &b'V', &b'L', &n, a, &n, values, work, &len, integers, &count, info, 1,
                            1,
                        );
                    },
                )
            }
            "syevr" => {
                let syevr = function! {
                    each.library, name,
                    fn(
                        &u8, &u8, &u8, &i32, usize, &i32, &T, &T, &i32, &i32, &T, &mut i32, usize, usize,
                        &i32, usize, usize, &i32, usize, &i32, &mut i32, usize, usize, usize
                    ) -> ()
                };
                Box::new(
                    move |Arguments {
                              a, u, values, work, integers, lengths: [len, count], ..
                          },
                          info| {
                        let (zero, supports) =
                            (&T::zero(), integers + 10 * problem.n * size_of::<i32>());
                        syevr(
                            &b'V', &b'A', &b'L', &n, a, &n, zero, zero, &0, &0, zero, &mut 0,
                            values, u, &n, supports, work, &len, integers, &count, info, 1, 1, 1,
                        );
                    },
                )
            }
            "gesvd" => {
                let gesvd = function! {
                    each.library, name,
                    fn(
                        &u8, &u8, &i32, &i32, usize, &i32, usize, usize, &i32, usize, &i32, usize, &i32,
                        &mut i32, usize, usize
                    ) -> ()
                };
                Box::new(
                    move |Arguments { a, u, vh, values, work, lengths: [len, _], .. }, info| {
                        gesvd(
                            &b'S', &b'S', &n, &n, a, &n, values, vh, &n, u, &n, work, &len, info,
                            1, 1,
                        );
                    },
                )
            }
            _ => {
                let gesdd = function! {
                    each.library, name,
                    fn(
                        &u8, &i32, &i32, usize, &i32, usize, usize, &i32, usize, &i32, usize, &i32, usize,
                        &mut i32, usize
                    ) -> ()
                };
                Box::new(
                    move |Arguments { a, u, vh, values, work, integers, lengths: [len, _] },
                          info| {
                        gesdd(
                            &b'S', &n, &n, a, &n, values, vh, &n, u, &n, work, &len, integers,
                            info, 1,
                        );
                    },
                )
            }
        };
        let (mut wanted, mut unused, mut info) = (T::zero(), 0u64, 0);
        let (work, any) = (&raw mut wanted as usize, &raw mut unused as usize);
        call(
            Arguments {
                a: any,
                u: any,
                vh: any,
                values: any,
                work,
                integers: any,
                lengths: [QUERY; 2],
            },
            &mut info,
        );
        check(&name, info)?;
        // A length in f32 may have been rounded down.
        let len = (widen(wanted).re * 1.001).ceil() as usize;
        let (work_bytes, is_in_place) = (len * size_of::<T>(), matches!(driver, "syev" | "syevd"));
        each.with_workspace(
            bytes + work_bytes + integers * size_of::<i32>(),
            move |on, scratch, index| {
                let [input, u, vh, values] = problem.item::<T>(on, index);
                let (a, work) = (if is_in_place { u } else { scratch }, scratch + bytes);
                std::ptr::copy_nonoverlapping(input as *const u8, a as *mut u8, bytes);
                call(
                    Arguments {
                        a,
                        u,
                        vh,
                        values,
                        work,
                        integers: work + work_bytes,
                        lengths: [len as i32, 10 * n],
                    },
                    &mut 0,
                );
            },
        )
    }
}

pub(crate) fn geev<T: Real>(vendor: Vendor, arena: &Arena, problem: Eigenproblems) -> Result<Peer> {
    let (each, name) =
        (Loop::open(vendor, arena, problem.batch)?, format!("{}geev_", letter::<T>()));
    let (n, bytes) = (problem.n as i32, problem.n * problem.n * size_of::<T>());
    // SAFETY: this is LAPACK's signature, which ends in the hidden lengths of the letters. The query writes
    // one element of the workspace. A later call has its own matrices and workspace.
    unsafe {
        let geev = function! {
            each.library, name,
            fn(&u8, &u8, &i32, usize, &i32, usize, usize, usize, &i32, usize, &i32, usize, &i32, &mut i32, usize, usize) -> ()
        };
        let call = move |[a, vectors, re, im]: [usize; 4], work, len, info: &mut i32| {
            geev(&b'N', &b'V', &n, a, &n, re, im, vectors, &n, vectors, &n, work, &len, info, 1, 1)
        };
        let (mut wanted, mut unused, mut info) = (T::zero(), 0u64, 0);
        call([&raw mut unused as usize; 4], &raw mut wanted as usize, QUERY, &mut info);
        check(&name, info)?;
        let len = (widen(wanted).re * 1.001).ceil() as usize;
        each.with_workspace(bytes + len * size_of::<T>(), move |on, scratch, index| {
            let [input, vectors, re, im] = problem.item::<T>(on, index);
            std::ptr::copy_nonoverlapping(input as *const u8, scratch as *mut u8, bytes);
            call([scratch, vectors, re, im], scratch + bytes, len as i32, &mut 0);
        })
    }
}
