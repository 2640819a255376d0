//! Picks whole messages of a sane size out of a server's output.
//!
//! async-lsp allocates whatever a header announces, and gives up at a banner that a wrapper script prints.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use memchr::memmem::find;
use tokio_util::codec::Decoder;

const HEADER: &str = "Content-Length:";
const BLANK_LINE: &[u8] = b"\r\n\r\n";
const LARGEST_MESSAGE: usize = 16 << 20;
const MOST_NOISE: usize = 64 << 10;

pub struct Frames;

impl Decoder for Frames {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let refuse = |what| Err(io::Error::new(io::ErrorKind::InvalidData, what));
        let start = find(buffer, HEADER.as_bytes()).map(|at| at + HEADER.len());
        let headers = start.and_then(|start| Some(start..start + find(&buffer[start..], BLANK_LINE)?));
        let Some(headers) = headers else {
            return if buffer.len() > MOST_NOISE { refuse("its output is not LSP") } else { Ok(None) };
        };
        let body = headers.end + BLANK_LINE.len();
        let length = String::from_utf8_lossy(&buffer[headers]).lines().next().map(|it| it.trim().parse());
        let Some(Ok(length @ ..=LARGEST_MESSAGE)) = length else {
            return refuse("it announced a message of an impossible length");
        };
        if buffer.len() < body + length {
            return Ok(None);
        }
        buffer.advance(body);
        let header = format!("{HEADER} {length}\r\n\r\n");
        Ok(Some([header.as_bytes(), &buffer.split_to(length)].concat().into()))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        self.decode(buffer)
    }
}
