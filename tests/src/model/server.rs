//! Just enough HTTP/1.1. It is our own because a test must be able to stall a reply, or cut it off.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::Value;

pub(super) struct Incoming {
    pub method: String,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    pub connection: usize,
}

pub(super) struct Outgoing {
    pub status: u16,
    pub headers: Vec<(&'static str, &'static str)>,
    pub pieces: Vec<String>,
    /// Before each piece but the first.
    pub pause: Duration,
    pub ending: Ending,
}

#[derive(PartialEq)]
pub(super) enum Ending {
    Complete,
    HangUp,
    Silence,
}

impl Outgoing {
    pub fn new(status: u16, content_type: &'static str, pieces: Vec<String>) -> Self {
        let headers = vec![("content-type", content_type)];
        Self { status, headers, pieces, pause: Duration::ZERO, ending: Ending::Complete }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", vec![body.to_string()])
    }
}

/// Accepts connections until it is dropped, and gives each a thread.
pub(super) struct Server {
    pub address: SocketAddr,
    is_closed: Arc<AtomicBool>,
}

impl Server {
    pub fn start(answer: impl Fn(&Incoming) -> Outgoing + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), is_closed: Arc::default() };
        let (is_closed, answer) = (server.is_closed.clone(), Arc::new(answer));
        thread::spawn(move || {
            let sockets = listener.incoming().take_while(|_| !is_closed.load(Ordering::Relaxed));
            for (connection, socket) in sockets.flatten().enumerate() {
                let answer = answer.clone();
                // A host may hang up at any point, on a request that it no longer needs.
                thread::spawn(move || converse(&socket, connection, &*answer));
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        _ = TcpStream::connect(self.address);
    }
}

fn converse(socket: &TcpStream, connection: usize, answer: &dyn Fn(&Incoming) -> Outgoing) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket);
    loop {
        let request = receive(&mut reader, connection)?;
        let response = answer(&request);
        send(socket, &response, request.method != "HEAD")?;
        match response.ending {
            Ending::Complete => {}
            Ending::HangUp => return Ok(()),
            Ending::Silence => return io::copy(&mut reader, &mut io::sink()).map(drop),
        }
    }
}

fn receive(reader: &mut impl BufRead, connection: usize) -> io::Result<Incoming> {
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let mut slots = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut slots);
    if parsed.parse(head.as_bytes()).map_err(io::Error::other)?.is_partial() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let headers =
        parsed.headers.iter().map(|it| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into()));
    let headers: BTreeMap<String, String> = headers.collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body)?;
    if headers.contains_key("transfer-encoding") {
        while read_chunk(reader, &mut body)? > 0 {}
    }
    Ok(Incoming {
        method: parsed.method.unwrap().into(),
        url: parsed.path.unwrap().into(),
        headers,
        body,
        connection,
    })
}

fn read_chunk(reader: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<u64> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
    reader.take(size).read_to_end(body)?;
    reader.read_line(&mut line).map(|_| size)
}

fn send(mut socket: &TcpStream, response: &Outgoing, has_body: bool) -> io::Result<()> {
    let headers: String =
        response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut unsent =
        format!("HTTP/1.1 {} Scripted\r\n{headers}transfer-encoding: chunked\r\n\r\n", response.status);
    for (position, piece) in response.pieces.iter().filter(|it| has_body && !it.is_empty()).enumerate() {
        if position > 0 && !response.pause.is_zero() {
            socket.write_all(std::mem::take(&mut unsent).as_bytes())?;
            thread::sleep(response.pause);
        }
        unsent += &format!("{:x}\r\n{piece}\r\n", piece.len());
    }
    if has_body && response.ending == Ending::Complete {
        unsent += "0\r\n\r\n";
    }
    socket.write_all(unsent.as_bytes())
}
