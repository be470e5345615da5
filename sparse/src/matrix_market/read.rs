//! Reads chunks and collects their entries on the calling thread, while others parse them.

use std::any::Any;
use std::io::Read;
use std::sync::{Mutex, PoisonError};

use warpmath_device::{Complex32, Complex64, Result, Scalar};
use warpmath_runtime::ElementType;
use warpmath_simt::ThreadPool;

use super::chunk::Chunk;
use super::header::Header;
use super::lines::Lines;
use super::listing::Listing;
use super::number::Float;
use super::tuning::{CHUNKS_PER_THREAD, MAX_THREADS};
use super::{Fault, io_error};
use crate::Csr;

/// Reads a `Csr` of `element`. This is not generic, so that the reader is compiled only here.
pub(super) fn any(name: &str, bytes: &mut dyn Read, element: ElementType) -> Result<Box<dyn Any>> {
    let mut lines = Lines::new(bytes).map_err(|cause| io_error(&name, cause))?;
    let header = Header::read(&mut lines, element)
        .map_err(|cause| Fault { line: lines.number(), cause }.named(name))?;
    Ok(match element {
        ElementType::F32 => Box::new(body::<f32>(name, header, lines)?),
        ElementType::F64 => Box::new(body::<f64>(name, header, lines)?),
        ElementType::ComplexF32 => Box::new(body::<Complex32>(name, header, lines)?),
        ElementType::ComplexF64 => Box::new(body::<Complex64>(name, header, lines)?),
        _ => unreachable!("{element} is no scalar"),
    })
}

fn body<T: Scalar<Real: Float>>(name: &str, header: Header, mut lines: Lines) -> Result<Csr<T>> {
    let mut listing = Listing::new(name, header, lines.number());
    // A small file ends here, and stays on the calling thread.
    let mut parsed = vec![Chunk::default()];
    parsed[0].fill(&mut lines);
    parsed[0].parse(&header);

    let mut unparsed = Vec::new();
    fill(&mut unparsed, &mut lines);
    while !unparsed.is_empty() {
        let (count, queue) = (unparsed.len(), Mutex::new(unparsed.iter_mut()));
        let claim = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let parse = || std::iter::from_fn(claim).for_each(|chunk| chunk.parse(&header));
        ThreadPool::ambient().with_helpers(count.min(MAX_THREADS), &parse, || {
            listing.append(&mut parsed).map(|()| {
                fill(&mut parsed, &mut lines);
                parse();
            })
        })?;
        std::mem::swap(&mut parsed, &mut unparsed);
    }
    listing.append(&mut parsed)?;
    drop(parsed);
    listing.finish()
}

/// Reads the next chunks into the memory of the old ones. None are left at the end of the text.
fn fill<T: Scalar<Real: Float>>(batch: &mut Vec<Chunk<T>>, lines: &mut Lines) {
    let mut len = 0;
    while !lines.ended()
        && len < CHUNKS_PER_THREAD * ThreadPool::ambient().threads().min(MAX_THREADS)
    {
        if len == batch.len() {
            batch.push(Chunk::default());
        }
        batch[len].fill(lines);
        len += 1;
    }
    batch.truncate(len);
}
