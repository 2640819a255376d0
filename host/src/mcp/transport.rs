//! A server's pipes, with a limit on the messages that wait for it to read them.
//!
//! rmcp queues a reply to every request, so a server that asks and never reads would use up our memory.

use std::io;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::process::ChildStdin;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::servers::{Pipes, Reader};

const MOST_UNREAD: usize = 1_000;

pub struct Bounded {
    pipes: AsyncRwTransport<RoleClient, Reader, ChildStdin>,
    room: Arc<Semaphore>,
    overrun: CancellationToken,
}

impl Bounded {
    /// `overrun` is cancelled when the limit is passed.
    pub fn new(Pipes { output, input }: Pipes, overrun: CancellationToken) -> Self {
        Self {
            pipes: AsyncRwTransport::new(output, input),
            room: Arc::new(Semaphore::new(MOST_UNREAD)),
            overrun,
        }
    }
}

impl Transport<RoleClient> for Bounded {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let place = self.room.clone().try_acquire_owned().inspect_err(|_| self.overrun.cancel());
        let sending = self.pipes.send(message);
        async move {
            let _place = place.map_err(io::Error::other)?;
            sending.await
        }
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.pipes.receive()
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.pipes.close()
    }
}
