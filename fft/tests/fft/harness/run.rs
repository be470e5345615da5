//! Makes the call that a case describes.

use warpmath_fft::device::ndarray::{ArrayD, Axis, Slice};
use warpmath_fft::device::{
    AnyDevice, AsView, Complex, Complex32, Complex64, FloatElement, Result, Scalar, View, f16,
};
use warpmath_fft::{Convolution, Fft, RealFft, Trig, TrigFft};
use warpmath_test_support::{Number, Placed, Random, same_bits, seeded};

use super::Direction::{Forward, Inverse};
use super::Precision::{F16, F32, F64};
use super::{Case, Kind, Layout, Values, store, widen};

/// Fills outputs and gaps, so that it shows if either is read.
const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);

/// The result of `case` for `input`. Panics if an input or a gap is written.
pub fn run(dev: &AnyDevice, case: &Case, input: &Values) -> Result<Values> {
    let layouts = match case.layout {
        Layout::Dense => None,
        Layout::Strided { seed } | Layout::Broadcast { seed, .. } => Some(seeded(seed)),
    };
    let mut call = Call { dev, case, input, layouts };
    match (case.kind, case.precision) {
        (Kind::Complex, F16) => call.complex::<f16>(),
        (Kind::Complex, F32) => call.complex::<f32>(),
        (Kind::Complex, F64) => call.complex::<f64>(),
        (Kind::Real, F16) => call.real::<f16>(),
        (Kind::Real, F32) => call.real::<f32>(),
        (Kind::Real, F64) => call.real::<f64>(),
        (Kind::Trig(trig), F16) => call.trig::<f16>(trig),
        (Kind::Trig(trig), F32) => call.trig::<f32>(trig),
        (Kind::Trig(trig), F64) => call.trig::<f64>(trig),
        (Kind::ComplexConvolution, F32) => call.convolution::<Complex32>(),
        (Kind::ComplexConvolution, F64) => call.convolution::<Complex64>(),
        (Kind::RealConvolution, F32) => call.convolution::<f32>(),
        (Kind::RealConvolution, F64) => call.convolution::<f64>(),
        (_, F16) => panic!("convolutions have no f16 form"),
    }
}

struct Call<'a> {
    dev: &'a AnyDevice,
    case: &'a Case,
    input: &'a Values,
    layouts: Option<Random>,
}

impl Call<'_> {
    fn complex<T: FloatElement>(&mut self) -> Result<Values>
    where
        Complex<T>: Number,
    {
        let Case { shape, axes, norm, direction, in_place, .. } = self.case;
        let plan = Fft::<T>::builder(shape).axes(axes).norm(*norm).build(self.dev)?;
        self.check_route(&plan.recipe());
        assert_eq!(plan.spectrum_shape(), shape);
        match (direction, in_place) {
            (Forward, false) => self.apart(shape, &|from, to| plan.forward(from, to)),
            (Inverse, false) => self.apart(shape, &|from, to| plan.inverse(from, to)),
            (Forward, true) => self.in_place(self.input, &|data| plan.forward_in_place(data)),
            (Inverse, true) => self.in_place(self.input, &|data| plan.inverse_in_place(data)),
        }
    }

    fn real<T: FloatElement + Number>(&mut self) -> Result<Values>
    where
        Complex<T>: Number,
    {
        let Case { shape, axes, norm, direction, in_place, .. } = self.case;
        let plan = RealFft::<T>::builder(shape).axes(axes).norm(*norm).build(self.dev)?;
        self.check_route(&plan.recipe());
        let spectrum_shape = &self.case.spectrum_shape()[..];
        assert_eq!(plan.spectrum_shape(), spectrum_shape);
        let last = shape.len() - 1;
        let signal = Slice::from(..shape[last]);
        let mut padded_shape = spectrum_shape.to_vec();
        padded_shape[last] *= 2;
        match (direction, in_place) {
            (Forward, false) => self.apart(spectrum_shape, &|from, to| plan.forward(from, to)),
            (Inverse, false) => self.apart(shape, &|from, to| plan.inverse(from, to)),
            (Forward, true) => {
                let mut padded = Values::from_elem(padded_shape, NAN);
                padded.slice_axis_mut(Axis(last), signal).assign(self.input);
                let parts = self.in_place(&padded, &|data| plan.forward_in_place(data))?;
                let pairs = parts.as_slice().unwrap().as_chunks().0.iter();
                let bins = pairs.map(|[re, im]| Complex64::new(re.re, im.re));
                Ok(Values::from_shape_vec(spectrum_shape, bins.collect()).unwrap())
            }
            (Inverse, true) => {
                let parts = self.input.iter().flat_map(|bin| [bin.re.into(), bin.im.into()]);
                let parts = Values::from_shape_vec(padded_shape, parts.collect()).unwrap();
                let padded = self.in_place(&parts, &|data| plan.inverse_in_place(data))?;
                Ok(padded.slice_axis(Axis(last), signal).to_owned())
            }
        }
    }

    fn trig<T: FloatElement + Number>(&mut self, trig: Trig) -> Result<Values>
    where
        Complex<T>: Number,
    {
        let Case { shape, axes, norm, direction, in_place, .. } = self.case;
        let plan = TrigFft::<T>::builder(trig, shape).axes(axes).norm(*norm).build(self.dev)?;
        self.check_route(&plan.recipe());
        match (direction, in_place) {
            (Forward, false) => self.apart(shape, &|from, to| plan.forward(from, to)),
            (Inverse, false) => self.apart(shape, &|from, to| plan.inverse(from, to)),
            (Forward, true) => self.in_place(self.input, &|data| plan.forward_in_place(data)),
            (Inverse, true) => self.in_place(self.input, &|data| plan.inverse_in_place(data)),
        }
    }

    fn convolution<T: Scalar + Number>(&mut self) -> Result<Values>
    where
        Complex<T::Real>: Number,
    {
        let Case { shape, axes, norm, direction, .. } = self.case;
        let plan = Convolution::<T>::builder(shape).axes(axes).norm(*norm).build(self.dev)?;
        self.check_route(&plan.recipe());
        assert_eq!(plan.spectrum_shape(), self.case.spectrum_shape());
        let stored = store::<Complex<T::Real>>(&self.case.filter());
        let filter = self.place(&stored);
        let result = match direction {
            Forward => self.apart(shape, &|from, to| plan.convolve(from, &filter, to)),
            Inverse => self.apart(shape, &|from, to| plan.correlate(from, &filter, to)),
        };
        assert_unchanged(&filter, &stored);
        result
    }

    fn check_route(&self, recipe: &str) {
        assert!(recipe.contains(self.case.route), "the plan is {recipe}");
    }

    fn apart<A: Number, B: Number>(
        &mut self,
        output_shape: &[usize],
        call: &Apart<'_, A, B>,
    ) -> Result<Values> {
        let stored = store(self.input);
        let input = self.place(&stored);
        let mut output = self.place(&ArrayD::from_elem(output_shape, B::narrow(NAN)));
        call(&input.as_view().broadcast(self.case.input_shape())?, &mut output)?;
        assert_unchanged(&input, &stored);
        Ok(widen(&output.read()))
    }

    fn in_place<T: Number>(
        &mut self,
        values: &Values,
        call: &dyn Fn(&mut Placed<T>) -> Result<()>,
    ) -> Result<Values> {
        let mut data = self.place(&store(values));
        call(&mut data)?;
        Ok(widen(&data.read()))
    }

    fn place<T: Number>(&mut self, values: &ArrayD<T>) -> Placed<T> {
        match &mut self.layouts {
            Some(random) => Placed::anyhow(self.dev, random, values, T::narrow(NAN)),
            None => Placed::dense(self.dev, values),
        }
    }
}

type Apart<'a, A, B> = dyn Fn(&View<A>, &mut Placed<B>) -> Result<()> + 'a;

fn assert_unchanged<T: Number>(input: &Placed<T>, before: &ArrayD<T>) {
    let (before, after) = (before.as_standard_layout(), input.read());
    let is_same = same_bits(before.as_slice().unwrap(), after.as_slice().unwrap());
    assert!(is_same, "an input was written");
}
