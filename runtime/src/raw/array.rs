//! Arrays that own their memory, on the host or on a GPU.

use std::fmt;

use warpmath_simt::{Buffer, Shared};

use super::{MemorySpace, RawView, RawViewMut};
use crate::cuda::{Access, Allocation};
use crate::{Backend, Element, ElementType, ErrorExt, Layout, Result, ensure, error};

/// Owned elements in row-major order.
pub struct RawArray {
    storage: Storage,
    layout: Layout,
    element: ElementType,
}

#[repr(u8)]
enum Storage {
    Host(Buffer),
    Scratch(Shared),
    Cuda(Allocation),
}

/// What an array is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Every element is zero.
    Zeros,
    /// The elements are arbitrary, since a routine will overwrite them.
    Output,
    /// The elements are arbitrary, and are needed only during one call, so they come from a pool.
    Workspace,
    /// Zeroed host memory that the device can address.
    Pinned,
}

impl RawArray {
    /// Allocates `shape` on `backend`. Errors name `routine`.
    pub fn new(
        routine: &str,
        backend: Backend,
        element: ElementType,
        shape: &[usize],
        purpose: Purpose,
    ) -> Result<Self> {
        let layout = Layout::contiguous(routine, shape)?;
        let bytes = layout.count().saturating_mul(element.size());
        ensure!(
            isize::try_from(bytes).is_ok(),
            TooLarge,
            "{routine}: shape {shape:?} of {element} has more bytes than can be addressed"
        );
        let storage = match (backend, purpose) {
            (Backend::Cpu(_), Purpose::Workspace) => {
                Shared::lease(bytes).map(Storage::Scratch).map_err(Into::into)
            }
            (Backend::Cpu(_), _) => Buffer::zeroed(bytes).map(Storage::Host).map_err(Into::into),
            (Backend::Cuda(stream), Purpose::Pinned) => {
                Allocation::pinned(stream, bytes).map(Storage::Cuda)
            }
            (Backend::Cuda(stream), _) => Allocation::new(stream, bytes).map(Storage::Cuda),
        };
        let storage = storage.map_err(|cause| cause.context(format_args!("{routine}: ")))?;
        let mut array = Self { storage, layout, element };
        if let (Backend::Cuda(stream), Purpose::Zeros, 1..) = (backend, purpose, bytes) {
            crate::copy::zero(stream, &mut array)?;
        }
        Ok(array)
    }

    /// A contiguous copy of `from` on `backend`. Errors name `routine`.
    pub fn copy_of(
        routine: &str,
        backend: Backend,
        from: &RawView,
        purpose: Purpose,
    ) -> Result<Self> {
        let mut copy = Self::new(routine, backend, from.element(), from.shape(), purpose)?;
        backend.copy(routine, from, &mut copy.view_mut())?;
        Ok(copy)
    }

    /// The whole array.
    #[inline]
    pub fn view(&self) -> RawView<'_> {
        let (origin, space) = match &self.storage {
            Storage::Host(buffer) => (buffer.start(), MemorySpace::Host),
            Storage::Scratch(shared) => (shared.start(), MemorySpace::Host),
            Storage::Cuda(allocation) => (allocation.start(), MemorySpace::Cuda(allocation)),
        };
        // SAFETY: the storage was allocated for this layout, and holds plain data.
        unsafe { RawView::whole_array(origin, &self.layout, self.element, space) }
    }

    /// The whole array.
    #[inline]
    pub fn view_mut(&mut self) -> RawViewMut<'_> {
        // SAFETY: the elements of an array are distinct, and it is borrowed mutably.
        unsafe { RawViewMut::new(self.view()) }
    }

    /// `len` elements of another type, from the aligned byte `start` on.
    pub fn reinterpret(&self, start: usize, element: ElementType, len: usize) -> RawView<'_> {
        let (whole, bytes) = (self.view(), self.layout.count() * self.element.size());
        let fits = bytes.checked_sub(start).is_some_and(|left| len <= left / element.size());
        assert!(fits && start.is_multiple_of(element.size()), "{self:?} has no such part");
        let layout = Layout::contiguous("reinterpret", len).expect("it is a part of the array");
        // SAFETY: the elements lie within this array, and are plain data.
        unsafe { RawView::new(whole.origin().add(start), layout, element, whole.memory_space()) }
    }

    /// The bytes of an array that was made on the CPU, as any plain data.
    #[inline]
    pub fn on_cpu<T: bytemuck::Pod>(&self) -> &[T] {
        let Storage::Host(buffer) = &self.storage else { panic!("{self:?} is not a CPU array") };
        // SAFETY: the buffer is initialised, and writing to it takes `&mut self`.
        bytemuck::cast_slice(unsafe { std::slice::from_raw_parts(buffer.start(), buffer.size()) })
    }

    /// [`on_cpu`](Self::on_cpu), to write.
    #[inline]
    pub fn on_cpu_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        let Storage::Host(buffer) = &mut self.storage else { panic!("it is not a CPU array") };
        buffer.values_mut()
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The type of the elements.
    #[inline]
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// Gives the array a new shape with as many elements, without copying them.
    pub fn into_shape(mut self, shape: &[usize]) -> Result<Self> {
        self.layout = self.layout.reshape("into_shape", shape)?;
        Ok(self)
    }

    /// The elements of a CPU or pinned array of `T`, once the work that writes them has ended.
    pub fn host<T: Element>(&self, routine: &str) -> Result<&[T]> {
        // SAFETY: pending writes have ended, and new ones need `&mut self`.
        self.on_host(routine, Access::Read).map(|elements| unsafe { &*elements })
    }

    /// The elements of a CPU or pinned array of `T`, once all work that uses them has ended.
    pub fn host_mut<T: Element>(&mut self, routine: &str) -> Result<&mut [T]> {
        // SAFETY: all pending uses have ended, and `&mut self` keeps new ones out.
        self.on_host(routine, Access::Write).map(|elements| unsafe { &mut *elements })
    }

    /// The elements, once the host may use them for `access`.
    fn on_host<T: Element>(&self, routine: &str, access: Access) -> Result<*mut [T]> {
        assert_eq!(self.element, ElementType::of::<T>());
        if let Storage::Cuda(allocation) = &self.storage {
            if !allocation.is_pinned() {
                return Err(error!(
                    WrongDevice,
                    "{routine}: the array is in {allocation}; expected a CPU or pinned array \
                     (`to_vec` downloads)"
                ));
            }
            allocation.wait_on_host(routine, access)?;
        }
        Ok(std::ptr::slice_from_raw_parts_mut(self.view().origin().add(0), self.layout.count()))
    }
}

impl fmt::Debug for RawArray {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.view().fmt(f)
    }
}
