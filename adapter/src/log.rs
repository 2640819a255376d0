//! The decision log: JSON Lines, private to the user and bounded in size. It holds no file content.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use omg_core::table::Case;
use omg_core::{Step, Time};
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::files;
use crate::mask::mask;

const VERSION: u32 = 1;
const CURRENT: &str = "log.jsonl";
const PREVIOUS: &str = "log.1.jsonl";
const LARGEST: u64 = 2 << 20;
const MOST_DETAILS: usize = 40;

/// The kind of an entry that reports trouble in omg itself.
pub const FAULT: &str = "fault";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub v: u32,
    /// Seconds since the Unix epoch.
    pub time: u64,
    /// `deny`, `once`, `warn`, `block`, `lifted`, `pass`, `pause`, `trust`, `fault` and so on.
    pub kind: String,
    pub host: String,
    pub session: String,
    pub workspace: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub call: String,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<Step>,
    /// The decision as a row for a table.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "without_defaults")]
    pub case: Option<Case>,
}

impl Entry {
    pub fn new(kind: &str, text: impl Into<String>) -> Self {
        let time = crate::disk::now() / omg_core::SECOND;
        Self { v: VERSION, time, kind: kind.to_owned(), text: text.into(), ..Self::default() }
    }
}

/// A case with only the keys that it sets.
pub fn sparse(case: &Case) -> serde_json::Value {
    use serde_json::Value;
    let mut case = serde_json::to_value(case).unwrap_or_default();
    let is_unset = |value: &Value| {
        matches!(value, Value::Null | Value::Bool(false))
            || *value == 0
            || [serde_json::json!([]), serde_json::json!({})].contains(value)
    };
    for pointer in ["/given", "/call", ""] {
        case.pointer_mut(pointer)
            .and_then(Value::as_object_mut)
            .into_iter()
            .for_each(|it| it.retain(|_, value| !is_unset(value)));
    }
    case
}

fn without_defaults<S: serde::Serializer>(case: &Option<Case>, serializer: S) -> Result<S::Ok, S::Error> {
    case.as_ref().map(sparse).serialize(serializer)
}

/// A log that cannot be written must not stop a decision; `omg doctor` finds that out by itself.
pub fn append(dirs: &Dirs, mut entry: Entry) {
    entry.effects.truncate(MOST_DETAILS);
    entry.trace.truncate(MOST_DETAILS);
    let command = entry.case.as_mut().and_then(|case| case.call.shell.as_mut());
    command.into_iter().for_each(|it| *it = mask(&crate::mask::without_documents(it)));
    let passed = entry.case.iter_mut().flat_map(|case| {
        case.given
            .passed
            .iter_mut()
            .chain(&mut case.call.new)
            .chain(&mut case.call.content)
            .chain(&mut case.call.patch)
    });
    let causes = entry.trace.iter_mut().map(|step| &mut step.cause);
    for text in
        [&mut entry.call, &mut entry.text].into_iter().chain(&mut entry.effects).chain(causes).chain(passed)
    {
        *text = mask(text);
    }
    _ = write(&dirs.state, &entry);
}

fn open_to_append(path: &Path) -> io::Result<File> {
    let open = || {
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(OFlags::NONBLOCK.bits().cast_signed())
            .open(path)
    };
    open().or_else(|_| files::make_private_directory(path.parent().unwrap_or(path)).and_then(|()| open()))
}

fn write(state: &Path, entry: &Entry) -> io::Result<()> {
    let path = state.join(CURRENT);
    let mut file = open_to_append(&path)?;
    // A line that a kill or a full disk cut short must not swallow this one.
    let start = if files::read_end(&path, 1)?.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
    file.write_all(format!("{start}{}\n", serde_json::to_string(entry)?).as_bytes())?;
    let is_full = |length: u64| length > LARGEST;
    if is_full(file.metadata()?.len())
        && fs2::FileExt::try_lock_exclusive(&file).is_ok()
        && is_full(path.metadata()?.len())
    {
        fs::rename(&path, state.join(PREVIOUS))?;
    }
    Ok(())
}

/// Oldest first. Lines that cannot be read are skipped.
pub fn read(dirs: &Dirs) -> Vec<Entry> {
    let bytes = [PREVIOUS, CURRENT]
        .map(|name| files::read_end(&dirs.state.join(name), 2 * LARGEST).unwrap_or_default());
    let lines = bytes.iter().flat_map(|bytes| bytes.split(|byte| *byte == b'\n'));
    lines.filter_map(|line| serde_json::from_slice::<Entry>(line).ok()).filter(|entry| entry.v > 0).collect()
}

fn heartbeat(dirs: &Dirs, host: &str) -> PathBuf {
    dirs.state.join("heard").join(host)
}

/// Calls that nothing objects to are not logged; this is all that they leave.
pub fn note_event(dirs: &Dirs, host: &str) {
    _ = open_to_append(&heartbeat(dirs, host)).and_then(|file| file.set_modified(SystemTime::now()));
}

pub fn last_event(dirs: &Dirs, host: &str) -> Option<Time> {
    heartbeat(dirs, host).metadata().and_then(|it| it.modified()).ok().map(crate::disk::time)
}
