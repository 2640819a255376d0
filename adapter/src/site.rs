//! A workspace with its policy, ready to give snapshots.

use std::path::Path;

use omg_core::{Caller, Facts, Places, Snapshot, State};

use crate::dirs::{Dirs, workspace_of};
use crate::disk::{self, Disk};
use crate::log::{self, Entry};
use crate::pipeline::Channel;
use crate::places;
use crate::policies::{self, Loaded};
use crate::store::Store;

/// A workspace as one event or one command sees it.
pub(crate) struct Site<'h> {
    pub dirs: Dirs,
    pub disk: Disk<'h>,
    pub places: Places,
    pub loaded: Loaded,
}

impl<'h> Site<'h> {
    /// With what the host knows besides.
    pub fn in_host(dirs: &Dirs, channel: &'h dyn Channel, start: &Path) -> Self {
        let mut site = Self::at(dirs, start);
        channel.furnish(&mut site.places, &site.dirs);
        channel.roles().iter().for_each(|(role, limit)| site.loaded.policy.declare_role(role, *limit));
        let (dirs, workspace) = (site.dirs.clone(), site.places.workspace.clone());
        _ = site.disk.host_directories.set(Box::new(move || channel.extra_directories(&dirs, &workspace)));
        site
    }

    pub fn at(dirs: &Dirs, start: &Path) -> Self {
        let disk = Disk::default();
        let workspace = workspace_of(start, &disk);
        let dirs = dirs.clone().outside(&workspace, &disk);
        let places = places::of(&dirs, workspace, &disk);
        let loaded = policies::load(&dirs, &places, &disk);
        Self { dirs, disk, places, loaded }
    }

    pub fn facts(&self) -> &dyn Facts {
        &self.disk
    }

    pub fn store(&self, session: &str) -> Store {
        Store::new(&self.dirs, session, &self.places.workspace)
    }

    pub fn snapshot<'s>(&'s self, state: State<'s>, caller: &'s Caller) -> Snapshot<'s> {
        Snapshot {
            facts: &self.disk,
            state,
            policy: &self.loaded.policy,
            places: &self.places,
            caller,
            now: disk::now(),
        }
    }

    pub fn log(&self, host: &str, session: &str, entry: Entry) {
        let workspace = self.places.workspace.display().to_string();
        log::append(
            &self.dirs,
            Entry {
                host: host.to_owned(),
                session: omg_core::text::clip(session, 200).into_owned(),
                workspace,
                ..entry
            },
        );
    }
}
