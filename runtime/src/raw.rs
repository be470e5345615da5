//! Arrays and views without their element type, for code that is compiled once.

use std::fmt;
use std::ops::{Deref, Range};

use ndarray::SliceInfoElem;
use warpmath_simt::{Buffer, Global, Shared};

use crate::backend::{Backend, ElementType, ensure, error};
use crate::cuda::{Access, Allocation};
use crate::layout::{Layout, check_rank};
use crate::{Element, ErrorExt, Result, View, ViewMut};

/// Where a view's elements live.
#[derive(Clone, Copy)]
pub(crate) enum MemorySpace<'a> {
    Host,
    /// GPU memory, or pinned host memory.
    Cuda(&'a Allocation),
    /// An ndarray array with this shape, which no layout can hold. `as_view` cannot fail, so the
    /// error waits for the view's first use.
    TooManyAxes(&'a [usize]),
}

/// A view borrows its layout where it can, since copying one is a tenth of a tiny call.
#[derive(Clone, Copy)]
enum LayoutOf<'a> {
    Array(&'a Layout),
    View(Layout),
    Reborrowed(&'a Layout),
}

/// Elements that can be read for `'a`.
#[derive(Clone, Copy)]
pub struct RawView<'a> {
    origin: Global<u8>,
    layout: LayoutOf<'a>,
    element: ElementType,
    home: MemorySpace<'a>,
}

/// Distinct elements that nothing else can read or write for `'a`.
#[derive(Debug)]
pub struct RawViewMut<'a>(RawView<'a>);

impl<'a> RawView<'a> {
    /// # Safety
    /// Every element of `layout`, counted from `origin`, must be readable in `home` for `'a`.
    #[inline]
    pub(crate) unsafe fn new(
        origin: *const u8,
        layout: Layout,
        element: ElementType,
        home: MemorySpace<'a>,
    ) -> Self {
        Self {
            origin: Global::new(origin.cast_mut()),
            layout: LayoutOf::View(layout),
            element,
            home,
        }
    }

    /// What `view` wraps.
    #[inline]
    pub fn of<'v, T>(view: &'v View<'a, T>) -> &'v Self {
        &view.raw
    }

    /// The shape and strides.
    #[inline]
    pub fn layout(&self) -> &Layout {
        match &self.layout {
            LayoutOf::Array(layout) | LayoutOf::Reborrowed(layout) => layout,
            LayoutOf::View(layout) => layout,
        }
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        match self.home {
            MemorySpace::TooManyAxes(shape) => shape,
            _ => self.layout().shape(),
        }
    }

    /// Whether this is all of an array, and so known to be contiguous without a look.
    #[inline]
    pub fn is_whole_array(&self) -> bool {
        matches!(self.layout, LayoutOf::Array(_))
    }

    /// The type of the elements.
    #[inline]
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The element whose indices are all 0, for a CPU kernel.
    #[inline]
    pub fn origin<T>(&self) -> Global<T> {
        Global::new(self.origin.add(0).cast())
    }

    /// The element whose indices are all 0, for a GPU kernel.
    #[inline]
    pub fn address(&self) -> u64 {
        self.origin.add(0).expose_provenance() as u64
    }

    #[inline]
    pub(crate) fn memory_space(&self) -> MemorySpace<'a> {
        self.home
    }

    #[inline]
    pub(crate) fn allocation(&self) -> Option<&'a Allocation> {
        match self.home {
            MemorySpace::Cuda(allocation) => Some(allocation),
            _ => None,
        }
    }

    /// The view that `derive` makes of the layout: a new layout, and the offset of its origin.
    ///
    /// # Safety
    /// The new layout must reach only elements of the old one.
    pub(crate) unsafe fn derive(
        &self,
        routine: &str,
        derive: impl FnOnce(&Layout) -> Result<(Layout, isize)>,
    ) -> Result<Self> {
        check_rank(routine, self.shape().len())?;
        let (layout, offset) = derive(self.layout())?;
        let origin = self.origin.offset(offset.wrapping_mul(self.element.size() as isize));
        Ok(Self { origin: Global::new(origin), layout: LayoutOf::View(layout), ..*self })
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    #[inline]
    pub fn matrix_transpose(&self) -> Self {
        Self { layout: LayoutOf::View(self.layout().matrix_transpose()), ..*self }
    }

    /// Repeats the elements to fill `shape`. Errors name `routine` and `argument`.
    pub fn broadcast(&self, routine: &str, argument: &str, shape: &[usize]) -> Result<Self> {
        // SAFETY: broadcasting repeats elements and adds none.
        unsafe {
            self.derive(routine, |layout| Ok((layout.broadcast(routine, argument, shape)?, 0)))
        }
    }

    /// The part that has the given range of each axis.
    pub fn part(&self, routine: &str, ranges: &[Range<usize>]) -> Result<Self> {
        let at: Vec<SliceInfoElem> = ranges.iter().cloned().map(Into::into).collect();
        // SAFETY: a slice adds no element.
        unsafe { self.derive(routine, |layout| layout.slice(&at)) }
    }

    /// Undoes broadcasting: each repeated axis gets length 1.
    pub(crate) fn without_repeats(&self) -> Self {
        Self { layout: LayoutOf::View(self.layout().without_repeats()), ..*self }
    }
}

impl fmt::Debug for RawView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} with {:?} in {}", self.element, self.layout(), self.home)
    }
}

impl fmt::Display for MemorySpace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Host | Self::TooManyAxes(_) => f.write_str("host memory"),
            Self::Cuda(allocation) => allocation.fmt(f),
        }
    }
}

impl<'a> RawViewMut<'a> {
    /// # Safety
    /// The elements of `view` must be distinct, writable, and used by nothing else for `'a`.
    #[inline]
    pub(crate) unsafe fn new(view: RawView<'a>) -> Self {
        Self(view)
    }

    /// The elements of `view`, without their type.
    ///
    /// This is a reborrow. Through `&mut view.raw`, safe code could swap the elements of two views
    /// of different types.
    #[inline]
    pub fn of<T>(view: &'a mut ViewMut<'_, T>) -> Self {
        view.raw.reborrow()
    }

    /// The elements of `view`, without their type, for as long as `view` could have lived.
    #[inline]
    pub fn inside<T>(view: ViewMut<'a, T>) -> Self {
        view.raw
    }

    /// The part that has the given range of each axis.
    pub fn part_mut(&mut self, routine: &str, ranges: &[Range<usize>]) -> Result<RawViewMut<'_>> {
        self.0.part(routine, ranges).map(RawViewMut)
    }

    /// The same elements for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> RawViewMut<'_> {
        let layout = match &self.0.layout {
            LayoutOf::Array(layout) => LayoutOf::Array(layout),
            LayoutOf::View(layout) | &LayoutOf::Reborrowed(layout) => LayoutOf::Reborrowed(layout),
        };
        RawViewMut(RawView { layout, ..self.0 })
    }
}

impl<'a> Deref for RawViewMut<'a> {
    type Target = RawView<'a>;

    #[inline]
    fn deref(&self) -> &RawView<'a> {
        &self.0
    }
}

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
    /// To be read at once: every element is zero.
    Zeros,
    /// To be overwritten: the elements are arbitrary.
    Output,
    /// As `Output`, but only for the length of a call, so it comes from a pool.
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
            (Backend::Cuda(stream), Purpose::Zeros) => {
                Allocation::zeroed(stream, bytes).map(Storage::Cuda)
            }
            (Backend::Cuda(stream), _) => Allocation::new(stream, bytes).map(Storage::Cuda),
        };
        let storage = storage.map_err(|cause| cause.context(format_args!("{routine}: ")))?;
        Ok(Self { storage, layout, element })
    }

    /// A contiguous copy of `from` on `backend`. Errors name `routine`.
    pub fn copy_of(
        routine: &str,
        backend: Backend,
        from: &RawView,
        purpose: Purpose,
    ) -> Result<Self> {
        let mut copy = Self::new(routine, backend, from.element, from.shape(), purpose)?;
        backend.copy(routine, from, &mut copy.view_mut())?;
        Ok(copy)
    }

    /// The whole array.
    #[inline]
    pub fn view(&self) -> RawView<'_> {
        let (origin, home) = match &self.storage {
            Storage::Host(buffer) => (buffer.start(), MemorySpace::Host),
            Storage::Scratch(shared) => (shared.start(), MemorySpace::Host),
            Storage::Cuda(allocation) => (allocation.start(), MemorySpace::Cuda(allocation)),
        };
        RawView {
            origin: Global::new(origin),
            layout: LayoutOf::Array(&self.layout),
            element: self.element,
            home,
        }
    }

    /// The whole array.
    #[inline]
    pub fn view_mut(&mut self) -> RawViewMut<'_> {
        RawViewMut(self.view())
    }

    /// `len` elements of another type, from the aligned byte `start` on.
    pub fn reinterpret(&self, start: usize, element: ElementType, len: usize) -> RawView<'_> {
        let (whole, bytes) = (self.view(), self.layout.count() * self.element.size());
        let fits = bytes.checked_sub(start).is_some_and(|left| len <= left / element.size());
        assert!(fits && start.is_multiple_of(element.size()), "{self:?} has no such part");
        let layout = Layout::contiguous("reinterpret", len).expect("it is a part of the array");
        // SAFETY: the elements lie within this array, and are plain data.
        unsafe { RawView::new(whole.origin.add(start), layout, element, whole.home) }
    }

    /// The bytes of an array that was made on the CPU, as any plain data.
    #[inline]
    pub fn on_cpu<T: bytemuck::Pod>(&self) -> &[T] {
        let Storage::Host(buffer) = &self.storage else { panic!("{self:?} is not a CPU array") };
        // SAFETY: the buffer is initialised, and writing to it takes `&mut self`.
        bytemuck::cast_slice(unsafe { std::slice::from_raw_parts(buffer.start(), buffer.size()) })
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    pub(crate) fn element(&self) -> ElementType {
        self.element
    }

    pub(crate) fn into_shape(mut self, shape: &[usize]) -> Result<Self> {
        self.layout = self.layout.reshape("into_shape", shape)?;
        Ok(self)
    }

    /// The elements, once the host may use them for `access`.
    pub(crate) fn on_host<T: Element>(&self, routine: &str, access: Access) -> Result<*mut [T]> {
        if let Storage::Cuda(allocation) = &self.storage {
            if !allocation.is_pinned() {
                return Err(error!(
                    WrongDevice,
                    "{routine}: the array is in {allocation}; expected a CPU or pinned array \
                     (`to_vec` downloads)"
                ));
            }
            allocation.wait_on_host(access)?;
        }
        Ok(std::ptr::slice_from_raw_parts_mut(self.view().origin().add(0), self.layout.count()))
    }
}

impl fmt::Debug for RawArray {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.view().fmt(f)
    }
}
