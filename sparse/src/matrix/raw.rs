//! A matrix without its type, so that its code is compiled once.

use std::sync::{Mutex, OnceLock, PoisonError};

use warpmath_device::{AnyDevice, Complex64, Result};
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut, ensure, error};

use crate::arguments::Signature;
use crate::csr::Pattern;
use crate::narrowing::scale_for;
use crate::plan::Choices;
use crate::stored::{Product, Stored};

pub(super) struct RawMatrix {
    pub device: AnyDevice,
    stored: Stored,
    transposed: OnceLock<Box<Stored>>,
    /// Held while the transposed copy is built, so that racing products build only one.
    building: Mutex<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Vector,
    Transposed,
    Adjoint,
    Block,
}

impl RawMatrix {
    pub fn new(
        device: AnyDevice,
        pattern: &Pattern,
        values: &RawView,
        choices: Choices,
    ) -> Result<Self> {
        let stored = Stored::new("Matrix::new", Backend::of(&device), pattern, values, choices)?;
        Ok(Self { device, stored, transposed: OnceLock::new(), building: Mutex::new(()) })
    }

    pub fn shape(&self) -> [usize; 2] {
        self.stored.format.parts.shape
    }

    pub fn format(&self) -> String {
        self.stored.format.parts.to_string()
    }

    pub fn bytes(&self) -> usize {
        self.stored.bytes() + self.transposed.get().map_or(0, |copy| copy.bytes())
    }

    pub fn multiply(
        &self,
        form: Form,
        [alpha, beta]: [Complex64; 2],
        x: &RawView,
        y: &mut RawViewMut,
    ) -> Result<()> {
        let (backend, shape @ [rows, columns]) = (Backend::of(&self.device), self.shape());
        let (routine, is_transposed) = match form {
            Form::Vector => ("spmv", false),
            Form::Transposed => ("spmv_transposed", true),
            Form::Adjoint => ("spmv_adjoint", true),
            Form::Block => ("spmm", false),
        };
        let (rank, width) = match (form, x.shape()) {
            (Form::Block, &[_, width]) => (2, width),
            (Form::Block, other) => {
                return Err(error!(
                    Shape,
                    "spmm: `x` has shape {other:?}; expected [{columns}, k]"
                ));
            }
            _ => (1, 1),
        };
        let lens = if is_transposed { [rows, columns] } else { [columns, rows] };
        let [of_x, of_y] = lens.map(|len| [len, width]);
        let reads_output = beta != Complex64::ZERO;
        let signature = Signature { routine, names: ["x", "y"], shape, reads_output };
        signature.call(backend, (x, y), [&of_x[..rank], &of_y[..rank]], |x, y| {
            if y.layout().count() == 0 {
                return Ok(());
            }
            let stored = if is_transposed { self.transposed(routine)? } else { &self.stored };
            let job = Product { alpha, x, beta, y, width, conjugates: form == Form::Adjoint };
            // SAFETY: the signature has checked and admitted both.
            unsafe { stored.multiply(routine, backend, job) }
        })
    }

    fn transposed(&self, routine: &str) -> Result<&Stored> {
        if let Some(copy) = self.transposed.get() {
            return Ok(copy);
        }
        // The holder needs no other thread, and runs none of the caller's jobs, so it always returns.
        let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = self.transposed.get() {
            return Ok(copy);
        }
        let copy = self.stored.transposed(routine, Backend::of(&self.device))?;
        Ok(self.transposed.get_or_init(|| Box::new(copy)))
    }

    pub fn set_values(&mut self, values: &RawView) -> Result<()> {
        const ROUTINE: &str = "set_values";
        let (backend, entries) =
            (Backend::of(&self.device), self.stored.format.parts.census.total());
        ensure!(
            values.shape() == [entries],
            Shape,
            "{ROUTINE}: the values have shape {:?}; expected [{entries}], one for each entry",
            values.shape()
        );
        let is_at_hand = backend.acquire_read(ROUTINE, "in_csr_order", values).is_ok();
        if !is_at_hand || !values.layout().is_contiguous() {
            let packed = RawArray::copy_of(ROUTINE, backend, values, Purpose::Workspace)?;
            return self.set_values(&packed.view());
        }
        // What may be refused comes first, so that the two copies never disagree.
        let stored = self.stored.values.view().element();
        // SAFETY: the values are admitted and contiguous.
        let scale = unsafe { scale_for(ROUTINE, backend, values, stored) }?;
        self.stored.find_slots(ROUTINE, backend, true)?;
        if let Some(copy) = self.transposed.get_mut() {
            copy.find_slots(ROUTINE, backend, false)?;
            // SAFETY: the values are admitted and contiguous, with one for each entry.
            unsafe { copy.set_values(backend, values, scale) }?;
        }
        // SAFETY: the values are admitted and contiguous, with one for each entry.
        unsafe { self.stored.set_values(backend, values, scale) }
    }
}
