//! Reads a child's output until the child exits, which may be long before its descendants close the pipe.

use std::io;
use std::process::ExitStatus;
use std::task::Poll;
use std::time::Duration;

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::unix::pipe::Receiver;

use super::Group;

/// How long a descendant that holds the pipe may go on writing to the result.
const DRAIN: Duration = Duration::from_millis(100);

/// `None` once it is closed.
type Pipe = Option<Receiver>;

pub fn receiver(reader: io::PipeReader) -> io::Result<Pipe> {
    Receiver::from_owned_fd(reader.into()).map(Some)
}

/// Gives `sink` each piece, with the number of its pipe. If this is dropped, calling it again goes on.
pub async fn read_until_exit(
    group: &mut Group,
    pipes: &mut [Pipe],
    mut sink: impl FnMut(usize, &[u8]),
) -> io::Result<ExitStatus> {
    let status = tokio::select! {
        status = group.child.wait() => status,
        () = read_to_end(pipes, &mut sink) => group.child.wait().await,
    };
    _ = tokio::time::timeout(DRAIN, read_to_end(pipes, &mut sink)).await;
    // A server that the command left running would die at its next write to a closed pipe.
    for mut pipe in pipes.iter_mut().filter_map(Option::take) {
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
    }
    status
}

async fn read_to_end(pipes: &mut [Pipe], sink: &mut impl FnMut(usize, &[u8])) {
    let mut space = Box::new_uninit_slice(64 << 10);
    std::future::poll_fn(|context| {
        for (number, pipe) in pipes.iter_mut().enumerate() {
            while let Some(open) = pipe {
                let mut buffer = ReadBuf::uninit(&mut space);
                match std::pin::Pin::new(open).poll_read(context, &mut buffer) {
                    Poll::Pending => break,
                    Poll::Ready(_) if buffer.filled().is_empty() => *pipe = None,
                    Poll::Ready(_) => sink(number, buffer.filled()),
                }
            }
        }
        if pipes.iter().all(Option::is_none) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}
