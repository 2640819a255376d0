//! `find` and `fd`. Their tests become a filter, and each action runs once, on the selection as a whole.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::table::Invocation;
use crate::effect::{How, Status};
use crate::facts::{GitState, SECOND};
use crate::shell::stream::Stream;
use crate::shell::{STEP, Shell, is_known, scan};
use crate::target::Filter;
use crate::text::among;

const TESTS_WITH_A_VALUE: &str = "-regex -iregex -perm -user -group -uid -gid -links -inum -lname -ilname -fstype \
    -newer -anewer -cnewer -samefile -atime -amin -ctime -cmin -used -xtype -context";
const OPTIONS: &str = "-depth -xdev -mount -follow -daystart -noleaf -nowarn -warn -true -quit -readable";

/// Filters are copied into each action, so an expression's cost grows with the square of its length.
const MOST_WORDS: usize = 256;

struct Expression<'s, 'a, 'w> {
    shell: &'s mut Shell<'a>,
    words: &'w [String],
    roots: Vec<&'w str>,
    directory: PathBuf,
    depth: RangeInclusive<usize>,
    pruned: Vec<Filter>,
    nesting: usize,
    has_action: bool,
    output: Stream,
}

pub(super) fn find(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let words = &call.words[1..];
    let words = &words[words.iter().take_while(|word| among(word, "-L -H -P -E")).count()..];
    let (roots, words) =
        words.split_at(words.iter().take_while(|it| !it.starts_with(['-', '(', '!'])).count());
    if words.len() > MOST_WORDS || !shell.afford(words.len() * roots.len().max(1) * STEP / 8) {
        return shell.doubt(&call.text());
    }
    let limit = |name| words.windows(2).find(|pair| pair[0] == name).and_then(|pair| pair[1].parse().ok());
    let mut expression = Expression {
        roots: if roots.is_empty() { vec!["."] } else { roots.iter().map(String::as_str).collect() },
        directory: shell.target(".").map(|it| it.path).unwrap_or_default(),
        depth: limit("-mindepth").unwrap_or(0)..=limit("-maxdepth").unwrap_or(usize::MAX),
        shell,
        words,
        pruned: Vec::new(),
        nesting: 0,
        has_action: false,
        output: Stream::default(),
    };
    let whole = expression.alternatives(&Filter::EVERYTHING);
    if !expression.words.is_empty() {
        return expression.shell.doubt(&call.text());
    }
    if expression.has_action { expression.output } else { expression.selected(&whole) }
}

impl<'w> Expression<'_, '_, 'w> {
    fn take(&mut self, wanted: &str) -> bool {
        let is_next = self.words.first().is_some_and(|word| among(word, wanted));
        self.words = &self.words[usize::from(is_next)..];
        is_next
    }

    fn next(&mut self) -> &'w str {
        self.words.split_off_first().map_or("", String::as_str)
    }

    /// `reached` holds for every file that gets this far in the expression.
    fn alternatives(&mut self, reached: &Filter) -> Filter {
        let mut any = vec![self.conjunction(reached)];
        while self.take("-o -or ,") {
            let reached = reached.clone().and(Filter::Any(any.clone()).negated());
            any.push(self.conjunction(&reached));
        }
        Filter::Any(any)
    }

    fn conjunction(&mut self, reached: &Filter) -> Filter {
        let mut all = Filter::EVERYTHING;
        while self.words.first().is_some_and(|word| !among(word, "-o -or , )"))
            && self.nesting < scan::DEEPEST
        {
            if !self.take("-a -and") {
                let reached = reached.clone().and(all.clone());
                all = all.and(self.term(&reached));
            }
        }
        all
    }

    fn term(&mut self, reached: &Filter) -> Filter {
        match self.next() {
            "!" | "-not" => self.term(reached).negated(),
            "(" => {
                self.nesting += 1;
                let group = self.alternatives(reached);
                self.nesting -= usize::from(self.take(")"));
                group
            }
            "-prune" => {
                self.pruned.push(reached.clone());
                Filter::EVERYTHING
            }
            action if among(action, "-delete -print -print0 -ls -printf -fprint -fprint0 -fls -fprintf") => {
                self.act(action, reached);
                Filter::EVERYTHING
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                self.execute(reached);
                Filter::Maybe
            }
            test => self.test(test).unwrap_or(Filter::Maybe),
        }
    }

    fn test(&mut self, name: &str) -> Option<Filter> {
        match name {
            "-empty" => return Some(Filter::Empty),
            "-false" => return Some(Filter::EVERYTHING.negated()),
            _ if among(name, OPTIONS) => return Some(Filter::EVERYTHING),
            _ if among(name, "-name -iname -path -ipath -wholename -type -size -mtime -mmin") => {}
            _ if among(name, "-maxdepth -mindepth -regextype") => {
                return Some((self.next(), Filter::EVERYTHING).1);
            }
            _ if among(name, TESTS_WITH_A_VALUE) || name.starts_with("-newer") => {
                return (self.next(), None).1;
            }
            _ if is_known(name) => return None,
            _ => return (self.shell.doubt("find with arguments that are only known at run time"), None).1,
        }
        let value = self.next();
        Some(match (name, value) {
            _ if !is_known(value) => Filter::Unnamed,
            ("-name", _) => Filter::Name(value.into()),
            ("-iname", _) => Filter::NameInAnyCase(value.into()),
            ("-type", "d") => Filter::Directory,
            ("-type", "l") => Filter::Link,
            ("-type", "f") => Filter::Any(vec![Filter::Directory, Filter::Link]).negated(),
            ("-type", _) => return None,
            ("-size", _) => {
                let (number, unit) = value.split_at(value.trim_end_matches(char::is_alphabetic).len());
                let unit = [("c", 1), ("", 512), ("k", 1 << 10), ("M", 1 << 20), ("G", 1 << 30)]
                    .into_iter()
                    .find(|it| it.0 == unit)?
                    .1;
                let (least, most) = units(number)?.into_inner();
                Filter::Size(least.saturating_mul(unit).saturating_sub(unit - 1)..=most.saturating_mul(unit))
            }
            ("-mtime" | "-mmin", _) => {
                let unit = SECOND * if name == "-mmin" { 60 } else { 86_400 };
                let (least, most) = units(value)?.into_inner();
                let ago = |count: u64| self.shell.around.now.saturating_sub(count.saturating_mul(unit));
                Filter::Modified(ago(most.saturating_add(1))..=ago(least))
            }
            _ if value.starts_with(['*', '/']) => Filter::Path(value.into()),
            _ => Filter::Path(crate::facts::tidy(&self.directory.join(value)).to_string_lossy().into_owned()),
        })
    }

    fn selected(&mut self, reached: &Filter) -> Stream {
        let mut filter = reached.clone().and(Filter::Depth(self.depth.clone()));
        for pruned in &self.pruned {
            // What is below a pruned directory is never visited; the directory itself is.
            let below = pruned.clone().within().and(pruned.clone().negated());
            filter = filter.and(below.negated());
        }
        self.shell.select_under(&self.roots, &filter)
    }

    fn act(&mut self, action: &str, reached: &Filter) {
        self.has_action = true;
        let selected = self.selected(reached);
        match action {
            "-delete" => selected
                .text
                .lines()
                .for_each(|it| self.shell.change_at(it, How::Delete { recursive: false })),
            "-print" | "-print0" => self.output.append(selected),
            "-ls" | "-printf" => self.output.append(Stream::unknown()),
            _ => {
                let file = self.next();
                self.shell.write(file, Stream::unknown(), false);
            }
        }
        if action.ends_with("printf") {
            self.next();
        }
    }

    fn execute(&mut self, reached: &Filter) {
        self.has_action = true;
        let length =
            self.words.iter().position(|word| word == ";" || word == "+").unwrap_or(self.words.len());
        let template = &self.words[..length];
        self.words = self.words.get(length + 1..).unwrap_or_default();
        let selected = self.selected(reached);
        self.output.append(for_each(self.shell, template, &selected.text));
    }
}

fn for_each(shell: &mut Shell, template: &[String], paths: &str) -> Stream {
    let mut output = Stream::default();
    for path in paths.lines() {
        let words: Vec<_> = template.iter().map(|word| word.replace("{}", path)).collect();
        let run = |shell: &mut Shell| shell.deeper(|shell| shell.command(&words, &Stream::default()));
        output.append(shell.with_status(Status::Masked, |shell| shell.subshell(run)));
    }
    output
}

/// `+3`, `-3` or `3`, as a range of whole units.
fn units(text: &str) -> Option<RangeInclusive<u64>> {
    let count: u64 = text.trim_start_matches(['+', '-']).parse().ok()?;
    Some(match text.as_bytes().first()? {
        b'+' => count.saturating_add(1)..=u64::MAX,
        b'-' => 0..=count.saturating_sub(1),
        _ => count..=count,
    })
}

/// What `fd` and `rg` skip by default.
pub(super) fn not_hidden_or_ignored() -> Filter {
    let hidden = Filter::Depth(1..=usize::MAX).and(Filter::Name(".*".into())).within();
    Filter::Any(vec![hidden, Filter::Git(&[GitState::Ignored])]).negated()
}

pub(super) fn fd(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let executes = call.words.iter().position(|word| among(word, "-x -X --exec --exec-batch"));
    let (own, template) = call.words.split_at(executes.unwrap_or(call.words.len()));
    let operands: Vec<_> =
        call.operands.iter().copied().take_while(|it| own.iter().any(|word| word == it)).collect();
    let mut filter = Filter::Depth(1..=usize::MAX).and(match operands.first() {
        None | Some(&("." | "")) => Filter::EVERYTHING,
        Some(glob) if call.has("-g --glob") => Filter::Name(glob.to_string()),
        Some(word) if word.chars().all(|c| c.is_alphanumeric() || "._-".contains(c)) => {
            Filter::Name(format!("*{word}*"))
        }
        Some(_) => Filter::Maybe,
    });
    let extensions: Vec<_> =
        call.values("-e --extension").iter().map(|it| Filter::Name(format!("*.{it}"))).collect();
    if !extensions.is_empty() {
        filter = filter.and(Filter::Any(extensions));
    }
    if !call.has("-H -I -u --hidden --no-ignore") {
        filter = filter.and(not_hidden_or_ignored());
    }
    let selected =
        shell.select_under(operands.get(1..).filter(|it| !it.is_empty()).unwrap_or(&["."]), &filter);
    let Some(template) = template.get(1..) else { return selected };
    let mut template: Vec<_> = template.iter().filter(|word| *word != ";").cloned().collect();
    if !template.iter().any(|word| word.contains("{}")) {
        template.push("{}".into());
    }
    for_each(shell, &template, &selected.text)
}
