use std::cell::Cell;
use std::f64::consts::FRAC_1_SQRT_2;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use ndarray::{ArrayView1, ArrayViewMut1, Zip, s};
use rayon::prelude::*;
use warpmath::elementwise::{Expr, map, sum, update};
use warpmath::{Array, Device, Real};

use crate::ceiling::Work;
use crate::contest::{Check, Entries, Expected, Operands, Value};
use crate::peers::rust;
use crate::sample::Sample;
use crate::{Arena, Contest};

const RATE: f64 = 0.03;
const VOLATILITY: f64 = 0.25;

fn doubles<T: Value>(array: &Array<T>) -> Result<Vec<f64>> {
    Ok(array.to_vec()?.into_par_iter().map(|value| value.exact().re).collect())
}

fn expected<T: Real + Value>(count: usize, value: impl Fn(usize) -> f64 + Sync) -> Expected<T> {
    let values = (0..count).into_par_iter().map(|i| T::of(value(i))).collect();
    Expected { sample: Sample::All, values, tolerance: 16.0 * T::epsilon().exact().re }
}

/// `sizes` are those of an input and of the output, and `peer` is for the CPU.
fn contest<T: Real + Value, const N: usize>(
    arena: &Arena,
    inputs: Vec<Array<T>>,
    sizes: [usize; 2],
    check: Check<T>,
    ours: impl FnMut(&mut Operands<T, T>) -> warpmath::Result<()> + 'static,
    peer: impl Fn([ArrayView1<T>; N], ArrayViewMut1<T>) + Sync + 'static,
) -> Result<Contest> {
    let operands = Operands { inputs, output: arena.device.zeros(sizes[1])? };
    let work = Work::moving((N * sizes[0] + sizes[1]) * size_of::<T>());
    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    if arena.cuda_stream().is_some() {
        entries.peer_with_other_output("copy", |arena| rust::device_copy(arena, work.bytes))?;
    } else {
        entries.peer("ndarray", |arena| Ok(rust::ndarray(arena, sizes, peer)))?;
    }
    Ok(entries.close())
}

/// `a = b + s c`
pub(super) fn triad<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest> {
    let (dev, scale) = (arena.device.clone(), T::of(3.0));
    let inputs = vec![arena.random::<T>(1, count)?, arena.random(2, count)?];
    let (b, c) = (doubles(&inputs[0])?, doubles(&inputs[1])?);
    let ours = move |on: &mut Operands<T, T>| {
        map(&dev, (&on.inputs[0], &on.inputs[1]), &mut on.output, |(b, c)| b + c * scale)
    };
    let check = expected(count, |i| b[i] + 3.0 * c[i]).into();
    contest(arena, inputs, [count; 2], check, ours, move |[b, c], a| {
        Zip::from(a).and(b).and(c).par_for_each(|a, &b, &c| *a = b + c * scale);
    })
}

/// Our time includes waiting for the sum, which comes back to the host.
pub(super) fn total<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest> {
    let (dev, values) = (arena.device.clone(), arena.random::<T>(1, count)?);
    let exact: f64 = doubles(&values)?.chunks(1 << 10).map(|chunk| chunk.iter().sum::<f64>()).sum();
    let [returned, kept] = {
        let cell = Rc::new(Cell::new(None));
        [cell.clone(), cell]
    };
    let ours = move |on: &mut Operands<T, T>| {
        sum(&dev, &on.inputs[0], |x| x).map(|total| kept.set(Some(total)))
    };
    let error = move |output: &Array<T>, _| {
        let total = returned.take().unwrap_or(output.to_vec()?[0]);
        Ok((total.exact().re - exact).abs() / count as f64)
    };
    let check = Check { error: Box::new(error), tolerance: T::epsilon().exact().re };
    contest(arena, vec![values], [count, 1], check, ours, |[values], mut total| {
        // `Zip` adds one value after another, and `sum` several at once.
        let parts = values.axis_chunks_iter(ndarray::Axis(0), 1 << 14).into_par_iter();
        total[0] = parts.map(|part| part.sum()).reduce(T::zero, |a, b| a + b);
    })
}

/// The price of a call, for plain numbers and for `Expr`s.
macro_rules! price {
    ($spot:expr, $strike:expr, $years:expr, $number:expr, $erf:expr) => {{
        let spread = $years.sqrt() * $number(VOLATILITY);
        let drift = $years * $number(RATE + VOLATILITY * VOLATILITY / 2.0);
        let d1 = (($spot / $strike).ln() + drift) / spread;
        let [n1, n2] = [d1, d1 - spread].map(|d| $erf(d * $number(FRAC_1_SQRT_2)) + $number(1.0));
        ($spot * n1 - $strike * ($years * $number(-RATE)).exp() * n2) * $number(0.5)
    }};
}

/// Spots and strikes are from 50 to 150, and the options run for a quarter of a year to 2¼ years.
pub(super) fn black_scholes<T: Real + Value>(
    arena: &Arena,
    count: usize,
    erf: impl Fn(T) -> T + Sync + 'static,
) -> Result<Contest> {
    let dev = arena.device.clone();
    let (mut spots, mut terms) = (arena.random::<T>(1, count)?, arena.random::<T>(2, [2, count])?);
    let money = |(), x: Expr<T>| x * T::of(50.0) + T::of(100.0);
    update(&dev, (), &mut spots, money)?;
    update(&dev, (), &mut terms.slice_mut(s![0, ..])?, money)?;
    update(&dev, (), &mut terms.slice_mut(s![1, ..])?, |(), x| x + T::of(1.25))?;
    let (spot, term) = (doubles(&spots)?, doubles(&terms)?);
    let check = expected(count, |i| price!(spot[i], term[i], term[count + i], f64::of, libm::erf));
    let ours = move |on: &mut Operands<T, T>| {
        let terms = &on.inputs[1];
        let inputs = (&on.inputs[0], &terms.slice(s![0, ..])?, &terms.slice(s![1, ..])?);
        map(&dev, inputs, &mut on.output, |(spot, strike, years)| {
            price!(spot, strike, years, T::of, Expr::erf)
        })
    };
    contest(
        arena,
        vec![spots, terms],
        [count; 2],
        check.into(),
        ours,
        move |[spots, strikes, years], prices| {
            Zip::from(prices).and(spots).and(strikes).and(years).par_for_each(
                |out, &spot, &strike, &years| {
                    *out = price!(spot, strike, years, T::of, erf);
                },
            );
        },
    )
}
