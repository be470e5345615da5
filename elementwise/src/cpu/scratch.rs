//! Cuts a block's shared memory into pieces.

use warpmath_simt::Shared;

pub(super) struct Scratch<'a>(&'a mut [u8]);

impl<'a> Scratch<'a> {
    pub fn new(shared: &'a mut Shared) -> Self {
        Self(shared.values())
    }

    /// Pieces are whole cache lines, so each starts on one.
    pub fn take(&mut self, bytes: usize) -> *mut u8 {
        self.0.split_off_mut(..bytes).expect("the launch has asked for enough").as_mut_ptr()
    }
}
