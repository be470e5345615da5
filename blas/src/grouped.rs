//! Products of different sizes in one call.

use std::marker::PhantomData;

use warpmath_device::{AsViewMut, Complex64, Device, Element, Error, GemmInput, Result, ViewMut};
use warpmath_runtime::{Backend, RawViewMut, memory, widen};

use crate::Operand;
use crate::call::Call;
use crate::gemm::checked;
use crate::operand::Input;

const ROUTINE: &str = "gemm_grouped";
/// A group with this many multiplications occupies a device by itself.
const LARGE: usize = 1 << 27;
/// So does one whose sums are this long, since they are cut into parts.
const LONG: usize = 1 << 13;
/// A batch of so many deserves the kernel that is made for its size.
const MANY: usize = 1 << 10;

/// The arguments of one [`gemm`](crate::gemm()), for [`gemm_grouped`]. It may be a batch itself.
#[derive(Debug)]
pub struct Group<'a, A, C> {
    factors: [Complex64; 2],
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
        let (factors, inputs) = ([widen(alpha), widen(beta)], [Input::of(a), Input::of(b)]);
        Self { factors, inputs, c: c.as_view_mut(), input: PhantomData }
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
        groups.iter_mut().map(|group| (group.factors, &group.inputs, RawViewMut::of(&mut group.c)));
    multiply_groups(Backend::of(dev), &memory::collect(ROUTINE, groups)?)
}

fn multiply_groups(
    backend: Backend,
    groups: &[([Complex64; 2], &[Input; 2], RawViewMut)],
) -> Result<()> {
    let (mut together, mut small, mut large) =
        (Call::new(ROUTINE, backend), Vec::new(), Vec::new());
    for (number, &(factors, [a, b], ref c)) in groups.iter().enumerate() {
        let mut call = Call::new(ROUTINE, backend);
        let product = checked(&mut call, factors, a, b, c).map_err(|cause| {
            let numbered = cause.to_string().replacen(':', &format!(", group {number}:"), 1);
            Error::new(cause.kind(), numbered)
        })?;
        let (entries, k) = (c.layout().count(), product.a.columns());
        if entries.saturating_mul(k.max(1)) >= LARGE || k >= LONG || call.batch().count() >= MANY {
            memory::push(ROUTINE, &mut large, (call, product))?;
        } else if entries > 0 {
            memory::push(ROUTINE, &mut small, product.canonical().task(&call.batch()))?;
            together.absorb(call);
        }
    }
    together.run(|job| job.engine.multiply_all(&small))?;
    large.into_iter().try_for_each(|(call, product)| call.run(|job| job.multiply(product)))
}
