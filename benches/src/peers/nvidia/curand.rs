//! cuRAND's generators.

use anyhow::{Result, ensure};
use warpmath::Element;

use crate::Arena;
use crate::peers::foreign::{Owned, call, check, function};
use crate::peers::{Peer, Refused, Variate};

const XORWOW: i32 = 101;
const MRG32K3A: i32 = 121;
const MTGP32: i32 = 141;
const MT19937: i32 = 142;
const PHILOX: i32 = 161;

const BEST: i32 = 100;
/// The order of the values is fitted to the GPU.
const DYNAMIC: i32 = 104;

/// The generators that can start at any offset, as ours can, each with an ordering.
pub(crate) const SEEKABLE: [(&str, [i32; 2]); 6] = [
    ("Philox", [PHILOX, BEST]),
    ("Philox, dynamic ordering", [PHILOX, DYNAMIC]),
    ("XORWOW", [XORWOW, BEST]),
    ("XORWOW, dynamic ordering", [XORWOW, DYNAMIC]),
    ("MRG32k3a", [MRG32K3A, BEST]),
    ("MRG32k3a, dynamic ordering", [MRG32K3A, DYNAMIC]),
];
/// The Mersenne twisters, which cannot.
pub(crate) const TWISTERS: [(&str, [i32; 2]); 3] = [
    ("MTGP32", [MTGP32, BEST]),
    ("MTGP32, dynamic ordering", [MTGP32, DYNAMIC]),
    ("MT19937", [MT19937, BEST]),
];

pub(crate) fn fill<T: Element>(
    arena: &Arena,
    [generator, ordering]: [i32; 2],
    variate: Variate,
    count: usize,
) -> Result<Peer> {
    let curand = super::open("curand")?;
    ensure!(
        variate != Variate::Normal || count.is_multiple_of(2),
        Refused("it makes normal values only in pairs".into())
    );
    let is_single = size_of::<T>() == 4;
    // SAFETY: the signatures are those of curand.h. The output has `count` elements of the type
    // that the function writes, and the peer owns the generator.
    unsafe {
        let mut handle = 0usize;
        call!(curand, "curandCreateGenerator", &raw mut handle, generator);
        let generator = Owned::destroyed_by(handle, curand, "curandDestroyGenerator")?;
        call!(curand, "curandSetStream", handle, arena.cuda_stream().unwrap_or(0));
        // Which orderings a generator has depends on the version.
        let order = function!(curand, "curandSetGeneratorOrdering", fn(usize, i32) -> i32);
        ensure!(
            order(handle, ordering) == 0,
            Refused("a generator lacks one of the orderings".into())
        );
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
