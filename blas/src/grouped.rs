//! Products of different sizes in one call.

use std::marker::PhantomData;

use warpmath_device::{AsViewMut, Complex64, Device, Element, GemmInput, Result, ViewMut};
use warpmath_runtime::{Backend, RawViewMut, memory, widen};

use crate::Operand;
use crate::engine::{Call, Input};
use crate::gemm::checked_gemm;
use crate::plan::tuning::{LARGE_GROUP, LARGE_GROUP_BATCH, LONG_GROUP_SUM};

const ROUTINE: &str = "gemm_grouped";

/// The arguments of one [`gemm`](crate::gemm()), for [`gemm_grouped`]. It may be a batch itself.
#[derive(Debug)]
pub struct Group<'a, A, C> {
    scalars: [Complex64; 2],
    inputs: [Input<'a>; 2],
    c: ViewMut<'a, C>,
    input: PhantomData<&'a A>,
}

impl<'a, A: GemmInput<C>, C: Element> Group<'a, A, C> {
    /// `c = alpha a b + beta c`
    pub fn new(
        alpha: A::Compute,
        a: &'a (impl Operand<Elem = A> + ?Sized),
        b: &'a (impl Operand<Elem = A> + ?Sized),
        beta: A::Compute,
        c: &'a mut (impl AsViewMut<Elem = C> + ?Sized),
    ) -> Self {
        let (scalars, inputs) = ([widen(alpha), widen(beta)], [Input::of(a), Input::of(b)]);
        Self { scalars, inputs, c: c.as_view_mut(), input: PhantomData }
    }
}

/// Does the products of all groups, once all of them have been checked.
///
/// Small groups share the threads of a CPU, and a few launches on a GPU.
pub fn gemm_grouped<A: GemmInput<C>, C: Element>(
    dev: &impl Device,
    groups: &mut [Group<'_, A, C>],
) -> Result<()> {
    let groups =
        groups.iter_mut().map(|group| (group.scalars, &group.inputs, RawViewMut::of(&mut group.c)));
    multiply_groups(Backend::of(dev), &memory::collect(ROUTINE, groups)?)
}

fn multiply_groups(
    backend: Backend,
    groups: &[([Complex64; 2], &[Input; 2], RawViewMut)],
) -> Result<()> {
    let (mut together, mut small, mut large) =
        (Call::new(ROUTINE, backend), Vec::new(), Vec::new());
    for (number, &(scalars, [a, b], ref c)) in groups.iter().enumerate() {
        let mut call = Call::new(ROUTINE, backend);
        let product = checked_gemm(&mut call, scalars, a, b, c).map_err(|cause| {
            // Repeating the check puts the group's number in the message.
            let numbered = format!("{ROUTINE}, group {number}");
            checked_gemm(&mut Call::new(&numbered, backend), scalars, a, b, c)
                .err()
                .unwrap_or(cause)
        })?;
        let (entries, k) = (c.layout().count(), product.a.columns());
        if entries.saturating_mul(k.max(1)) >= LARGE_GROUP
            || k >= LONG_GROUP_SUM
            || call.batch().count() >= LARGE_GROUP_BATCH
        {
            memory::push(ROUTINE, &mut large, (call, product))?;
        } else if entries > 0 {
            memory::push(ROUTINE, &mut small, product.canonical().task(&call.batch()))?;
            together.absorb(call);
        }
    }
    together.run(|job| job.engine().gemm_grouped(&small))?;
    large.into_iter().try_for_each(|(call, product)| call.run(|job| job.multiply(product)))
}
