//! Which server a file belongs to, where its root is, and whether it is installed.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::project::Project;

const USUAL_SECONDS: u32 = 5;
const PROJECTS_PROGRAMS: [&str; 2] = ["node_modules/.bin", ".venv/bin"];

/// `[lsp.<name>]`. What is `None` stays as the built-in server of that name has it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub command: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub enabled: Option<bool>,
    /// Seconds that an edit waits for diagnostics.
    pub timeout: Option<NonZeroU32>,
    pub extensions: Option<Vec<String>>,
    pub root_markers: Option<Vec<String>>,
    pub initialization: Option<Value>,
}

pub struct Language {
    pub name: String,
    pub command: Vec<String>,
    pub patience: Duration,
    pub initialization: Option<Value>,
    /// The user named no command, so its absence is no mistake.
    is_optional: bool,
    env: BTreeMap<String, String>,
    extensions: Vec<String>,
    root_markers: Vec<String>,
}

/// The built-in servers and the configured ones, without those that are turned off.
pub fn enabled(configured: &BTreeMap<String, Settings>) -> Vec<Language> {
    let mut built_in: BTreeMap<String, Settings> =
        toml::from_str(include_str!("built_in.toml")).expect("the built-in servers are valid");
    configured.keys().for_each(|name| _ = built_in.entry(name.clone()).or_default());
    let merge = |(name, base): (String, Settings)| {
        let own = configured.get(&name).cloned().unwrap_or_default();
        (own.enabled != Some(false)).then(|| Language {
            name,
            is_optional: own.command.is_none() && base.command.is_some(),
            command: own.command.or(base.command).unwrap_or_default(),
            patience: Duration::from_secs(own.timeout.map_or(USUAL_SECONDS, Into::into).into()),
            initialization: own.initialization.or(base.initialization),
            env: own.env,
            extensions: own.extensions.or(base.extensions).unwrap_or_default(),
            root_markers: own.root_markers.or(base.root_markers).unwrap_or_default(),
        })
    };
    built_in.into_iter().filter_map(merge).collect()
}

impl Language {
    pub fn covers(&self, file: &Path) -> bool {
        file.extension().is_some_and(|own| self.extensions.iter().any(|it| own == it.trim_start_matches('.')))
    }

    pub fn root<'p>(&self, project: &'p Project, file: &'p Path) -> &'p Path {
        let is_marked = |level: &&Path| self.root_markers.iter().any(|marker| level.join(marker).exists());
        levels(project, file).skip(1).find(is_marked).unwrap_or(&project.root)
    }

    /// The project's own programs come first, so that the server also finds the project's interpreter.
    pub fn environment(&self, project: &Project, root: &Path) -> BTreeMap<String, String> {
        let own = levels(project, root).flat_map(|level| PROJECTS_PROGRAMS.map(|it| level.join(it)));
        let own = own.filter(|it| it.is_dir()).map(|it| it.to_string_lossy().into_owned());
        let mut env = self.env.clone();
        let path = env.remove("PATH").or_else(|| std::env::var("PATH").ok());
        env.insert("PATH".to_owned(), own.chain(path).collect::<Vec<_>>().join(":"));
        env
    }

    pub fn is_wanted(&self, project: &Project, env: &BTreeMap<String, String>) -> bool {
        let is_in =
            |directory: PathBuf| self.command.first().is_some_and(|it| can_run(project, &directory, it));
        !self.is_optional || env.get("PATH").is_some_and(|path| std::env::split_paths(path).any(is_in))
    }
}

fn levels<'p>(project: &'p Project, path: &'p Path) -> impl Iterator<Item = &'p Path> {
    path.ancestors().take_while(|it| it.starts_with(&project.root))
}

fn can_run(project: &Project, directory: &Path, program: &str) -> bool {
    let Ok(file) = directory.join(program).metadata() else { return false };
    // rustup links every component's name to itself, whether or not a toolchain has that component.
    if directory.join("rustup").metadata().is_ok_and(|rustup| rustup.ino() == file.ino()) {
        let home = std::env::var_os("RUSTUP_HOME").map_or(project.dirs.home.join(".rustup"), PathBuf::from);
        let mut toolchains = home.join("toolchains").read_dir().into_iter().flatten().flatten();
        return toolchains.any(|it| it.path().join("bin").join(program).exists());
    }
    file.is_file() && file.mode() & 0o111 != 0
}

/// The protocol's name for a file's language, which is the extension unless it is listed here.
pub fn language_id(file: &Path) -> &str {
    match file.extension().and_then(|it| it.to_str()).unwrap_or_default() {
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "cc" | "cxx" | "hh" | "hpp" | "hxx" => "cpp",
        "h" => "c",
        "cs" => "csharp",
        "ex" | "exs" => "elixir",
        "hs" => "haskell",
        "kt" | "kts" => "kotlin",
        "md" => "markdown",
        "ml" | "mli" => "ocaml",
        "py" | "pyi" => "python",
        "rb" => "ruby",
        "rs" => "rust",
        "sh" | "bash" => "shellscript",
        "yml" => "yaml",
        other => other,
    }
}
