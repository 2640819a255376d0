//! `harness demo`: a scripted model works on a scratch repository, through the real engine, tools and gates.

mod model;
mod script;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use omg_adapter::dirs::Dirs;
use omg_host::Options;

use crate::tui::Launch;

pub const PROMPT: &str = "/ulw Make slug drop punctuation.";
pub const BANNER: &str = "Demo: the model is scripted. The tools, the gates and the repository are real.";

const FILES: [(&str, &str); 2] =
    [("slug", include_str!("project/slug")), ("check", include_str!("project/check"))];

/// Makes a home and a repository under `scratch`, and starts the model. Nothing of the user's is touched.
pub fn prepare(scratch: &Path, is_paced: bool) -> anyhow::Result<Launch> {
    let home = scratch.canonicalize()?;
    let (directory, socket) = (home.join("demo"), home.join("model.sock"));
    let dirs = Dirs::under(&home);
    omg_adapter::files::write_private(&dirs.user_policy(), b"shell.checks = ['./check']")?;
    std::fs::create_dir(&directory)?;
    for (name, content) in FILES {
        std::fs::write(directory.join(name), content)?;
        std::fs::set_permissions(directory.join(name), PermissionsExt::from_mode(0o755))?;
    }
    for arguments in [
        &["init", "-q"][..],
        &["add", "."],
        &["-c", "user.name=demo", "-c", "user.email=demo", "commit", "-qm", "Add slug"],
    ] {
        let mut git = Command::new("git");
        git.env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.args(arguments).current_dir(&directory).output().context("the demo needs git")?;
        ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr));
    }
    tokio::spawn(model::serve(tokio::net::UnixListener::bind(&socket)?, is_paced));
    let socket = socket.to_string_lossy().into_owned();
    let settings = toml::toml! {
        model = "demo/scripted"
        small_model = "demo/scripted"
        [provider.demo]
        base_url = "http://localhost/v1"
        socket = socket
        [provider.demo.models.scripted]
        limit = { context = 64000, output = 4000 }
        cost = { input = 0, output = 0 }
    };
    let options = Options { trust: true, settings, ..Options::default() };
    Ok(Launch { dirs, directory, options, banner: Some(BANNER) })
}
