//! Cuts lines into words.

use warpmath_device::Result;
use warpmath_runtime::error;

/// A place in a text. Only `next_line` moves it past the end of a line.
///
/// What each entry needs is always inlined, so that the place stays in registers.
pub(super) struct Words<'a> {
    rest: &'a [u8],
}

impl<'a> Words<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// True if the whole text has been passed.
    #[inline(always)]
    pub fn ended(&self) -> bool {
        self.rest.is_empty()
    }

    /// True if the line has another word.
    pub fn has_text(&mut self) -> bool {
        !matches!(self.peek(), [] | [b'\n', ..])
    }

    /// True if the line has another word, before any comment.
    #[inline(always)]
    pub fn has_data(&mut self) -> bool {
        !matches!(self.peek(), [] | [b'\n' | b'%', ..])
    }

    #[inline(always)]
    pub fn next_line(&mut self) {
        let end = self.rest.iter().position(|&byte| byte == b'\n');
        self.rest = end.map_or(&[], |end| &self.rest[end + 1..]);
    }

    /// Takes the next word if `parse` uses all of it. `parse` returns a value and the number of
    /// bytes that it used, which spares a search for the word's end.
    #[inline(always)]
    pub fn take<V>(&mut self, parse: impl FnOnce(&[u8]) -> Option<(V, usize)>) -> Option<V> {
        let (value, len) = parse(self.peek())?;
        let rest = &self.rest[len..];
        rest.first().is_none_or(u8::is_ascii_whitespace).then(|| {
            self.rest = rest;
            value
        })
    }

    #[inline(always)]
    pub fn expect(&mut self, what: &str) -> Result<&'a [u8]> {
        match self.word() {
            [] => Err(error!(Parse, "the line ends early; expected the {what}")),
            word => Ok(word),
        }
    }

    /// Checks that only a comment follows on this line.
    #[inline(always)]
    pub fn expect_end(&mut self, after: &str) -> Result<()> {
        if self.has_data() {
            let word = quoted(self.word());
            return Err(error!(Parse, "{word} follows the {after}; expected the end of the line"));
        }
        Ok(())
    }

    #[inline(always)]
    fn word(&mut self) -> &'a [u8] {
        let text = self.peek();
        let word;
        (word, self.rest) =
            text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
        word
    }

    /// Skips blanks, and returns what follows them.
    #[inline(always)]
    fn peek(&mut self) -> &'a [u8] {
        while let [b' ' | b'\t' | b'\r' | b'\x0c', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest
    }
}

/// A word as a message shows it.
pub(super) fn quoted(word: &[u8]) -> String {
    const SHOWN: usize = 40;
    let more = if word.len() > SHOWN { "..." } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&word[..word.len().min(SHOWN)]))
}
