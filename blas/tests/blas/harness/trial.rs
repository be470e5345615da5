//! Draws the arguments of a case.

use warpmath_blas::device::ndarray::{ArrayD, IxDyn};
use warpmath_blas::device::{AnyDevice, Complex64};
use warpmath_test_support::{Layout, Random, RngExt, seeded};

use super::{Argument, Case, Form, Number, Options, pick, unset};
use crate::reference::{Matrix, NAN};

/// Draws one matrix with the given rows and columns. A vector is a column.
type Draw<'a> = &'a dyn Fn(&mut Random, [usize; 2]) -> Matrix;

/// One case on one device.
pub struct Trial<'a> {
    pub dev: &'a AnyDevice,
    pub sizes: [usize; 3],
    pub options: Options,
    pub random: Random,
    /// What outputs hold where nothing may be written. Mostly NaN, which shows a read; but
    /// sometimes a number, since an update would leave a NaN as it was.
    pub filler: Complex64,
    /// The layouts and scalars, for the message of a failure.
    pub drawn: Vec<String>,
    case: &'a Case,
}

impl<'a> Trial<'a> {
    pub fn new(dev: &'a AnyDevice, case: &'a Case) -> Self {
        let mut random = seeded(case.seed << 32 | case.sizes.iter().sum::<usize>() as u64);
        let filler = pick(&mut random, &[NAN, NAN, Complex64::new(77.0, -7.0)]);
        Self { dev, sizes: case.sizes, options: case.options, random, filler, drawn: vec![], case }
    }

    /// The number of problems in the batch.
    pub fn count(&self) -> usize {
        self.case.batch.iter().product()
    }

    pub fn is_batched(&self) -> bool {
        !self.case.batch.is_empty()
    }

    /// `alpha` and `beta`.
    pub fn scalars<T: Number>(&mut self) -> [T; 2] {
        let (one, zero) = (Complex64::ONE, Complex64::ZERO);
        let (alpha, beta) = (Complex64::new(-0.75, 0.5), Complex64::new(1.5, -0.25));
        let mut pair = pick(
            &mut self.random,
            &[[one, zero], [alpha, zero], [one, one], [alpha, beta], [alpha, beta]],
        );
        // Only in small cases, so that none that was chosen for its regime goes to waste.
        if self.case.layout.is_none() && self.sizes[0] < 2 && self.random.random_bool(0.3) {
            pair[0] = zero;
        }
        self.drawn.push(format!("alpha {}, beta {}", pair[0], pair[1]));
        pair.map(T::narrow)
    }

    /// An argument that is only read, and so may broadcast. `core` is its shape without the batch.
    pub fn input<T: Number>(&mut self, core: &[usize], draw: Draw) -> Argument<T> {
        let batch = self.input_batch();
        let matrices = self.draw(&batch, core, draw);
        self.place(&batch, core, &matrices, NAN)
    }

    /// An input that is stored so that `passed!` in this `form` gives what was drawn.
    pub fn operand<T: Number>(
        &mut self,
        form: Form,
        [rows, columns]: [usize; 2],
        draw: Draw,
    ) -> Argument<T> {
        let turn = match form {
            Form::Plain => return self.input(&[rows, columns], draw),
            Form::Transposed => Matrix::transpose,
            Form::Adjoint => Matrix::adjoint,
        };
        let mut argument =
            self.input(&[columns, rows], &|random, _| turn(&draw(random, [rows, columns])));
        argument.before = argument.before.iter().map(turn).collect();
        argument
    }

    /// An operand whose adjoint stands for that of the matrix that was factored.
    pub fn factors<T: Number>(&mut self, shape: [usize; 2], draw: Draw) -> Argument<T> {
        let form = if self.options.a == Form::Adjoint { Form::Plain } else { self.options.a };
        self.operand(form, shape, draw)
    }

    /// An argument that is read and written.
    pub fn updated<T: Number>(&mut self, core: &[usize], draw: Draw) -> Argument<T> {
        let matrices = self.draw(&self.case.batch, core, draw);
        self.given(core, &matrices)
    }

    /// An argument that is only written.
    pub fn output<T: Number>(&mut self, core: &[usize]) -> Argument<T> {
        self.updated(core, &unset)
    }

    /// An argument with one of `matrices` for each problem.
    pub fn given<T: Number>(&mut self, core: &[usize], matrices: &[Matrix]) -> Argument<T> {
        self.place(&self.case.batch, core, matrices, self.filler)
    }

    fn input_batch(&mut self) -> Vec<usize> {
        let mut batch = self.case.batch.clone();
        if self.case.layout.is_none() && !batch.is_empty() {
            batch.iter_mut().filter(|_| self.random.random_bool(0.2)).for_each(|len| *len = 1);
            batch.drain(..usize::from(self.random.random_bool(0.15)));
        }
        batch
    }

    fn draw(&mut self, batch: &[usize], core: &[usize], draw: Draw) -> Vec<Matrix> {
        let shape = Matrix::shape_for(core);
        (0..batch.iter().product()).map(|_| draw(&mut self.random, shape)).collect()
    }

    fn place<T: Number>(
        &mut self,
        batch: &[usize],
        core: &[usize],
        matrices: &[Matrix],
        filler: Complex64,
    ) -> Argument<T> {
        let layout = self.case.layout.unwrap_or_else(|| pick(&mut self.random, &Layout::ALL));
        self.drawn.push(format!("{batch:?} of {core:?} {layout:?}"));
        let mut argument = Argument::new(self.dev, layout, batch, core, matrices, filler);
        if batch != self.case.batch {
            argument.before = self.broadcast(batch, &argument.before);
        }
        argument
    }

    fn broadcast(&self, batch: &[usize], matrices: &[Matrix]) -> Vec<Matrix> {
        let numbers = ArrayD::from_shape_vec(batch, (0..matrices.len()).collect()).unwrap();
        let repeated = numbers.broadcast(IxDyn(&self.case.batch)).unwrap();
        repeated.iter().map(|&number| matrices[number].clone()).collect()
    }
}
