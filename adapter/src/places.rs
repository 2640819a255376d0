//! Tells the core where things are on this machine.

use std::path::{Path, PathBuf};

use omg_core::{Facts, Places};

use crate::dirs::Dirs;
use crate::hosts::HOSTS;
use crate::install;

pub fn of(dirs: &Dirs, workspace: PathBuf, facts: &dyn Facts) -> Places {
    let home = facts.real(&dirs.home);
    // A project's settings can set TMPDIR, and must not turn the user's files into scratch space.
    let is_plausible = |directory: &PathBuf| {
        let is_named_so =
            directory.iter().any(|name| ["tmp", "temp", "T"].iter().any(|it| name.eq_ignore_ascii_case(it)));
        !home.starts_with(directory) && (is_named_so || !workspace.starts_with(directory))
    };
    let chosen = Some(facts.real(&std::env::temp_dir())).filter(is_plausible);
    let temp = chosen.into_iter().chain(["/tmp", "/var/tmp"].map(|it| facts.real(it.as_ref()))).collect();
    let mut places = Places { workspace, home, temp, ..Places::default() };
    furnish(&mut places, dirs);
    places.protected.extend(
        std::env::current_exe().ok().filter(|it| it.ends_with("omg") && !it.starts_with(&places.workspace)),
    );
    places
}

/// For a transcript, whose host is not asked. Every host's plans and memory are taken to be open.
pub fn for_replay(dirs: &Dirs, workspace: PathBuf) -> Places {
    let mut places = of(dirs, workspace, &crate::disk::Disk::default());
    places.host_plans = vec![dirs.home.join(".claude/plans")];
    places.host_memory = [".claude/projects", ".codex/memories"].map(|it| dirs.home.join(it)).into();
    places.host_loads_directory_rules = true;
    places
}

/// For tables, whose home is imaginary.
pub fn furnish_scenario(places: &mut Places) {
    furnish(places, &Dirs::under(&places.home));
}

fn furnish(places: &mut Places, dirs: &Dirs) {
    let within =
        |directory: &Path, names: &str| names.split(' ').map(|name| directory.join(name)).collect::<Vec<_>>();
    places.protected = [
        vec![dirs.state.clone()],
        within(&dirs.all_config, "omg/policy.toml harness/config.toml harness/hooks.json"),
        within(&dirs.all_data, "omg harness"),
        within(
            &places.workspace,
            ".omg/policy.toml .omg/boulder.json .harness/config.toml .harness/hooks.json",
        ),
    ]
    .concat();
    places.hook_settings = HOSTS.iter().flat_map(|host| host.settings(dirs, &places.workspace)).collect();
    places.wiring = Some(install::wiring);
}
