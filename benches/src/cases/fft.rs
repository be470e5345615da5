use anyhow::Result;
use rayon::prelude::*;
use warpmath::backend::ElementType;
use warpmath::fft::Fft;
use warpmath::{Complex64, Device};

use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands};
use crate::peers::{cufft, fftw, mkl, rust};
use crate::{Arena, Contest};

pub(super) fn c2c(arena: &Arena, len: usize, batch: usize) -> Result<Contest> {
    let (dev, shape) = (&arena.device, [batch, len]);
    let ours = arena.time_planning(|| {
        let plan = Fft::<f64>::last_axis(dev, shape)?;
        Ok(move |on: &mut Operands<Complex64, Complex64>| {
            plan.forward(&on.inputs[0], &mut on.output)
        })
    })?;
    let mut values: Vec<Complex64> =
        bytemuck::cast_vec(arena.random::<f64>(1, [batch, len, 2])?.to_vec()?);
    let operands = Operands {
        inputs: vec![dev.upload(&values)?.into_shape(shape)?],
        output: dev.zeros(shape)?,
    };
    let reference = rustfft::FftPlanner::new().plan_fft_forward(len);
    values.par_chunks_mut(64 * len).for_each(|lines| reference.process(lines));
    let flops = 5.0 * values.len() as f64 * (len as f64).log2();
    let work = Work { bytes: 2 * size_of_val(&*values), flops, real: ElementType::F64 };

    let mut entries =
        Entries::new(arena, operands, Expected { values, tolerance: 1e-15 }, work, ours)?;
    if arena.cuda_stream().is_some() {
        entries.peer("cufft", |arena| cufft::c2c(arena, len, batch))?;
    } else {
        entries.peer("fftw", |arena| fftw::c2c(arena, len, batch))?;
        entries.peer("rustfft", |arena| Ok(rust::rustfft(arena, len, batch)))?;
        entries.peer("mkl", |arena| mkl::c2c(arena, len, batch))?;
    }
    Ok(entries.close())
}
