//! Expands a glob against the disk, and against what the command itself has made so far.

use std::path::Path;

use super::files::Made;
use super::{STEP, Shell, is_known};
use crate::target::Filter;
use crate::text::glob;

/// A glob with more matches than this stays a selection, which costs the same at any size.
const MOST_MATCHES: usize = 1_000;

impl Shell<'_> {
    /// Empty if nothing matches.
    pub(super) fn pathnames(&mut self, pattern: &str) -> Vec<String> {
        if !is_known(pattern) {
            return Vec::new();
        }
        let mut found = vec![String::new()];
        let mut components = pattern.split_inclusive('/');
        while let Some(component) = components.next() {
            let name = component.trim_end_matches('/');
            let slash = &component[name.len()..];
            if !has_wildcard(name) {
                found.iter_mut().for_each(|path| path.push_str(&component.replace('\\', "")));
                continue;
            }
            let mut next = Vec::new();
            for prefix in &found {
                let names = self.matching(prefix, name).into_iter();
                next.extend(names.map(|name| format!("{prefix}{name}{slash}")));
            }
            if name == "**" || next.len() > MOST_MATCHES {
                let below = components.fold(component.to_owned(), |all, more| all + more);
                return found.iter().filter_map(|prefix| self.select_matching(prefix, &below)).collect();
            }
            found = next;
        }
        found.retain(|path| match path.ends_with('/') {
            true => self.is_directory(path),
            false => self.entry_target(path).is_some_and(|it| self.is_present(&it.path)),
        });
        found
    }

    /// A placeholder for what a glob matches below a directory, without listing it.
    pub(super) fn select_matching(&mut self, prefix: &str, below: &str) -> Option<String> {
        let root = self.target(if prefix.is_empty() { "." } else { prefix })?;
        let below = below.trim_end_matches('/');
        let pattern = format!("{}/{}", root.path.display(), below.replace("**/", "*"));
        let depth = below.split('/').count();
        let depth = Filter::Depth(if below.contains("**") { 1..=usize::MAX } else { depth..=depth });
        let hidden = Filter::Name(if below.starts_with('.') { String::new() } else { ".*".into() });
        let hidden = Filter::Depth(1..=1).and(hidden).within();
        Some(self.select(root.narrowed(Filter::Path(pattern).and(depth).and(hidden.negated()))))
    }

    fn matching(&mut self, prefix: &str, pattern: &str) -> Vec<String> {
        let Some(directory) = self.target(if prefix.is_empty() { "." } else { prefix }) else {
            return Vec::new();
        };
        if !self.afford(STEP) {
            return Vec::new();
        }
        let mut names = self.names_in(&directory.path);
        self.afford(names.len() * 4);
        let shows_hidden = pattern.starts_with('.') || self.scope.globs_dotfiles;
        names.retain(|name| (shows_hidden || !name.starts_with('.')) && matches(pattern, name));
        names
    }

    pub(super) fn names_in(&self, directory: &Path) -> Vec<String> {
        let mut names = self.around.facts.list(directory);
        let below =
            self.made.range(directory.to_owned()..).take_while(|(path, _)| path.starts_with(directory));
        for (path, made) in below.filter(|(path, _)| path.parent() == Some(directory)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            match (names.binary_search(&name), made) {
                (Ok(at), Made::Vacated) => _ = names.remove(at),
                (Err(_), Made::Vacated) | (Ok(_), _) => {}
                (Err(at), _) => names.insert(at, name),
            }
        }
        names
    }
}

fn has_wildcard(pattern: &str) -> bool {
    let mut escaped = false;
    pattern.chars().any(|c| {
        let was_escaped = std::mem::replace(&mut escaped, false);
        escaped = c == '\\' && !was_escaped;
        !was_escaped && matches!(c, '*' | '?' | '[' | '(')
    })
}

/// A plain glob, or the whole-name forms `!(a|b)` and `@(a|b)` of extglob.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix(')').and_then(|it| it.split_once('(')) {
        Some((kind @ ("!" | "@" | "+"), choices)) => {
            choices.split('|').any(|it| glob(it, name)) != (kind == "!")
        }
        _ => glob(pattern, name),
    }
}
