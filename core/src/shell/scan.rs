//! Finds where a quoted or nested piece of shell text ends, and whether a script is small enough to parse.
//!
//! The parser takes more than linear time on deep nesting and overflows the stack on long operator chains,
//! which no panic handler catches. This scan is linear and runs first.

pub(super) const DEEPEST: usize = 24;
const MOST_OPERATORS: usize = 4_000;

/// In bytes. Here-documents at the top level are free, and text counts more the deeper it is nested.
const HEAVIEST: usize = 256 << 10;

/// The weight of an operator that deepens the parser's tree with nothing to close it, such as `!` or `elif`.
const NESTING_OPERATOR: usize = 32;

/// What is being scanned, by the text that ends it.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Script,
    Parentheses,
    Arithmetic,
    DoubleQuotes,
    Braces,
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
    operators: usize,
    /// What nesting adds to the weight of the text so far.
    nested_bytes: usize,
    document_bytes: usize,
    pending_documents: Vec<Vec<u8>>,
}

pub(super) fn is_within_bounds(script: &str) -> bool {
    Scanner::new(script, 0).scan(Inside::Script).is_some()
}

/// The end of the quotation, escape or expansion that starts at `at`; one byte on for anything else.
pub(super) fn end_of(text: &str, at: usize) -> Option<usize> {
    let mut scanner = Scanner::new(text, at);
    if text[at..].starts_with("<(") || text[at..].starts_with(">(") {
        scanner.at += 2;
        scanner.nested(Inside::Parentheses)?;
    } else {
        scanner.piece(true)?;
    }
    Some(scanner.at.min(text.len()))
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str, at: usize) -> Self {
        Self {
            text: text.as_bytes(),
            at,
            depth: 0,
            operators: 0,
            nested_bytes: 0,
            document_bytes: 0,
            pending_documents: Vec::new(),
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn nested(&mut self, inside: Inside) -> Option<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return None;
        }
        let start = self.at;
        self.scan(inside)?;
        self.nested_bytes += (self.at - start) * self.depth;
        self.depth -= 1;
        Some(())
    }

    fn scan(&mut self, inside: Inside) -> Option<()> {
        let is_code = matches!(inside, Inside::Script | Inside::Parentheses);
        let mut blocks = Vec::new();
        let mut at_command = true;
        while let Some(&byte) = self.rest().first() {
            let closes = match inside {
                Inside::Script => false,
                // In a `case`, a lone `)` ends a pattern.
                Inside::Parentheses => byte == b')' && blocks.last() != Some(&&b"case"[..]),
                Inside::Arithmetic => byte == b')',
                Inside::DoubleQuotes => byte == b'"',
                Inside::Braces => byte == b'}',
            };
            if closes {
                self.at += 1;
                return Some(());
            }
            if is_code {
                self.code(byte, &mut blocks, &mut at_command)?;
            } else if inside == Inside::Arithmetic && byte == b'(' {
                self.at += 1;
                self.nested(Inside::Arithmetic)?;
            } else {
                self.operators += usize::from(inside == Inside::Arithmetic && byte.is_ascii_punctuation());
                self.piece(inside != Inside::DoubleQuotes)?;
            }
            if self.operators > MOST_OPERATORS || self.is_too_heavy() || self.depth + blocks.len() > DEEPEST {
                return None;
            }
        }
        (inside == Inside::Script).then_some(())
    }

    fn is_too_heavy(&self) -> bool {
        self.at + self.nested_bytes > HEAVIEST + self.document_bytes
    }

    fn code(&mut self, byte: u8, blocks: &mut Vec<&'a [u8]>, at_command: &mut bool) -> Option<()> {
        match byte {
            b' ' | b'\t' => self.at += 1,
            b'#' => self.at += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len()),
            b'\n' | b';' | b'&' | b'|' | b')' => {
                self.at += 1;
                self.operators += if blocks.last() == Some(&&b"[["[..]) { NESTING_OPERATOR } else { 1 };
                *at_command = true;
                if byte == b'\n' {
                    let start = self.at;
                    self.skip_documents();
                    self.document_bytes += if self.depth == 0 { self.at - start } else { 0 };
                }
            }
            b'(' => {
                self.operators += NESTING_OPERATOR;
                self.parenthesised()?;
                *at_command = true;
            }
            b'<' if self.rest().starts_with(b"<<<") => self.at += 3,
            b'<' if self.rest().starts_with(b"<<") => {
                self.at += if self.rest().starts_with(b"<<-") { 3 } else { 2 };
                self.at += self.rest().iter().take_while(|byte| b" \t".contains(byte)).count();
                let delimiter = self.word()?.iter().filter(|byte| !b"'\"\\".contains(byte));
                self.operators += NESTING_OPERATOR;
                self.pending_documents.push(delimiter.copied().collect());
            }
            b'<' | b'>' => (self.at, self.operators) = (self.at + 1, self.operators + 1),
            _ => {
                let word = self.word()?;
                match word {
                    b"if" | b"for" | b"while" | b"until" | b"select" | b"case" | b"{" if *at_command => {
                        blocks.push(word);
                    }
                    b"[[" if *at_command => blocks.push(word),
                    b"]]" if blocks.last() == Some(&&b"[["[..]) => _ = blocks.pop(),
                    b"fi" | b"done" | b"esac" | b"}" if *at_command => _ = blocks.pop(),
                    b"!" | b"time" | b"coproc" | b"elif" | b"function" => self.operators += NESTING_OPERATOR,
                    b"then" | b"do" | b"else" => {}
                    _ => *at_command = false,
                }
            }
        }
        Some(())
    }

    fn parenthesised(&mut self) -> Option<()> {
        let inside = if self.rest().starts_with(b"((") { Inside::Arithmetic } else { Inside::Parentheses };
        self.at += 1;
        self.nested(inside)
    }

    fn word(&mut self) -> Option<&'a [u8]> {
        let start = self.at;
        while self.rest().first().is_some_and(|byte| !b" \t\n;&|()<>".contains(byte)) {
            self.piece(true)?;
        }
        Some(&self.text[start..self.at.min(self.text.len())])
    }

    fn piece(&mut self, quotes_count: bool) -> Option<()> {
        match self.rest() {
            [b'\\', ..] => self.at += 2,
            [b'\'', rest @ ..] if quotes_count => self.at += memchr::memchr(b'\'', rest)? + 2,
            [b'$', b'\'', ..] if quotes_count => {
                self.at += 1;
                self.up_to_unescaped(b'\'')?;
            }
            [b'`', ..] => {
                let start = self.at;
                self.operators += 1;
                self.up_to_unescaped(b'`')?;
                // The parser descends into backticks, so what is in them is bounded too.
                let text = &self.text[start + 1..self.at - 1];
                Scanner { text, at: 0, pending_documents: Vec::new(), ..*self }.nested(Inside::Script)?;
            }
            [b'"', ..] => {
                self.at += 1;
                self.scan(Inside::DoubleQuotes)?;
            }
            [b'$', b'(', ..] => {
                self.at += 1;
                self.operators += 1;
                self.parenthesised()?;
            }
            [b'$', b'{', ..] => {
                self.at += 2;
                self.nested(Inside::Braces)?;
            }
            [b'{', ..] if quotes_count => (self.at, self.operators) = (self.at + 1, self.operators + 1),
            _ => self.at += 1,
        }
        Some(())
    }

    fn up_to_unescaped(&mut self, closer: u8) -> Option<()> {
        self.at += 1;
        loop {
            let byte = *self.rest().first()?;
            self.at += if byte == b'\\' { 2 } else { 1 };
            if byte == closer {
                return Some(());
            }
        }
    }

    fn skip_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.pending_documents) {
            for line in self.rest().split_inclusive(|byte| *byte == b'\n') {
                let text = line.strip_suffix(b"\n").unwrap_or(line);
                let tabs = text.iter().take_while(|byte| **byte == b'\t').count();
                match text[tabs..].strip_prefix(delimiter.as_slice()) {
                    // Inside `$( )`, bash also accepts the closing parenthesis on the delimiter's line.
                    Some(after) if after.is_empty() || (self.depth > 0 && after.starts_with(b")")) => {
                        self.at += if after.is_empty() { line.len() } else { tabs + delimiter.len() };
                        break;
                    }
                    _ => self.at += line.len(),
                }
            }
        }
    }
}
