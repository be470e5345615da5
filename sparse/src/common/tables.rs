//! Arrays of records that share one allocation, and so move between devices together.

use std::marker::PhantomData;

use bytemuck::Pod;
use warpmath_device::{Element, Result};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, RawViewMut};
use warpmath_simt::{CACHE_LINE, Executor, ThreadPool};

use crate::csr::push;

/// Where an array lies in its [`Tables`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Table<R> {
    start: usize,
    pub len: usize,
    record: PhantomData<R>,
}

/// The allocation that holds several [`Table`]s, on the host or on a GPU.
pub(crate) struct Tables(RawArray);

impl Tables {
    /// The records of `table`. Panics unless the tables are on the host.
    #[inline]
    pub fn get<R: Pod>(&self, table: Table<R>) -> &[R] {
        bytemuck::cast_slice(&self.0.on_cpu::<u8>()[table.start..][..table.len * size_of::<R>()])
    }

    /// The address of `table`, as an argument of a GPU kernel.
    pub fn address<R>(&self, table: Table<R>) -> u64 {
        self.view().address() + table.start as u64
    }

    pub fn array<R: Element>(&self, table: Table<R>) -> RawView<'_> {
        self.0.reinterpret(table.start, ElementType::of::<R>(), table.len)
    }

    pub fn view(&self) -> RawView<'_> {
        self.0.view()
    }

    pub fn view_mut(&mut self) -> RawViewMut<'_> {
        self.0.view_mut()
    }

    pub fn bytes(&self) -> usize {
        self.view().layout().count()
    }

    /// A copy on the host of tables that `owner` can read.
    pub fn download(&self, routine: &str, owner: Backend) -> Result<Self> {
        let mut copy = bytes_on_host(routine, self.bytes())?;
        owner.copy(routine, &self.view(), &mut copy.view_mut())?;
        Ok(Self(copy))
    }

    pub fn upload(self, routine: &str, backend: Backend) -> Result<Self> {
        upload(routine, backend, self.0).map(Self)
    }
}

/// Lays out [`Tables`].
pub(crate) struct Packer<'a> {
    routine: &'a str,
    /// The bytes to copy, each run with its offset in the allocation.
    parts: Vec<(usize, &'a [u8])>,
    bytes: usize,
}

impl<'a> Packer<'a> {
    pub fn new(routine: &'a str) -> Self {
        Self { routine, parts: Vec::new(), bytes: 0 }
    }

    /// Adds one table, which is the concatenation of `parts`.
    pub fn add<R: Pod>(&mut self, parts: impl IntoIterator<Item = &'a [R]>) -> Result<Table<R>> {
        let start = self.bytes.next_multiple_of(CACHE_LINE);
        self.bytes = start;
        for part in parts {
            push(self.routine, &mut self.parts, (self.bytes, bytemuck::cast_slice(part)))?;
            self.bytes += size_of_val(part);
        }
        Ok(Table { start, len: (self.bytes - start) / size_of::<R>(), record: PhantomData })
    }

    /// Adds a table of `len` zeros, for a kernel to fill.
    pub fn reserve<R>(&mut self, len: usize) -> Table<R> {
        let start = self.bytes.next_multiple_of(CACHE_LINE);
        self.bytes = start + len * size_of::<R>();
        Table { start, len, record: PhantomData }
    }

    /// Copies all tables straight into one allocation on `backend`, which suits a few large parts.
    pub fn finish_on(self, backend: Backend) -> Result<Tables> {
        let (routine, bytes) = (self.routine, self.bytes.next_multiple_of(align_of::<f64>()));
        let mut memory =
            RawArray::new(routine, backend, ElementType::U8, &[bytes], Purpose::Zeros)?;
        for (start, part) in self.parts {
            let (mut whole, range) = (memory.view_mut(), start..start + part.len());
            backend.copy(
                routine,
                &RawView::of_slice(part),
                &mut whole.part_mut(routine, &[range])?,
            )?;
        }
        Ok(Tables(memory))
    }

    /// Copies all tables into one allocation on the host.
    pub fn finish(self, pool: &ThreadPool) -> Result<Tables> {
        // A buffer that ends at a guard page is aligned only as far as its size is.
        let bytes = self.bytes.next_multiple_of(align_of::<f64>());
        let mut memory = bytes_on_host(self.routine, bytes)?;
        let (origin, count) = (memory.view_mut().origin::<u8>(), self.parts.len());
        Executor::Parallel(pool).parallel_for(
            count,
            self.bytes / 8 / count.max(1),
            &|_, numbers| {
                for &(start, part) in &self.parts[numbers] {
                    // SAFETY: `add` gave each part its own bytes of the memory.
                    unsafe {
                        origin.add(start).copy_from_nonoverlapping(part.as_ptr(), part.len())
                    };
                }
                Ok(())
            },
        )?;
        Ok(Tables(memory))
    }
}

fn bytes_on_host(routine: &str, bytes: usize) -> Result<RawArray> {
    RawArray::new(routine, Backend::host(), ElementType::U8, &[bytes], Purpose::Zeros)
}

/// Moves an array from the host to `backend`.
pub(crate) fn upload(routine: &str, backend: Backend, array: RawArray) -> Result<RawArray> {
    match backend {
        Backend::Cpu(_) => Ok(array),
        Backend::Cuda(_) => RawArray::copy_of(routine, backend, &array.view(), Purpose::Output),
    }
}

/// The threads that do the host's share of the work for `backend`.
pub(crate) fn host_of(backend: Backend<'_>) -> &ThreadPool {
    match backend {
        Backend::Cpu(pool) => pool,
        Backend::Cuda(_) => host_of(Backend::host()),
    }
}
