//! Cuts the text into lines and words. It stays bytes, since comments come in any encoding.

use std::io::{BufRead, Read};

use warpmath_device::Result;
use warpmath_device::backend::{ensure, error};

const MAX_LINE_BYTES: usize = 1 << 20;

pub(super) struct Lines<R> {
    reader: R,
    line: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, line: Vec::new(), number: 0 }
    }

    /// The number of the line that was read last, counted from 1.
    pub fn number(&self) -> u64 {
        self.number.max(1)
    }

    /// The next line that is not blank.
    pub fn next_text(&mut self) -> Result<Option<Words<'_>>> {
        self.next_where(|_| true)
    }

    /// The next line that is neither blank nor a comment.
    pub fn next_data(&mut self) -> Result<Option<Words<'_>>> {
        self.next_where(|first| first != b'%')
    }

    fn next_where(&mut self, may_start_with: impl Fn(u8) -> bool) -> Result<Option<Words<'_>>> {
        loop {
            self.line.clear();
            let mut bounded = self.reader.by_ref().take(MAX_LINE_BYTES as u64 + 1);
            let len =
                bounded.read_until(b'\n', &mut self.line).map_err(|cause| error!(Io, "{cause}"))?;
            if len == 0 {
                return Ok(None);
            }
            self.number += 1;
            ensure!(
                self.number > 1 || !self.line.trim_ascii().contains(&b'\r'),
                Parse,
                "the lines end in a lone carriage return; save the file with LF or CRLF"
            );
            ensure!(
                len <= MAX_LINE_BYTES,
                TooLarge,
                "the line is longer than the limit of {MAX_LINE_BYTES} bytes"
            );
            if self.line.trim_ascii_start().first().is_some_and(|&first| may_start_with(first)) {
                return Ok(Some(Words(&self.line)));
            }
        }
    }
}

/// What is left of a line.
pub(super) struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, self.0) =
            rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    }

    pub fn expect(&mut self, what: &str) -> Result<&'a [u8]> {
        self.next().ok_or_else(|| error!(Parse, "the line ends early; expected {what}"))
    }

    /// Only a comment may follow.
    pub fn expect_end(&mut self, after: &str) -> Result<()> {
        match self.next() {
            Some(word) if word[0] != b'%' => {
                Err(error!(Parse, "{} follows {after}; expected the end of the line", quoted(word)))
            }
            _ => Ok(()),
        }
    }
}

/// A word as a message shows it.
pub(super) fn quoted(word: &[u8]) -> String {
    const SHOWN: usize = 40;
    let more = if word.len() > SHOWN { "..." } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&word[..word.len().min(SHOWN)]))
}
