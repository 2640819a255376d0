//! What a host that runs the gates in process needs besides [`crate::pipeline::handle`].

use std::io;
use std::path::{Path, PathBuf};

use omg_core::{Caller, Facts, Snapshot, State};

use crate::dirs::{self, Dirs};
use crate::disk::Disk;
use crate::pipeline::Channel;
use crate::policies::{self, Subject};
use crate::site::Site;
use crate::{files, store};

/// A repository's worktrees and subdirectories can each have their own files.
const MOST_TRUSTED_DIGESTS: usize = 16;

/// Looks at the world as the gates see it. What `look` changes in the state is dropped.
pub fn inspect<T>(
    dirs: &Dirs,
    channel: &dyn Channel,
    start: &Path,
    caller: &Caller,
    look: impl FnOnce(&mut Snapshot) -> T,
) -> T {
    let site = Site::in_host(dirs, channel, start);
    let store = site.store(&caller.session);
    look(&mut site.snapshot(State::new(&store), caller))
}

/// Gives a copy of a session what the gates know of the original: its reads, its plan mode and its loop.
pub fn copy_session(dirs: &Dirs, from: &str, to: &str) -> io::Result<()> {
    let [from, to] = [from, to].map(|id| store::session_directory(dirs, id));
    files::make_private_directory(&to)?;
    from.read_dir().into_iter().flatten().try_for_each(|entry| {
        entry.and_then(|it| std::fs::copy(it.path(), to.join(it.file_name()))).map(drop)
    })
}

/// An absolute path with its links and `..` resolved, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    (&Disk::default() as &dyn Facts).real(path)
}

pub fn workspace_of(start: &Path) -> PathBuf {
    dirs::workspace_of(start, &Disk::default())
}

/// Whether the user has accepted the project files with this digest.
pub fn is_trusted(dirs: &Dirs, workspace: &Path, digest: &str) -> bool {
    policies::trusted(dirs, workspace, &Disk::default(), Subject::Harness).iter().any(|it| it == digest)
}

/// With `None`, withdraws all trust.
pub fn trust(dirs: &Dirs, workspace: &Path, digest: Option<&str>) -> io::Result<()> {
    let disk = Disk::default();
    let earlier = policies::trusted(dirs, workspace, &disk, Subject::Harness);
    let digests = digest.map(|it| std::iter::once(it.to_owned()).chain(earlier).take(MOST_TRUSTED_DIGESTS));
    policies::trust(dirs, workspace, &disk, Subject::Harness, digests.into_iter().flatten().collect())
}
