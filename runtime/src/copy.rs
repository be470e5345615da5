//! Strided copies: on the CPU, on a GPU, and between the two.

mod cpu;
mod cuda;
mod plan;
mod tuning;

pub(crate) use cuda::zero;

use crate::cuda::{Stream, forbid_wait, is_recording, unrecorded};
use crate::raw::MemorySpace;
use crate::{Backend, LoopNest, Purpose, RawArray, RawView, RawViewMut, Result};

pub(crate) fn copy(
    routine: &str,
    backend: Backend,
    from: &RawView,
    to: &mut RawViewMut,
) -> Result<()> {
    assert_eq!(from.element(), to.element());
    // A GPU reaches whatever is not its own through the host.
    let owner = |argument: &str, view: &RawView| match (backend, view.memory_space()) {
        (Backend::Cuda(stream), MemorySpace::Cuda(memory)) if memory.gpu() == stream.gpu() => {
            Ok(backend)
        }
        (_, MemorySpace::Cuda(memory)) if !memory.is_pinned() => {
            Err(backend.refusal(routine, argument, view))
        }
        (Backend::Cuda(_), _) => Ok(Backend::host()),
        (Backend::Cpu(_), _) => Ok(backend),
    };
    let (mut source, mut target) = (owner("from", from)?, owner("to", to.view())?);
    if is_on_host(from) && is_on_host(to.view()) && !source.same_processor(target) {
        (source, target) = (Backend::host(), Backend::host());
    }
    source.acquire_read(routine, "from", from)?;
    target.acquire_write(routine, "to", to)?;
    if !from.layout().has_shape(to.shape()) {
        return copy(routine, backend, &from.broadcast(routine, "from", to.shape())?, to);
    }
    if to.layout().count() == 0 {
        return Ok(());
    }
    match (source, target) {
        (Backend::Cpu(pool), Backend::Cpu(_)) => cpu::copy(pool, from, to),
        (Backend::Cuda(stream), Backend::Cuda(_)) => cuda::copy(stream, from, to),
        (Backend::Cpu(_), Backend::Cuda(stream)) => upload(routine, stream, from, to),
        (Backend::Cuda(stream), Backend::Cpu(_)) => download(routine, stream, from, to),
    }
}

/// Copies into host memory from wherever `from` is.
pub fn copy_to_host(routine: &str, from: &RawView, to: &mut RawViewMut) -> Result<()> {
    match from.allocation().filter(|memory| !memory.is_pinned()) {
        Some(memory) => copy(routine, Backend::Cuda(&memory.writer()), from, to),
        None => copy(routine, Backend::host(), from, to),
    }
}

fn is_on_host(view: &RawView) -> bool {
    view.allocation().is_none_or(|memory| memory.is_pinned())
}

/// Each element crosses the bus once; the GPU repeats and scatters them.
fn upload(routine: &str, stream: &Stream, from: &RawView, to: &mut RawViewMut) -> Result<()> {
    let distinct = from.without_repeats();
    // A recording cannot keep the host's memory, so its graph copies from a snapshot on the GPU.
    if distinct.shape() != to.shape() || !to.layout().is_contiguous() || is_recording() {
        let packed = unrecorded(|| {
            RawArray::copy_of(routine, Backend::Cuda(stream), &distinct, Purpose::Workspace)
        })?;
        return copy(routine, Backend::Cuda(stream), &packed.view(), to);
    }
    let (nest, size) = (LoopNest::row_major([to.layout(), from.layout()]), from.element().size());
    stream.upload(to, &|elements, staged| {
        let packed = staged.as_mut_ptr().wrapping_sub(elements.start * size);
        // SAFETY: `to` is contiguous, so these elements of it fall inside `staged`.
        unsafe { cpu::copy_range(size, &nest, elements, from.origin().add(0), packed) };
    })
}

fn download(routine: &str, stream: &Stream, from: &RawView, to: &mut RawViewMut) -> Result<()> {
    forbid_wait(routine)?;
    if !from.layout().is_contiguous() {
        let distinct = from.without_repeats();
        let packed =
            RawArray::copy_of(routine, Backend::Cuda(stream), &distinct, Purpose::Workspace)?;
        if distinct.shape() == to.shape() {
            return download(routine, stream, &packed.view(), to);
        }
        let mut on_host = RawArray::new(
            routine,
            Backend::host(),
            from.element(),
            distinct.shape(),
            Purpose::Workspace,
        )?;
        download(routine, stream, &packed.view(), &mut on_host.view_mut())?;
        return copy(routine, Backend::host(), &on_host.view(), to);
    }
    let (nest, size, target) =
        (LoopNest::row_major([to.layout(), from.layout()]), from.element().size(), to.origin());
    stream.download(from, &|elements, staged| {
        let packed = staged.as_ptr().wrapping_sub(elements.start * size);
        // SAFETY: `from` is contiguous, so these elements of it fall inside `staged`. No two
        // calls get the same elements.
        unsafe { cpu::copy_range(size, &nest, elements, packed, target.add(0)) };
    })
}
