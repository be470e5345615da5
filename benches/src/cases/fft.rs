//! The cases of `fft/KIND/TYPE/SHAPE/BATCH`.

mod digest;
pub(super) mod filter;
mod reference;

use std::time::Duration;

use ::rustfft::FftNum;
use anyhow::{Result, bail, ensure};
use warpmath::fft::{Convolution, Fft, Norm, RealFft, Trig, TrigFft};
use warpmath::{Array, Complex, Complex64, Cpu, Device, Real, Scalar};
use warpmath_runtime::{ElementType, widen};

use self::digest::digest;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands, Sample, Value, relative_error};
use crate::peers::{
    FftShape, Order, Peer, Transform, cufft, fftw, mkl, multiply, phastft, rustfft,
};
use crate::{Arena, Contest};

/// Plans one call of a peer.
type Planner = fn(&Arena, &FftShape, Transform) -> Result<Peer>;

pub(super) fn contest<T: Real + Value + FftNum>(
    arena: &Arena,
    kind: &str,
    shape: &FftShape,
) -> Result<Contest> {
    let case = Case { arena, shape, axes: (1..=shape.lengths.len() as isize).collect() };
    match kind {
        "c2c" => case.c2c::<T>(),
        "c2c_in_place" => case.c2c_in_place::<T>(),
        "r2c" => case.r2c::<T>(),
        "c2r" => case.c2r::<T>(),
        "dct2" => case.dct2::<T>(),
        "convolve" => case.convolve::<T>(),
        _ => bail!("the kind is {kind:?}; expected c2c, c2c_in_place, r2c, c2r, dct2 or convolve"),
    }
}

struct Case<'a> {
    arena: &'a Arena,
    shape: &'a FftShape,
    /// All but the batch.
    axes: Vec<isize>,
}

impl Case<'_> {
    fn c2c<T: Real + FftNum>(&self) -> Result<Contest> {
        let (dev, shape) = (&self.arena.device, self.shape.batched());
        let ours = self.arena.time_planning(|| {
            let plan = Fft::<T>::builder(&shape).axes(&self.axes).build(dev)?;
            Ok(move |on: &mut Operands<_, _>| plan.forward(&on.inputs[0], &mut on.output))
        })?;
        let inputs = vec![self.arena.random_complex::<T>(1, &shape)?];
        let operands = Operands { inputs, output: dev.zeros(shape)? };
        let entries = self.entries(operands, 1.0, ours, reference::forward)?;
        self.against_peers::<T, _, _>(entries, Transform::Forward)
    }

    fn c2c_in_place<T: Real + FftNum>(&self) -> Result<Contest> {
        let (dev, shape) = (&self.arena.device, self.shape.batched());
        let ours = self.arena.time_planning(|| {
            let plan = Fft::<T>::builder(&shape).axes(&self.axes).build(dev)?;
            Ok(move |on: &mut Operands<Complex<T>, _>| plan.forward_in_place(&mut on.output))
        })?;
        let signal = self.arena.random_complex::<T>(1, &shape)?;
        let check = self.expected(&signal, 1.0, reference::forward)?;
        let work = Work { footprint: bytes(&signal), ..self.work::<T>(2 * bytes(&signal), 1.0) };
        let mut originals = vec![dev.upload(&signal)?];
        if self.arena.cuda_stream().is_none() {
            originals.push(reordered(&signal, Order::ColumnMajor)?);
        }
        let operands = Operands { inputs: Vec::new(), output: signal };
        let mut entries = Entries::in_place(self.arena, operands, originals, check, work, ours)?;
        entries.allow_repeating(self.lifetime::<T>());
        self.against_peers::<T, _, _>(entries, Transform::ForwardInPlace)
    }

    fn r2c<T: Real + FftNum>(&self) -> Result<Contest> {
        let (dev, shape) = (&self.arena.device, self.shape.batched());
        let ours = self.arena.time_planning(|| {
            let plan = RealFft::<T>::builder(&shape).axes(&self.axes).build(dev)?;
            Ok(move |on: &mut Operands<_, _>| plan.forward(&on.inputs[0], &mut on.output))
        })?;
        let inputs = vec![self.arena.random::<T>(1, shape)?];
        let operands = Operands { inputs, output: dev.zeros(self.shape.halved().batched())? };
        let mut entries = self.entries(operands, 0.5, ours, reference::real_to_complex)?;
        entries.allow_overwriting(self.lifetime::<T>())?;
        self.against_peers::<T, _, _>(entries, Transform::RealToComplex)
    }

    fn c2r<T: Real + Value + FftNum>(&self) -> Result<Contest> {
        let (dev, shape) = (&self.arena.device, self.shape.batched());
        let (plan, planning) = self.arena.time_planning(|| {
            Ok(RealFft::<T>::builder(&shape).axes(&self.axes).norm(Norm::Unscaled).build(dev)?)
        })?;
        // Libraries agree only on a spectrum that a real signal has.
        let signal = self.arena.random::<T>(1, shape)?;
        let mut spectrum = dev.zeros(self.shape.halved().batched())?;
        plan.forward(&signal, &mut spectrum)?;
        let ours = move |on: &mut Operands<_, _>| plan.inverse(&on.inputs[0], &mut on.output);
        let operands = Operands { inputs: vec![spectrum], output: signal };
        let mut entries =
            self.entries(operands, 0.5, (ours, planning), reference::complex_to_real)?;
        entries.allow_overwriting(self.lifetime::<T>())?;
        self.against_peers::<T, _, _>(entries, Transform::ComplexToReal)
    }

    fn dct2<T: Real + Value + FftNum>(&self) -> Result<Contest> {
        let (dev, shape) = (&self.arena.device, self.shape.batched());
        let ours = self.arena.time_planning(|| {
            let builder = TrigFft::<T>::builder(Trig::Dct2, &shape);
            let plan = builder.axes(&self.axes).norm(Norm::Unscaled).build(dev)?;
            Ok(move |on: &mut Operands<_, _>| plan.forward(&on.inputs[0], &mut on.output))
        })?;
        let inputs = vec![self.arena.random::<T>(1, &shape)?];
        let operands = Operands { inputs, output: dev.zeros(shape)? };
        let entries = self.entries(operands, 0.5, ours, reference::dct2)?;
        self.against_peers::<T, _, _>(entries, Transform::Dct2)
    }

    fn convolve<T: Real + FftNum>(&self) -> Result<Contest> {
        let (dev, shape) = (&self.arena.device, self.shape.batched());
        let ours = self.arena.time_planning(|| {
            let builder = Convolution::<Complex<T>>::builder(&shape);
            let plan = builder.axes(&self.axes).norm(Norm::Unscaled).build(dev)?;
            Ok(move |on: &mut Operands<_, _>| {
                plan.convolve(&on.inputs[0], &on.inputs[1], &mut on.output)
            })
        })?;
        let spectrum = self.arena.random_complex::<T>(2, &self.shape.lengths)?;
        let factors = Vec::from_iter(spectrum.to_vec()?.into_iter().map(widen));
        let inputs = vec![self.arena.random_complex::<T>(1, &shape)?, spectrum];
        let operands = Operands { inputs, output: dev.zeros(shape)? };
        let mut entries = self.entries(operands, 2.0, ours, |signals, lengths| {
            reference::convolve(signals, &factors, lengths)
        })?;
        for (name, plan) in self.peers::<T>(Transform::InverseInPlace) {
            entries.peer(name, |arena| {
                let mut steps = [
                    plan(arena, self.shape, Transform::Forward)?,
                    multiply::spectra::<T>(arena, self.shape)?,
                    plan(arena, self.shape, Transform::InverseInPlace)?,
                ];
                Ok(Box::new(move |on| steps.iter_mut().try_for_each(|step| step(on))))
            })?;
        }
        Ok(entries.close())
    }

    /// Enters our routine, which is as much work as `transforms` complex ones for each item.
    fn entries<I: Scalar, O: Scalar + Value>(
        &self,
        operands: Operands<I, O>,
        transforms: f64,
        ours: (impl FnMut(&mut Operands<I, O>) -> warpmath::Result<()> + 'static, Duration),
        reference: impl FnOnce(Vec<Complex64>, &[usize]) -> Vec<Complex64>,
    ) -> Result<Entries<I, O>> {
        let expected = self.expected(&operands.inputs[0], transforms, reference)?;
        let bytes = operands.inputs.iter().map(bytes).sum::<usize>() + bytes(&operands.output);
        Entries::new(self.arena, operands, expected, self.work::<O::Real>(bytes, transforms), ours)
    }

    fn expected<I: Scalar, O: Scalar>(
        &self,
        input: &Array<I>,
        transforms: f64,
        reference: impl FnOnce(Vec<Complex64>, &[usize]) -> Vec<Complex64>,
    ) -> Result<Check<O>> {
        let sample =
            Sample::spread(self.arena.checked_points / self.shape.points(), self.shape.batch);
        let expected = self.arena.reference(|| {
            let input = digest(sample, input)?;
            ensure!(input.iter().any(|&value| value != Complex64::ZERO), "the input is all zeros");
            Ok(reference(input, &self.shape.lengths))
        })?;
        let tolerance = self.tolerance::<O::Real>() * transforms.max(1.0).sqrt();
        Ok(Check::new(tolerance, move |output, order| {
            let got = match order {
                Order::RowMajor => digest(sample, output)?,
                Order::ColumnMajor => digest(sample, &reordered(output, Order::RowMajor)?)?,
            };
            relative_error(&got, &expected)
        }))
    }

    fn work<T: Real>(&self, bytes: usize, transforms: f64) -> Work {
        let (points, batch) = (self.shape.points() as f64, self.shape.batch as f64);
        Work::computing(
            bytes,
            transforms * 5.0 * batch * points * points.log2(),
            ElementType::of::<T>(),
        )
    }

    fn against_peers<T: Real + FftNum, I: Scalar, O: Value>(
        &self,
        mut entries: Entries<I, O>,
        kind: Transform,
    ) -> Result<Contest> {
        for (name, plan) in self.peers::<T>(kind) {
            entries.peer(name, |arena| plan(arena, self.shape, kind))?;
        }
        if self.arena.cuda_stream().is_none() && phastft::can_transform::<T>(self.shape, kind) {
            let label = phastft::label(self.arena, self.shape.batch);
            entries.peer_in_order(label, Order::ColumnMajor, |arena| {
                phastft::transform::<T>(arena, self.shape, kind)
            })?;
        }
        Ok(entries.close())
    }

    fn peers<T: Real + FftNum>(&self, kind: Transform) -> Vec<(&'static str, Planner)> {
        let (on_cpu, is_dft) = (self.arena.cuda_stream().is_none(), kind != Transform::Dct2);
        let all: [(_, Planner, _); 4] = [
            ("cufft", cufft::transform::<T>, !on_cpu),
            ("fftw", fftw::transform::<T>, on_cpu),
            ("rustfft", rustfft::transform::<T>, on_cpu && is_dft && self.axes.len() == 1),
            ("mkl", mkl::transform::<T>, on_cpu && is_dft),
        ];
        all.into_iter().filter_map(|(name, plan, enters)| enters.then_some((name, plan))).collect()
    }

    /// A good transform errs by about 0.3 ε √(log2 n), and by 2.5 times that if a large prime
    /// factor takes a convolution. In f64 the reference errs by at least as much again.
    fn tolerance<T: Real>(&self) -> f64 {
        let mut rough = self.shape.points();
        for factor in 2..=13 {
            while rough.is_multiple_of(factor) {
                rough /= factor;
            }
        }
        let epsilons = if rough == 1 { 2.0 } else { 5.0 };
        epsilons * widen(T::epsilon()).re * (2.0 * self.shape.points() as f64).log2().sqrt()
    }

    /// What a call leaves in its input is a whole or partial transform, within a factor of 2n of what was
    /// there. So this many calls, and the making of the input, stay within the normal exponents.
    fn lifetime<T: Real>(&self) -> u64 {
        let exponents = -widen(T::min_positive_value()).re.log2();
        (exponents / (2.0 * self.shape.points() as f64).log2()) as u64 - 1
    }
}

/// Takes each complex signal for a matrix with a column for either part, and stores it in `order`
/// if it was in the other. The signals are on the CPU.
fn reordered<T: Scalar>(signals: &Array<T>, order: Order) -> Result<Array<T>> {
    let (from, mut to) = (signals.host()?, Cpu::new().zeros::<T>(signals.shape())?);
    let points = from.len() / signals.shape()[0];
    let from: &[T::Real] = bytemuck::cast_slice(from);
    for (at, part) in bytemuck::cast_slice_mut(to.host_mut()?).iter_mut().enumerate() {
        let own = at % (2 * points);
        let source = match order {
            Order::RowMajor => own % 2 * points + own / 2,
            Order::ColumnMajor => own % points * 2 + own / points,
        };
        *part = from[at - own + source];
    }
    Ok(to)
}

fn bytes<T: Scalar>(array: &Array<T>) -> usize {
    array.shape().iter().product::<usize>() * size_of::<T>()
}
