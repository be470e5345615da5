//! Borrowed, strided elements, and where they live.

use std::fmt;

use warpmath_simt::Global;

use crate::cuda::{Allocation, Stream};
use crate::layout::{Layout, check_rank};
use crate::{ElementType, Result, TypedView, TypedViewMut};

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
    space: MemorySpace<'a>,
}

/// Distinct elements that nothing else can read or write for `'a`.
#[derive(Debug)]
pub struct RawViewMut<'a>(pub(super) RawView<'a>);

impl<'a> RawView<'a> {
    /// A view with a layout of its own.
    ///
    /// # Safety
    /// Every element of `layout`, counted from `origin`, must be readable in `space` for `'a`.
    #[inline]
    pub(crate) unsafe fn new(
        origin: *const u8,
        layout: Layout,
        element: ElementType,
        space: MemorySpace<'a>,
    ) -> Self {
        Self {
            origin: Global::new(origin.cast_mut()),
            layout: LayoutOf::View(layout),
            element,
            space,
        }
    }

    /// The view of a whole array, which borrows the array's layout.
    ///
    /// # Safety
    /// `layout` must be contiguous, and its elements at `origin` readable in `space` for `'a`.
    #[inline]
    pub(super) unsafe fn whole_array(
        origin: *mut u8,
        layout: &'a Layout,
        element: ElementType,
        space: MemorySpace<'a>,
    ) -> Self {
        Self { origin: Global::new(origin), layout: LayoutOf::Array(layout), element, space }
    }

    /// The elements of `view`, without their type.
    #[inline]
    pub fn of(view: &impl TypedView<'a>) -> &Self {
        view.raw()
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
        match self.space {
            MemorySpace::TooManyAxes(shape) => shape,
            _ => self.layout().shape(),
        }
    }

    /// True if this is all of an array, and so is known to be contiguous.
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
        self.space
    }

    #[inline]
    pub(crate) fn allocation(&self) -> Option<&'a Allocation> {
        match self.space {
            MemorySpace::Cuda(allocation) => Some(allocation),
            _ => None,
        }
    }

    /// The view that `derive` makes of the layout: a new layout, and the offset of its origin.
    ///
    /// # Safety
    /// The new layout must reach only elements of the old one.
    pub(super) unsafe fn derive(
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

    /// The real and the imaginary parts of complex elements.
    pub fn parts(&self) -> [Self; 2] {
        let (layout, element) = (LayoutOf::View(self.layout().in_halves()), self.element.real());
        assert_ne!(element, self.element);
        [0, element.size()].map(|bytes| Self {
            origin: Global::new(self.origin.add(bytes)),
            layout,
            element,
            ..*self
        })
    }

    /// The stream that has last written the elements, if they belong to a GPU.
    pub fn stream(&self) -> Option<Stream> {
        self.allocation().map(Allocation::writer)
    }

    /// Undoes broadcasting: each repeated axis gets length 1.
    pub(crate) fn without_repeats(&self) -> Self {
        Self { layout: LayoutOf::View(self.layout().without_repeats()), ..*self }
    }
}

impl fmt::Debug for RawView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} with {:?} in {}", self.element, self.layout(), self.space)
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
    /// Lets `view` be written.
    ///
    /// # Safety
    /// The elements of `view` must be distinct, writable, and used by nothing else for `'a`.
    #[inline]
    pub unsafe fn new(view: RawView<'a>) -> Self {
        Self(view)
    }

    /// The elements of `view`, without their type.
    ///
    /// This is a reborrow. Through a reference to the raw view, safe code could swap the elements of
    /// two views of different types.
    #[inline]
    pub fn of<'v>(view: &'a mut impl TypedViewMut<'v>) -> Self {
        view.reborrow_raw()
    }

    /// The elements of `view`, without their type, for as long as `view` could have lived.
    #[inline]
    pub fn inside(view: impl TypedViewMut<'a>) -> Self {
        view.into_raw()
    }

    /// Lends this view for a shorter lifetime.
    #[inline]
    pub fn reborrow(&mut self) -> RawViewMut<'_> {
        let layout = match &self.0.layout {
            LayoutOf::Array(layout) => LayoutOf::Array(layout),
            LayoutOf::View(layout) | &LayoutOf::Reborrowed(layout) => LayoutOf::Reborrowed(layout),
        };
        RawViewMut(RawView { layout, ..self.0 })
    }

    /// Lends this view for reading.
    ///
    /// `Deref` cannot do this: its target would have the lifetime `'a`, and a copy of that could be
    /// read while this view is written.
    ///
    /// ```compile_fail,E0502
    /// # use warpmath_runtime::RawViewMut;
    /// let mut values = [0.0f32; 4];
    /// let mut output = RawViewMut::of_slice(&mut values);
    /// let input = *output.view();
    /// let both = (output.reborrow(), input);
    /// ```
    #[inline]
    pub fn view(&self) -> &RawView<'_> {
        &self.0
    }

    /// Gives up the right to write.
    #[inline]
    pub fn into_view(self) -> RawView<'a> {
        self.0
    }

    /// The shape and strides.
    #[inline]
    pub fn layout(&self) -> &Layout {
        self.0.layout()
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The type of the elements.
    #[inline]
    pub fn element(&self) -> ElementType {
        self.0.element()
    }

    /// The element whose indices are all 0, for a CPU kernel.
    #[inline]
    pub fn origin<T>(&self) -> Global<T> {
        self.0.origin()
    }

    /// The element whose indices are all 0, for a GPU kernel.
    #[inline]
    pub fn address(&self) -> u64 {
        self.0.address()
    }
}
