//! From a Matrix Market file to CSR on the host.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use warpmath::Device;
use warpmath::sparse::Csr;

use super::Entry;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Expected, Operands};
use crate::peers::sprs::{self, Readable};
use crate::peers::{HostCsr, Returned, is_complex};
use crate::{Arena, Contest, matrices};

pub(super) fn contest<T: Entry + Readable>(arena: &Arena, matrix: &str) -> Result<Contest> {
    ensure!(arena.cuda_stream().is_none(), "reading is the host's work; use --device cpu");
    let (csr, file) = (matrices::named::<T>(matrix)?, Rc::new(NamedTempFile::new()?));
    write(&csr, file.as_file())?;
    let text_bytes = file.as_file().metadata()?.len() as usize;

    // Both readers return their matrix. Its pattern is compared as it is collected, and its values
    // then become the output.
    let returned = Returned::<HostCsr<T>>::default();
    let [our_result, their_result] = [returned.clone(), returned.clone()];
    let operands = Operands { inputs: Vec::new(), output: arena.device.zeros(csr.nnz())? };
    let (starts, columns) = (csr.row_starts().to_vec(), csr.columns().to_vec());
    let expected = Expected { values: csr.values().to_vec(), tolerance: 0.0 };
    let check = Check::from(expected).collecting(move |output| {
        let read = returned.fetch().context("it returned no matrix")??;
        ensure!(read.starts == starts && read.columns == columns, "its pattern differs");
        output.host_mut()?.copy_from_slice(&read.values);
        Ok(())
    });

    let (threads, our_file) = (arena.clone(), file.clone());
    let ours = move |_: &mut Operands<T, T>| {
        let path = our_file.path();
        our_result.clear();
        let csr = threads.install(|| Csr::read_matrix_market(path))?;
        our_result.set(move || Ok(HostCsr::of(&csr)));
        Ok(())
    };
    let work = Work::moving(text_bytes + size_of_val(csr.columns()) + size_of_val(csr.values()));
    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    entries.peer("sprs", |_| {
        Ok(Box::new(move |_| {
            their_result.clear();
            let (starts, columns, values) = sprs::read(file.path())?.into_raw_storage();
            their_result.set(move || Ok(HostCsr { starts, columns, values }));
            Ok(())
        }))
    })?;
    Ok(entries.close().with_note(format!("{:.1} MB of text", text_bytes as f64 / 1e6)))
}

/// Every entry, with the 9 or 17 digits that fix a value. Our own writer could flatter our reader.
fn write<T: Entry>(csr: &Csr<T>, file: &File) -> Result<()> {
    let (mut out, [rows, columns]) = (BufWriter::new(file), csr.shape());
    let field = if is_complex::<T>() { "complex" } else { "real" };
    let decimals = if size_of::<T::Real>() == 4 { 8 } else { 16 };
    writeln!(out, "%%MatrixMarket matrix coordinate {field} general")?;
    writeln!(out, "{rows} {columns} {}", csr.nnz())?;
    for (row, column, value) in csr.triplets() {
        write!(out, "{} {} {:.decimals$e}", row + 1, column + 1, value.exact().re)?;
        if is_complex::<T>() {
            write!(out, " {:.decimals$e}", value.exact().im)?;
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}
