//! What all kernels have in common: their arguments, and the parameters of their operands.

use std::hash::Hash;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Complex64;
use warpmath_runtime::cuda::{Kernel, Parameters, Source};
use warpmath_runtime::{ElementType, Loop, Loops};
use warpmath_simt::Global;

use crate::plan::{SafeRange, Strides, Task};

/// `arguments.cuh` has the same layout. A task's last operand fills any places that are left.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    pub origins: [u64; 4],
    pub strides: [Strides; 4],
    pub sizes: [usize; 3],
    pub count: usize,
    pub factors: [Complex64; 2],
    pub offset: usize,
    pub parts: usize,
    pub part: usize,
    pub table: u64,
    pub batch: Loops<4>,
}

fn places<const N: usize>() -> [usize; 4] {
    [0, 1, 2, 3].map(|place: usize| place.min(N - 1))
}

fn address(pointer: Global<u8>) -> u64 {
    pointer.add(0).expose_provenance() as u64
}

impl Arguments {
    pub fn of<const N: usize>(Task { operands, batch, alpha, beta }: &Task<N>) -> Self {
        let places = places::<N>();
        Self {
            origins: places.map(|place| address(operands[place].origin)),
            strides: places.map(|place| operands[place].strides),
            sizes: [operands[0].rows(), operands[0].columns(), operands[1].columns()],
            count: batch.count(),
            factors: [*alpha, *beta],
            batch: batch.loops().map(|Loop { len, strides }| Loop {
                len,
                strides: places.map(|place| strides[place]),
            }),
            ..Self::zeroed()
        }
    }

    pub fn with_table(self, table: Global<u8>) -> Self {
        Self { table: address(table), ..self }
    }
}

/// What a task's operands fix of a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    elements: [ElementType; 4],
    by_columns: [bool; 4],
    conjugates: [bool; 4],
    depth: usize,
    index_bits: u32,
}

impl Signature {
    pub fn of<const N: usize>(task: &Task<N>) -> Self {
        let operands = places::<N>().map(|place| &task.operands[place]);
        Self {
            elements: operands.map(|operand| operand.element),
            by_columns: operands.map(|operand| operand.strides.by_columns()),
            conjugates: operands.map(|operand| operand.conjugate),
            depth: task.batch.depth(),
            index_bits: Parameters::index_bits(task.batch.count()),
        }
    }

    /// For a kernel that does not care how matrices lie.
    pub fn of_entries<const N: usize>(task: &Task<N>) -> Self {
        Self { by_columns: [false; 4], ..Self::of(task) }
    }

    /// For a kernel whose `Index` counts to `count`, and not just through the batch.
    pub fn counting(self, count: usize) -> Self {
        Self { index_bits: Parameters::index_bits(count), ..self }
    }

    /// The type of the arithmetic, which that of a reduction's result or of pivots does not tell.
    fn scalar(&self) -> ElementType {
        let [output, input, ..] = self.elements;
        if input == ElementType::U32 { output } else { input.widened() }
    }
}

/// The part of a kernel that is its own.
pub(super) trait Plan: Clone + Eq + Hash + Send + Sync + 'static {
    const SOURCES: &[Source];

    /// For profilers, given the name of its type.
    fn name(&self, scalar: &str) -> String;

    /// Adds its own to those of its operands, whose real type has `real_bytes`.
    fn parameters(&self, real_bytes: usize, parameters: Parameters) -> Parameters;

    fn threads(&self) -> usize {
        256
    }

    fn min_blocks(&self) -> usize {
        1
    }

    fn shared_bytes(&self) -> usize {
        0
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Specialised<P> {
    pub plan: P,
    pub signature: Signature,
}

impl<P: Plan> Kernel for Specialised<P> {
    type Arguments = Arguments;
    const SOURCES: &[Source] = P::SOURCES;

    fn name(&self) -> String {
        self.plan.name(match self.signature.scalar() {
            ElementType::F32 => "f32",
            ElementType::F64 => "f64",
            ElementType::ComplexF32 => "c64",
            _ => "c128",
        })
    }

    fn parameters(&self) -> Parameters {
        let Signature {
            elements: [output, input, second, _],
            by_columns,
            conjugates,
            depth,
            index_bits,
        } = self.signature;
        let scalar = self.signature.scalar();
        let real_bytes = scalar.real().size();
        let [squares, divisors] = [SafeRange::of(real_bytes), SafeRange::of_divisors(real_bytes)];
        self.plan.parameters(
            real_bytes,
            Parameters::new()
                .element("Scalar", scalar)
                .element("Real", scalar.real())
                .flag("IS_COMPLEX", scalar != scalar.real())
                .floats("SAFE_RANGE", &[squares.limit, squares.scale])
                .floats("DIVISOR_RANGE", &[divisors.limit, divisors.scale])
                .element("Out", output)
                .element("In", input)
                .element("Second", second)
                .ints("BY_COLUMNS", &by_columns.map(usize::from))
                .ints("CONJUGATES", &conjugates.map(usize::from))
                .int("DEPTH", depth)
                .index(index_bits),
        )
    }

    fn threads(&self) -> usize {
        self.plan.threads()
    }

    fn min_blocks(&self) -> usize {
        self.plan.min_blocks()
    }

    fn shared_bytes(&self) -> usize {
        self.plan.shared_bytes()
    }
}
