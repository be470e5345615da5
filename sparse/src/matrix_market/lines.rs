//! Cuts a stream into whole lines. They stay bytes, since comments come in any encoding.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use warpmath_device::{Error, ErrorKind, Result};
use warpmath_runtime::ensure;

use super::tuning::CHUNK_BYTES;
use super::words::Words;
use crate::csr::reserve;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_LINE_BYTES: usize = 1 << 20;

pub(super) struct Lines<'a> {
    text: BufReader<Box<dyn Read + 'a>>,
    line: Vec<u8>,
    number: u64,
    ended: bool,
}

impl<'a> Lines<'a> {
    /// Undoes gzip, and heeds a byte-order mark.
    pub fn new(bytes: &'a mut dyn Read) -> io::Result<Self> {
        let mut first = Vec::new();
        bytes.take(GZIP_MAGIC.len() as u64).read_to_end(&mut first)?;
        let (compressed, bytes) = (first == GZIP_MAGIC, Cursor::new(first).chain(bytes));
        let bytes: Box<dyn Read> =
            if compressed { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self { text: BufReader::new(Box::new(text)), line: Vec::new(), number: 0, ended: false })
    }

    /// The number of the last line that was read on its own, counted from 1.
    pub fn number(&self) -> u64 {
        self.number.max(1)
    }

    /// True if the last chunk met the end of the stream, or an error.
    pub fn ended(&self) -> bool {
        self.ended
    }

    /// The next line that is `wanted`.
    pub fn find(&mut self, wanted: fn(&mut Words) -> bool) -> Result<Option<Words<'_>>> {
        loop {
            self.line.clear();
            let outcome = finish_line(&mut self.text, &mut self.line, 0);
            if outcome.is_ok() && self.line.is_empty() {
                return Ok(None);
            }
            self.number += 1;
            if self.number == 1 {
                check_first_line(self.line.trim_ascii())?;
            }
            outcome?;
            if wanted(&mut Words::new(&self.line)) {
                return Ok(Some(Words::new(&self.line)));
            }
        }
    }

    /// Sets `chunk` to the next lines. After an error, it holds those before the faulty one.
    pub fn next_chunk(&mut self, chunk: &mut Vec<u8>) -> Result<()> {
        let outcome = self.fill(chunk);
        self.ended = outcome.is_err() || chunk.len() < CHUNK_BYTES;
        outcome.inspect_err(|_| chunk.truncate(after_last_line_feed(chunk)))
    }

    fn fill(&mut self, chunk: &mut Vec<u8>) -> Result<()> {
        // The old bytes are overwritten. `read_to_end` would clear them first.
        reserve("a chunk of text", chunk, (2 * CHUNK_BYTES).saturating_sub(chunk.len()))?;
        chunk.resize(CHUNK_BYTES, 0);
        let mut len = 0;
        while len < CHUNK_BYTES {
            match self.text.read(&mut chunk[len..]) {
                Ok(more @ 1..) => len += more,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                last => {
                    chunk.truncate(len);
                    return last.map(drop).map_err(unreadable);
                }
            }
        }
        finish_line(&mut self.text, chunk, after_last_line_feed(chunk))
    }
}

/// Names the causes that a complaint about the banner, or about its length, would hide.
fn check_first_line(line: &[u8]) -> Result<()> {
    if line.starts_with(b"%") {
        ensure!(
            !line.contains(&b'\r'),
            Parse,
            "the lines end in a lone carriage return; save the file with LF or CRLF"
        );
    } else {
        // The SuiteSparse collection hands out archives.
        ensure!(
            !line.contains(&0),
            Parse,
            "the file is not plain text; if it is an archive, such as a .tar.gz, unpack it first"
        );
    }
    Ok(())
}

/// Appends the rest of the line that begins at `lines[start]`.
fn finish_line(text: &mut impl BufRead, lines: &mut Vec<u8>, start: usize) -> Result<()> {
    // `read_until` aborts if it cannot grow `lines`, so it gets only what has been reserved.
    const STEP: usize = 1 << 12;
    loop {
        let room = STEP.min(MAX_LINE_BYTES - (lines.len() - start));
        ensure!(
            room > 0,
            TooLarge,
            "the line is longer than the limit of {MAX_LINE_BYTES} bytes, with its end"
        );
        reserve("a line of text", lines, room)?;
        let len = text.take(room as u64).read_until(b'\n', lines).map_err(unreadable)?;
        if len < room || lines.ends_with(b"\n") {
            return Ok(());
        }
    }
}

fn after_last_line_feed(text: &[u8]) -> usize {
    text.iter().rposition(|&byte| byte == b'\n').map_or(0, |place| place + 1)
}

fn unreadable(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, cause)
}
