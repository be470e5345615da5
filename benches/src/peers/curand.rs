//! cuRAND's Philox generator.

use anyhow::Result;
use warpmath::Element;

use super::foreign::{Owned, call, check, function};
use super::{Peer, Variate};
use crate::Arena;

const PHILOX: i32 = 161;

pub(crate) fn fill<T: Element>(arena: &Arena, variate: Variate, count: usize) -> Result<Peer> {
    let curand = super::nvidia::open("curand")?;
    let is_single = size_of::<T>() == 4;
    // SAFETY: see `Peer`.
    unsafe {
        let mut handle = 0usize;
        call!(curand, "curandCreateGenerator", &raw mut handle, PHILOX);
        let generator = Owned::destroyed_by(handle, curand, "curandDestroyGenerator")?;
        call!(curand, "curandSetStream", handle, arena.cuda_stream().unwrap_or(0));
        call!(curand, "curandGenerateSeeds", handle);
        macro_rules! peer {
            ($name:expr $(, $parameter:ty = $value:expr)*) => {{
                let generate =
                    function!(curand, $name, fn(usize, usize, usize $(, $parameter)*) -> i32);
                Box::new(move |on| {
                    check($name, generate(generator.get(), on.output, count $(, $value)*))
                })
            }};
        }
        Ok(match variate {
            Variate::Bits => peer!("curandGenerate"),
            Variate::Uniform if is_single => peer!("curandGenerateUniform"),
            Variate::Uniform => peer!("curandGenerateUniformDouble"),
            Variate::Normal if is_single => peer!("curandGenerateNormal", f32 = 0.0, f32 = 1.0),
            Variate::Normal => peer!("curandGenerateNormalDouble", f64 = 0.0, f64 = 1.0),
        })
    }
}
