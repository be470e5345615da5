//! General products. The sizes are m, n and k.

use warpmath_blas::device::AsView;
use warpmath_blas::{self as blas, GemmInput, Group, adjoint};
use warpmath_test_support::RngExt;

use crate::harness::{
    Argument, BlasScalar, Form, Number, Term, Trial, assert_entrywise, assert_rounded_once, passed,
    pick, unread_if_zero,
};

/// The arguments of one call.
struct Product<A: GemmInput<C>, C> {
    scalars: [A::Compute; 2],
    a: Argument<A>,
    b: Argument<A>,
    c: Argument<C>,
}

impl<A: Number + GemmInput<C, Compute: Number>, C: Number> Product<A, C> {
    fn draw(trial: &mut Trial, [m, n, k]: [usize; 3], [form_of_a, form_of_b]: [Form; 2]) -> Self {
        let scalars = trial.scalars::<A::Compute>();
        let [factor, old] = scalars.map(|scalar| unread_if_zero(scalar.widen()));
        let (a, b) =
            (trial.operand(form_of_a, [m, k], &factor), trial.operand(form_of_b, [k, n], &factor));
        Self { scalars, a, b, c: trial.updated(&[m, n], &old) }
    }

    fn assert_done(&self) {
        let [alpha, beta] = self.scalars.map(Number::widen);
        for (i, got) in self.c.after().iter().enumerate() {
            let terms: [Term; 2] = [(alpha, &[&self.a[i], &self.b[i]]), (beta, &[&self.c[i]])];
            if C::EPS > f32::EPS {
                assert_rounded_once(C::EPS, got, &terms);
            } else {
                assert_entrywise(C::EPS, got, &terms);
            }
        }
    }
}

pub fn gemm<T: BlasScalar>(trial: &mut Trial) {
    mixed_gemm::<T, T>(trial);
}

pub fn mixed_gemm<A: Number + GemmInput<C, Compute: Number>, C: Number>(trial: &mut Trial) {
    let options = trial.options;
    let mut product = Product::<A, C>::draw(trial, trial.sizes, [options.a, options.b]);
    let Product { scalars: [alpha, beta], a, b, c } = &mut product;
    passed!(options.a, a => passed!(options.b, b => blas::gemm(trial.dev, *alpha, a, b, *beta, c)))
        .unwrap();
    product.assert_done();
}

pub fn gemm_split(trial: &mut Trial) {
    let options = trial.options;
    let mut product = Product::<f32, f32>::draw(trial, trial.sizes, [options.a, options.b]);
    let Product { scalars: [alpha, beta], a, b, c } = &mut product;
    passed!(options.a, a => passed!(options.b, b => blas::gemm_split(trial.dev, *alpha, a, b, *beta, c)))
        .unwrap();
    product.assert_done();
}

pub fn gemm_grouped<T: BlasScalar>(trial: &mut Trial) {
    mixed_gemm_grouped::<T, T>(trial);
}

/// The sizes are the number of tiny groups, that of large ones, and the size of those.
pub fn mixed_gemm_grouped<A: Number + GemmInput<C, Compute: Number>, C: Number>(trial: &mut Trial) {
    let [tiny, large, size] = trial.sizes;
    let mut ranges = vec![0..10; tiny];
    for _ in 0..large {
        ranges.insert(trial.random.random_range(0..=ranges.len()), size * 2 / 3..size + 1);
    }
    let (mut products, mut forms) = (vec![], vec![]);
    for range in ranges {
        let sizes = [(); 3].map(|()| trial.random.random_range(range.clone()));
        let form = pick(&mut trial.random, &[Form::Plain, trial.options.a]);
        products.push(Product::<A, C>::draw(trial, sizes, [form, Form::Plain]));
        forms.push(form);
    }
    let (factors, outputs): (Vec<_>, Vec<_>) =
        products.iter_mut().map(|Product { scalars, a, b, c }| ((*scalars, &*a, &*b), c)).unzip();
    let turned = Vec::from_iter(
        factors.iter().map(|(_, a, _)| (a.as_view().matrix_transpose(), adjoint(*a))),
    );
    let mut groups = Vec::from_iter(outputs.into_iter().enumerate().map(|(i, c)| {
        let (([alpha, beta], a, b), (transposed, adjoint)) = (factors[i], &turned[i]);
        match forms[i] {
            Form::Plain => Group::new(alpha, a, b, beta, c),
            Form::Transposed => Group::new(alpha, transposed, b, beta, c),
            Form::Adjoint => Group::new(alpha, adjoint, b, beta, c),
        }
    }));
    blas::gemm_grouped(trial.dev, &mut groups).unwrap();
    drop(groups);
    drop(turned);
    products.iter().for_each(Product::assert_done);
}
