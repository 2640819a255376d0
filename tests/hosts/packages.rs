//! The hosts' own npm packages, kept in a cache.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::host::Host;

impl Host {
    /// The package, its pinned version, and the program among what it pulls in.
    fn package(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Grok => ("@xai-official/grok", "1.0.41", "@xai-official/grok-linux-x64/bin/grok"),
            Self::Claude => {
                ("@anthropic-ai/claude-code", "2.1.358", "@anthropic-ai/claude-code-linux-x64/claude")
            }
            Self::Codex => (
                "@openai/codex",
                "0.177.4",
                "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex",
            ),
            Self::Gemini => ("@google/gemini-cli", "0.72.0", "@google/gemini-cli/bundle/gemini.js"),
            Self::Copilot => ("@github/copilot", "1.0.102", "@github/copilot-linux-x64/copilot"),
            Self::Opencode => ("opencode-ai", "1.19.5", "opencode-linux-x64/bin/opencode"),
        }
    }

    pub fn version(self, cache: &Path) -> String {
        let manifest =
            fs::read(cache.join("node_modules").join(self.package().0).join("package.json")).unwrap();
        serde_json::from_slice::<serde_json::Value>(&manifest).unwrap()["version"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn program(self, cache: &Path) -> PathBuf {
        cache.join("bin").join(self.name())
    }
}

pub fn install(hosts: &[Host], cache: &Path, latest: bool) {
    fs::create_dir_all(cache.join("bin")).unwrap();
    let wanted = hosts.iter().map(|host| host.package());
    let mut npm = Command::new("npm");
    npm.args(["install", "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
        .arg(cache);
    npm.args(wanted.map(|(name, pinned, _)| format!("{name}@{}", if latest { "latest" } else { pinned })));
    assert!(
        npm.status().expect("the host suite needs Node and npm").success(),
        "npm could not install the hosts"
    );

    for host in hosts {
        let program = cache.join("node_modules").join(host.package().2);
        if !program.exists() {
            let mut packed = fs::File::open(program.with_extension("br")).unwrap();
            brotli_decompressor::BrotliDecompress(&mut packed, &mut fs::File::create(&program).unwrap())
                .unwrap();
        }
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        if !host.program(cache).is_symlink() {
            symlink(program, host.program(cache)).unwrap();
        }
    }
}
