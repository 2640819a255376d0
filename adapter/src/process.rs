//! Runs a child with a deadline.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

const LARGEST_OUTPUT: u64 = 256 << 20;

/// The exit status and standard output; `None` if time ran out, in which case its whole group is killed.
pub fn run(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> io::Result<Option<(ExitStatus, Vec<u8>)>> {
    let mut child = command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let group = Pid::from_child(&child);
    // A child that exits without reading is judged by its status.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        _ = child.stdout.take().map(|stdout| stdout.take(LARGEST_OUTPUT).read_to_end(&mut output));
        _ = sender.send(child.wait().map(|status| (status, output)));
    });
    receiver.recv_timeout(limit).inspect_err(|_| _ = kill_process_group(group, Signal::KILL)).ok().transpose()
}
