//! Child processes. Each gets a session of its own, and so its own group and no terminal.
//!
//! Invariant: none outlives us. A small shell script waits on a pipe that closes when we end, even by `kill -9`.

mod capture;
mod live;
mod pipes;
mod sandbox;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};

pub use self::capture::{Capture, Keep};
pub use self::live::Live;
pub use self::pipes::{read_until_exit, receiver};
pub use self::sandbox::Sandbox;

const GRACE: Duration = Duration::from_secs(3);
const MARK: &str = "HARNESS_RUN";

pub struct Processes {
    mark: String,
    secret_variables: Vec<String>,
    reaper: Mutex<Option<Reaper>>,
}

struct Reaper {
    child: Child,
    input: io::PipeWriter,
    groups: BTreeSet<i32>,
}

/// A child and its descendants. Dropping it kills them, unless the child has exited by itself.
pub struct Group {
    pub child: Child,
    id: Pid,
    processes: Arc<Processes>,
}

impl Processes {
    pub fn new(secret_variables: Vec<String>) -> Arc<Self> {
        Arc::new(Self { mark: crate::history::new_id("run"), secret_variables, reaper: Mutex::default() })
    }

    /// A command with no credential in its environment and no input.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        self.secret_variables.iter().for_each(|name| _ = command.env_remove(name));
        command.env(MARK, &self.mark).stdin(Stdio::null());
        command
    }

    pub fn spawn(self: &Arc<Self>, mut command: Command, sandbox: Option<&Sandbox>) -> io::Result<Group> {
        let mut reaper = self.reaper.lock();
        let reaper = match &mut *reaper {
            Some(reaper) => reaper,
            none => none.insert(self.start_reaper()?),
        };
        detach(&mut command);
        let child = match sandbox {
            Some(sandbox) => sandbox.spawn(&mut command),
            None => command.spawn(),
        }?;
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        reaper.groups.insert(id.as_raw_pid());
        reaper.report();
        Ok(Group { child, id, processes: self.clone() })
    }

    fn start_reaper(&self) -> io::Result<Reaper> {
        let (reader, input) = io::pipe()?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", include_str!("reaper.sh"), "harness-reaper", &format!("{MARK}={}", self.mark)]);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir("/");
        let child =
            command.process_group(0).stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Reaper { child, input, groups: BTreeSet::new() })
    }

    fn forget(&self, group: Pid) {
        if let Some(reaper) = &mut *self.reaper.lock() {
            reaper.groups.remove(&group.as_raw_pid());
            reaper.report();
        }
    }

    /// Stops whatever is still running, and waits until it is gone.
    pub async fn stop_all(&self) {
        let reaper = self.reaper.lock().take();
        if let Some(Reaper { mut child, input, .. }) = reaper {
            drop(input);
            _ = child.wait().await;
        }
    }
}

impl Reaper {
    fn report(&mut self) {
        let line = self.groups.iter().map(|id| format!("-{id} ")).collect::<String>() + "\n";
        _ = self.input.write_all(line.as_bytes());
    }
}

/// Without a terminal, `sudo` and `ssh` fail at once instead of prompting over our screen.
#[allow(unsafe_code, reason = "the standard library has no stable way to start a session")]
fn detach(command: &mut Command) {
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

impl Group {
    /// Asks the whole group to end, and after a grace makes it.
    pub async fn stop(&mut self) -> io::Result<ExitStatus> {
        self.signal(Signal::TERM);
        _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        self.signal(Signal::KILL);
        self.child.wait().await
    }

    /// `timeout` and `set -m` start groups of their own, which are found by their session where there is a `/proc`.
    fn signal(&self, signal: Signal) {
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let groups = processes.filter_map(|process| {
            let status = std::fs::read_to_string(process.path().join("stat")).ok()?;
            let mut ids = status.rsplit_once(") ")?.1.split(' ').skip(2).map(str::parse::<i32>);
            let (group, session) = (ids.next()?.ok()?, ids.next()?.ok()?);
            (session == self.id.as_raw_pid()).then_some(group)
        });
        let groups: BTreeSet<_> = groups.chain([self.id.as_raw_pid()]).collect();
        groups.into_iter().filter_map(Pid::from_raw).for_each(|group| _ = kill_process_group(group, signal));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let (id, processes) = (self.id, self.processes.clone());
        if self.child.id().is_some() {
            self.signal(Signal::KILL);
        }
        // What a command left running stays listed only while it lives, since a group's number is reused.
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if test_kill_process_group(id).is_ok() => drop(runtime.spawn(async move {
                while test_kill_process_group(id).is_ok() {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                processes.forget(id);
            })),
            _ => processes.forget(id),
        }
    }
}
