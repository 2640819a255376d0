//! Collects output in bounded memory. What is cut goes to a file that the result names.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::ToolOutput;
use crate::secrets::Secrets;
use crate::store::Blobs;

/// A runaway command must not fill the disk.
const LARGEST_SPILL: usize = 256 << 20;

#[derive(Clone, Copy)]
pub enum Keep {
    Start,
    End,
}

pub struct Capture {
    limits: ToolOutput,
    blobs: Blobs,
    secrets: Arc<Secrets>,
    /// Half a character, or what may be the start of a credential.
    held: Vec<u8>,
    /// The newest output that has not been taken.
    text: String,
    has_dropped: bool,
    spill: Option<(File, PathBuf)>,
    spilled: usize,
}

impl Capture {
    pub fn new(limits: ToolOutput, blobs: Blobs, secrets: Arc<Secrets>) -> Self {
        Self {
            limits,
            blobs,
            secrets,
            held: Vec::new(),
            text: String::new(),
            has_dropped: false,
            spill: None,
            spilled: 0,
        }
    }

    /// Returns the new text. An empty slice marks the end.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.held.extend(bytes);
        let unfinished = self.held.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let waiting = if bytes.is_empty() { 0 } else { unfinished.max(self.secrets.undecided(&self.held)) };
        let ready = self.held.len() - waiting;
        let new = self.secrets.redact(String::from_utf8_lossy(&self.held[..ready]).into_owned());
        self.held.drain(..ready);
        self.write_spill(&new);
        self.text += &new;
        if self.text.len() > self.limits.max_bytes.saturating_mul(2) {
            self.log();
            self.text.drain(..self.text.ceil_char_boundary(self.text.len() - self.limits.max_bytes));
            self.has_dropped = true;
        }
        new
    }

    /// Sends all output, so far and from now on, to a file as well.
    pub fn log(&mut self) -> Option<PathBuf> {
        if self.spill.is_none() {
            self.spill = self.blobs.new_spill().ok();
            let text = std::mem::take(&mut self.text);
            self.write_spill(&text);
            self.text = text;
        }
        self.spill.as_ref().map(|(_, path)| path.clone())
    }

    fn write_spill(&mut self, text: &str) {
        if let Some((file, _)) = self.spill.as_mut().filter(|_| self.spilled < LARGEST_SPILL) {
            self.spilled += text.len();
            _ = file.write_all(text.as_bytes());
        }
    }

    /// The output since the last call, within the limits.
    pub fn take(&mut self, keep: Keep) -> String {
        let ToolOutput { max_lines, max_bytes } = self.limits;
        let (text, breaks) = (&self.text, memchr::memchr_iter(b'\n', self.text.trim_end().as_bytes()));
        let kept = match keep {
            Keep::Start => {
                let by_lines = { breaks }.nth(max_lines.saturating_sub(1)).unwrap_or(text.len());
                0..by_lines.min(text.floor_char_boundary(max_bytes))
            }
            Keep::End => {
                let by_lines = breaks.rev().nth(max_lines.saturating_sub(1)).map_or(0, |at| at + 1);
                by_lines.max(text.ceil_char_boundary(text.len().saturating_sub(max_bytes)))..text.len()
            }
        };
        if !std::mem::take(&mut self.has_dropped) && kept.len() == text.len() {
            return std::mem::take(&mut self.text);
        }
        let extent = if self.spilled < LARGEST_SPILL { "All of it is" } else { "Its first 256 MiB are" };
        let rest = self.log().map_or("The rest could not be saved".to_owned(), |path| {
            format!("{extent} in {}", path.display())
        });
        let text = &std::mem::take(&mut self.text)[kept];
        match keep {
            Keep::Start => format!("{text}\n[The output is cut here. {rest}]"),
            Keep::End => format!("[This is the end of the output. {rest}]\n{text}"),
        }
    }

    /// Brings a finished text within the limits.
    pub fn fit(mut self, text: String) -> String {
        self.text = self.secrets.redact(text);
        self.take(Keep::Start)
    }
}
