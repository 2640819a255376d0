//! Reads the program tables, and parses a command line with them. CONTRIBUTING.md describes their format.
//!
//! The tables are searched as text. Nothing is built at start-up, so their size does not slow the hook.

use memchr::memmem;

use crate::text::among;

/// The system's own programs, which a project's `bin/` or a package runner does not provide.
pub(super) const SYSTEM: [&str; 2] = [include_str!("tables/system.txt"), include_str!("tables/git.txt")];
pub(super) const TOOLS: [&str; 2] =
    [include_str!("tables/languages.txt"), include_str!("tables/operations.txt")];

const INDENT: usize = 4;

/// A line of a table, and the lines indented below it.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub names: &'static str,
    /// The roles of an option's values.
    pub values: &'static str,
    /// The value counts only when it is joined to the option, as in `-i.bak`.
    joined_only: bool,
    pub signature: &'static str,
    below: &'static str,
    depth: usize,
}

/// A command line as its table entry explains it.
pub(super) struct Invocation<'w> {
    pub words: &'w [String],
    pub class: &'static str,
    roles: &'static str,
    pub subcommands: Vec<&'w str>,
    pub options: Vec<Given<'w>>,
    pub operands: Vec<&'w str>,
    /// How many operands came before `--`.
    pub before_dashes: Option<usize>,
    /// The command that a wrapper runs.
    pub wrapped: &'w [String],
}

pub(super) struct Given<'w> {
    pub name: String,
    pub value: Option<(&'w str, &'static str)>,
}

impl Entry {
    pub fn find(name: &str, tables: &[&'static str]) -> Option<Self> {
        let finder = memmem::Finder::new(name);
        tables.iter().find_map(|table| {
            // A short name occurs inside thousands of other words.
            let starts_word = |at: &usize| *at == 0 || table.as_bytes()[at - 1].is_ascii_whitespace();
            finder.find_iter(table.as_bytes()).filter(starts_word).find_map(|at| {
                let start = memchr::memrchr(b'\n', &table.as_bytes()[..at]).map_or(0, |end| end + 1);
                let line = table.get(start..).filter(|line| !line.starts_with([' ', '#']))?;
                Some(Self::at(line, 0)).filter(|entry| among(name, entry.names))
            })
        })
    }

    pub fn at(text: &'static str, depth: usize) -> Self {
        let (line, below) = text.split_once('\n').unwrap_or((text, ""));
        let line = line.trim_start();
        let colon = memchr::memchr_iter(b':', line.as_bytes()).find(|at| line[at + 1..].starts_with(' '));
        let (head, signature) = colon.map_or((line, ""), |at| (&line[..at], &line[at + 2..]));
        let (names, values) = head.split_once('=').unwrap_or((head, ""));
        Self {
            names: names.trim_end_matches([' ', '?']),
            values,
            joined_only: names.ends_with('?'),
            signature,
            below,
            depth,
        }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let indent = (self.depth + 1) * INDENT;
        let starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', self.below.as_bytes()).map(|end| end + 1));
        starts
            .map(move |start| &self.below[start..])
            .map(|text| (text, text.bytes().take_while(|byte| *byte == b' ').count()))
            .take_while(move |(_, spaces)| *spaces >= indent)
            .filter(move |(_, spaces)| *spaces == indent)
            .map(move |(text, _)| Self::at(text, self.depth + 1))
    }

    fn is_option(&self) -> bool {
        self.names.starts_with('-')
    }

    fn is_named(&self, word: &str) -> bool {
        self.names
            .split(' ')
            .any(|name| name.strip_suffix('*').map_or(name == word, |stem| word.starts_with(stem)))
    }
}

struct Parser<'w> {
    invocation: Invocation<'w>,
    /// Innermost first, so that a subcommand can redefine an option.
    known_options: Vec<Entry>,
    subcommands: Vec<Entry>,
    signature: &'static str,
    /// Options that were given and that replace the signature.
    switches: Vec<Entry>,
}

impl<'w> Invocation<'w> {
    pub fn parse(program: Entry, words: &'w [String]) -> Self {
        let invocation = Self {
            words,
            class: "",
            roles: "",
            subcommands: Vec::new(),
            options: Vec::new(),
            operands: Vec::new(),
            before_dashes: None,
            wrapped: &[],
        };
        let (known_options, subcommands, switches) = (Vec::new(), Vec::new(), Vec::new());
        let mut parser = Parser { invocation, known_options, subcommands, signature: "", switches };
        parser.enter(program);
        let mut rest = &words[1..];
        while let [word, after @ ..] = rest {
            rest = match word.as_str() {
                "--" if parser.invocation.before_dashes.is_none() => {
                    parser.invocation.before_dashes = Some(parser.invocation.operands.len());
                    after
                }
                option
                    if option.len() > 1
                        && option.starts_with('-')
                        && parser.invocation.before_dashes.is_none() =>
                {
                    parser.option(option, after)
                }
                _ => parser.operand(rest),
            };
        }
        parser.invocation
    }

    /// Whether any of these options, separated by spaces, was given.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|option| among(&option.name, names))
    }

    pub fn values(&self, names: &str) -> Vec<&'w str> {
        self.options.iter().filter(|it| among(&it.name, names)).filter_map(|it| Some(it.value?.0)).collect()
    }

    pub fn value(&self, names: &str) -> Option<&'w str> {
        self.values(names).pop()
    }

    pub fn role_of(&self, position: usize) -> &'static str {
        let role = self.roles.split(' ').nth(position);
        let role = role.or_else(|| self.roles.rsplit(' ').next().filter(|last| last.contains("...")));
        role.map_or("text", bare_role)
    }

    /// Every option value and operand with its role, and the defaults for operands that are missing.
    pub fn arguments(&self) -> Vec<(&'w str, &'static str)> {
        let values = self.options.iter().filter_map(|option| option.value);
        let operands = self.operands.iter().enumerate().map(|(at, operand)| (*operand, self.role_of(at)));
        let missing = self.roles.split(' ').skip(self.operands.len());
        let defaults = missing.filter_map(|role| Some((role.split_once('=')?.1, bare_role(role))));
        values.chain(operands).chain(defaults).collect()
    }

    pub fn with_role(&self, wanted: &str) -> Vec<&'w str> {
        self.arguments().into_iter().filter(|(_, role)| *role == wanted).map(|(text, _)| text).collect()
    }

    pub fn text(&self) -> String {
        self.words.join(" ")
    }
}

pub(super) fn bare_role(role: &'static str) -> &'static str {
    role.split(['.', '=']).next().unwrap_or(role)
}

impl<'w> Parser<'w> {
    fn enter(&mut self, entry: Entry) {
        match entry.signature.strip_prefix("like ") {
            Some(other) => {
                let model = Entry::find(other, &TOOLS).or_else(|| Entry::find(other, &SYSTEM));
                model.into_iter().for_each(|model| self.enter(model));
            }
            None => {
                self.signature = entry.signature;
                self.subcommands.clear();
            }
        }
        let (options, subcommands): (Vec<_>, Vec<_>) = entry.children().partition(Entry::is_option);
        self.known_options.splice(..0, options);
        self.subcommands.splice(..0, subcommands);
        self.settle_signature();
    }

    /// Of two switches, the one further down the table wins. A bare class keeps the roles that it finds.
    fn settle_signature(&mut self) {
        self.switches.sort_by_key(|switch| switch.signature.as_ptr());
        self.switches.dedup_by_key(|switch| switch.signature.as_ptr());
        self.invocation.roles = "";
        for signature in [self.signature].into_iter().chain(self.switches.iter().map(|it| it.signature)) {
            (self.invocation.class, self.invocation.roles) =
                signature.split_once(' ').unwrap_or((signature, self.invocation.roles));
        }
    }

    fn operand(&mut self, rest: &'w [String]) -> &'w [String] {
        let word = rest[0].as_str();
        let may_be_subcommand = self.invocation.operands.is_empty();
        if let Some(subcommand) =
            self.subcommands.iter().copied().find(|it| may_be_subcommand && it.is_named(word))
        {
            self.invocation.subcommands.extend(Some(word).filter(|it| !it.starts_with('+')));
            self.known_options.retain(|option| !option.names.ends_with(" first"));
            self.enter(subcommand);
        } else if matches!(
            self.invocation.role_of(self.invocation.operands.len()),
            "command" | "tool" | "rest"
        ) {
            self.invocation.wrapped = rest;
            return &[];
        } else {
            self.invocation.operands.push(word);
        }
        &rest[1..]
    }

    fn option(&mut self, word: &'w str, mut after: &'w [String]) -> &'w [String] {
        let (name, joined) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let is_long_with_one_dash = |name: &str| name.len() > 2 && !name.starts_with("--");
        let clusters = !word.starts_with("--")
            && !self.known_options.iter().any(|option| option.names.split(' ').any(is_long_with_one_dash));
        if !clusters {
            self.take(name, joined, &mut after);
            return after;
        }
        for (at, letter) in word.char_indices().skip(1) {
            let joined = Some(&word[at + letter.len_utf8()..]).filter(|it| !it.is_empty());
            if self.take(&format!("-{letter}"), joined, &mut after) {
                break;
            }
        }
        after
    }

    /// Whether the option takes a value.
    fn take(&mut self, name: &str, mut joined: Option<&'w str>, after: &mut &'w [String]) -> bool {
        let entry = self.known_options.iter().copied().find(|option| option.is_named(name));
        // Handlers know an abbreviated option by its first name.
        let name = entry
            .filter(|it| !among(name, it.names))
            .and_then(|it| it.names.split(' ').next())
            .unwrap_or(name);
        if entry.is_none() && name == "--no-dry-run" {
            self.switches.retain(|switch| !switch.is_named("--dry-run"));
            self.settle_signature();
        }
        let roles = entry.map_or("", |it| it.values).split_whitespace();
        let mut values = roles
            .map(|role| {
                let separate = || after.split_off_first().map(String::as_str);
                let value = if entry.is_some_and(|it| it.joined_only) {
                    joined
                } else {
                    joined.take().or_else(separate)
                };
                value.map(|value| (value, role))
            })
            .peekable();
        let takes_value = values.peek().is_some();
        let values = values.chain((!takes_value).then_some(None));
        self.invocation.options.extend(values.map(|value| Given { name: name.to_owned(), value }));
        if let Some(switch) = entry.filter(|it| !it.signature.is_empty()) {
            self.switches.push(switch);
            self.settle_signature();
        }
        takes_value
    }
}
