//! omg's entries in a host's settings file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use omg_core::Wiring;
use serde_json::{Value, json};

use super::splice::{self, Container};

const MARK: char = '\u{feff}';

/// Settings that stop every hook, as JSON pointers with the value that does it.
const OFF_SWITCHES: [(&str, bool); 4] = [
    ("/disableAllHooks", true),
    ("/hooksConfig/enabled", false),
    ("/features/hooks", false),
    ("/features/codex_hooks", false),
];

/// The containers that were empty before we added to them, with the text that they had, by their path.
/// Those that end up empty and are not listed here were ours.
pub type Empties = BTreeMap<String, String>;

/// JSON with comments, or TOML. Null if it does not parse.
pub fn parse_settings(path: &Path, text: &str) -> Value {
    let text = text.trim_start_matches(MARK);
    match path.extension().is_some_and(|it| it == "toml") {
        true => toml::from_str(text).unwrap_or_default(),
        false => splice::parse(text).unwrap_or_default(),
    }
}

/// The command of a handler that runs `omg hook`.
pub fn our_command(handler: &Value) -> Option<&str> {
    let command = handler["command"].as_str()?;
    let words = shlex::split(command)?;
    matches!(&words[..], [program, hook, ..] if Path::new(program).ends_with("omg") && hook == "hook")
        .then_some(command)
}

/// The handlers in one entry of an event's list: the entry itself, or those under its `hooks`.
pub fn handlers(entry: &Value) -> &[Value] {
    entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice)
}

pub fn is_ours(entry: &Value) -> bool {
    !handlers(entry).is_empty() && handlers(entry).iter().all(|handler| our_command(handler).is_some())
}

/// The command that a plugin of ours runs.
pub fn plugin_command(text: &str) -> Option<String> {
    let literal = text.lines().find_map(|line| line.strip_prefix(crate::hosts::opencode::COMMAND_LINE))?;
    serde_json::from_str(literal.trim_end_matches(';')).ok()
}

pub fn wiring(path: &Path, text: &str) -> Wiring {
    if plugin_command(text).is_some() {
        return Wiring { registrations: vec![text.trim().to_owned()], off_switch: None };
    }
    let settings = parse_settings(path, text);
    let mut registrations = Vec::new();
    for (event, entries) in settings["hooks"].as_object().into_iter().flatten() {
        for entry in entries.as_array().into_iter().flatten() {
            for handler in handlers(entry).iter().filter(|it| our_command(it).is_some()) {
                let mut handler = handler.clone();
                handler.sort_all_objects();
                registrations.push(format!("{event} {} {handler}", entry["matcher"]));
            }
        }
    }
    // Codex keeps the user's consent to each hook in its settings.
    let consents = settings["hooks"]["state"].as_object().into_iter().flatten();
    registrations.extend(
        consents
            .filter(|(_, it)| it["enabled"] != false)
            .map(|(key, it)| format!("state {key} {}", it["trusted_hash"])),
    );
    let switch =
        OFF_SWITCHES.iter().find(|(pointer, off)| settings.pointer(pointer).is_some_and(|it| it == off));
    let is_listed =
        settings["hooksConfig"]["disabled"].as_array().is_some_and(|names| names.contains(&"omg".into()));
    let off_switch = switch.map(|(pointer, off)| format!("`{} = {off}`", pointer[1..].replace('/', ".")));
    Wiring {
        registrations,
        off_switch: off_switch.or(is_listed.then(|| "`hooksConfig.disabled`".to_owned())),
    }
}

/// The text with exactly these entries of ours, one for each event. `base` is what a new file starts as.
pub fn register(
    text: Option<&str>,
    base: &str,
    entries: &[(&str, Value)],
    empties: &mut Empties,
) -> anyhow::Result<String> {
    let original = text.unwrap_or_default();
    let mut body = original.trim_start_matches(MARK).to_owned();
    let mark = &original[..original.len() - body.len()];
    if splice::find(&body, &[])?.is_none() {
        empties.extend(text.map(|_| (BLANK.to_owned(), body.clone())));
        body.extend([if body.is_empty() || body.ends_with('\n') { "" } else { "\n" }, base, "\n"]);
    } else if splice::parse(&body)? == splice::parse(base)? {
        empties.insert(BLANK.to_owned(), body.clone());
    }
    remove_ours(&mut body, empties, &|event, entry| {
        entries.iter().any(|it| it.0 == event && it.1 == *entry)
    })?;
    for (event, entry) in entries {
        let (path, name, value): (&[&str], _, _) = match splice::find(&body, &["hooks", event])? {
            Some(list) if list.members.iter().any(|it| it.value == *entry) => continue,
            Some(_) => (&["hooks", event], None, entry.clone()),
            None if splice::find(&body, &["hooks"])?.is_some() => (&["hooks"], Some(*event), json!([entry])),
            None => (&[], Some("hooks"), json!({*event: [entry]})),
        };
        let container = splice::find(&body, path)?.context("it has no value")?;
        ensure!(
            container.is_array == name.is_none(),
            "`{}` should be {}",
            path.join("."),
            if name.is_none() { "a list" } else { "an object" }
        );
        if container.members.is_empty() && !path.is_empty() {
            empties.insert(path.join("/"), body[container.span.clone()].to_owned());
        }
        container.push(&mut body, name, &value)?;
    }
    Ok(format!("{mark}{body}"))
}

/// The key under which [`Empties`] holds a whole file that had no settings in it.
const BLANK: &str = "";

/// The text without our entries; `None` if nothing is left of a file that was ours.
pub fn unregister(text: &str, base: &str, empties: &Empties) -> anyhow::Result<Option<String>> {
    let mut body = text.trim_start_matches(MARK).to_owned();
    let mark = &text[..text.len() - body.len()];
    if remove_ours(&mut body, empties, &|_, _| false)? && splice::parse(&body)? == splice::parse(base)? {
        let has_comments = |text: &str| text.contains('/');
        match empties.get(BLANK) {
            Some(blank) if has_comments(blank) || !has_comments(&body) => body.clone_from(blank),
            None if !has_comments(&body) => return Ok(None),
            _ => {}
        }
    }
    Ok(Some(format!("{mark}{body}")))
}

/// Whether anything was removed.
fn remove_ours(
    text: &mut String,
    empties: &Empties,
    keeps: &dyn Fn(&str, &Value) -> bool,
) -> anyhow::Result<bool> {
    let events = splice::find(text, &["hooks"])?.map(|hooks| hooks.members).unwrap_or_default();
    let mut removed = false;
    for event in events.iter().rev().filter(|it| it.value.is_array()).filter_map(|it| it.name.as_deref()) {
        while let Some(list) = splice::find(text, &["hooks", event])?
            && let Some(position) =
                list.members.iter().rposition(|it| is_ours(&it.value) && !keeps(event, &it.value))
        {
            remove_member(text, &["hooks", event], &list, position, empties)?;
            removed = true;
        }
    }
    Ok(removed)
}

/// A container that this leaves empty gets its old text back, or goes too if it was ours.
fn remove_member(
    text: &mut String,
    path: &[&str],
    container: &Container,
    position: usize,
    empties: &Empties,
) -> anyhow::Result<()> {
    let Some((name, parent_path)) = path.split_last().filter(|_| container.members.len() == 1) else {
        container.remove(text, position);
        return Ok(());
    };
    if let Some(before) = empties.get(&path.join("/")) {
        text.replace_range(container.span.clone(), before);
        return Ok(());
    }
    let parent = splice::find(text, parent_path)?.context("it changed while it was being read")?;
    let position = parent
        .members
        .iter()
        .rposition(|it| it.name.as_deref() == Some(name))
        .context("it has no such key")?;
    remove_member(text, parent_path, &parent, position, empties)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn entries() -> Vec<(&'static str, Value)> {
        ["PreToolUse", "Stop"]
            .map(|event| (event, json!({"hooks": [{"type": "command", "command": "/x/omg hook claude"}]})))
            .into()
    }

    fn members(
        inner: BoxedStrategy<Vec<String>>,
        open: &'static str,
        close: &'static str,
    ) -> BoxedStrategy<String> {
        let gap =
            || prop::sample::select(vec!["", " ", "\n", "\n  ", "\r\n\t", " /* a, b */ ", " // note, }\n"]);
        (inner, gap(), gap(), gap(), any::<bool>())
            .prop_map(move |(items, first, between, last, has_trailing_comma)| {
                let comma = if has_trailing_comma && !items.is_empty() { "," } else { "" };
                format!("{open}{first}{}{comma}{last}{close}", items.join(&format!(",{between}")))
            })
            .boxed()
    }

    fn settings() -> impl Strategy<Value = String> {
        let other = Just(r#"{"hooks": [{"command": "say 'a//b'"}]}"#.to_owned());
        let list = || members(prop::collection::vec(other.clone(), 0..3).boxed(), "[", "]");
        let named = |name: &'static str, value: BoxedStrategy<String>| {
            prop::option::of(value.prop_map(move |it| format!(r#""{name}": {it}"#)))
        };
        let events = (named("Stop", list()), named("Other", list()))
            .prop_map(|(a, b)| a.into_iter().chain(b).collect());
        let hooks = named("hooks", members(events.boxed(), "{", "}"));
        let plain = || Just("1".to_owned()).boxed();
        let keys = (named("a", plain()), hooks, named("z", plain()))
            .prop_map(|(a, b, c)| a.into_iter().chain(b).chain(c).collect());
        let root = prop_oneof![9 => members(keys.boxed(), "{", "}"), 1 => Just(String::new()), 1 => Just("// empty".to_owned())];
        (prop::sample::select(vec!["", "\u{feff}", "// top\n"]), root, prop::sample::select(vec!["", "\n"]))
            .prop_map(|(a, b, c)| format!("{a}{b}{c}"))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn uninstall_undoes_install_and_twice_is_once(before in settings()) {
            let mut empties = Empties::new();
            let installed = register(Some(&before), "{}", &entries(), &mut empties).unwrap();
            prop_assert_eq!(wiring(Path::new("a.json"), &installed).registrations.len(), 2);
            let mut rest = installed.chars();
            prop_assert!(before.chars().all(|c| rest.any(|it| it == c)), "bytes were lost: {}", installed);
            prop_assert_eq!(&register(Some(&installed), "{}", &entries(), &mut empties).unwrap(), &installed);
            prop_assert_eq!(unregister(&installed, "{}", &empties).unwrap(), Some(before));
        }
    }

    #[test]
    fn a_file_of_our_own_goes_away() {
        let installed = register(None, "{}", &entries(), &mut Empties::new()).unwrap();
        assert_eq!(
            installed,
            serde_json::to_string_pretty(&splice::parse(&installed).unwrap()).unwrap() + "\n"
        );
        assert_eq!(unregister(&installed, "{}", &Empties::new()).unwrap(), None);
    }
}
