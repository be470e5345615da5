//! A bump allocator over a block's shared memory.

use warpmath_simt::Shared;

pub(super) struct Scratch<'a>(&'a mut [u8]);

impl<'a> Scratch<'a> {
    pub fn new(shared: &'a mut Shared) -> Self {
        Self(shared.values())
    }

    /// Takes `bytes`, which are whole cache lines, so that every piece starts on one.
    pub fn take(&mut self, bytes: usize) -> *mut u8 {
        self.0.split_off_mut(..bytes).expect("the launch has asked for enough").as_mut_ptr()
    }
}
