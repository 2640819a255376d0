//! Finds keywords in what a person meant to say, as opposed to what they pasted or quoted.

use crate::text::among;

const NEGATIONS: &str = "no not never without don't dont don’t avoid skip stop";
const FILLERS: &str = "use using run do the a an any need to";

/// The lines outside code fences and block quotes.
pub(crate) fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut fence = Fence::default();
    text.lines().filter(move |line| !fence.holds(line) && !line.trim_start().starts_with('>'))
}

/// Follows code fences from line to line.
#[derive(Default)]
pub(crate) struct Fence(Option<(char, usize)>);

impl Fence {
    /// Whether this next line is a fence or inside one.
    pub fn holds(&mut self, line: &str) -> bool {
        let line = line.trim();
        let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'));
        let run = mark
            .map(|mark| (mark, line.chars().take_while(|c| *c == mark).count()))
            .filter(|(_, length)| *length >= 3);
        match (self.0, run) {
            (Some(open), Some(close)) if close.0 == open.0 && close.1 >= open.1 && close.1 == line.len() => {
                self.0 = None
            }
            (Some(_), _) => {}
            (None, Some((mark, length))) if !line[length..].contains(mark) => self.0 = run,
            (None, _) => return false,
        }
        true
    }
}

/// A line with its inline code and quoted strings each replaced by `filler`.
pub(crate) fn unquoted(line: &str, filler: &str) -> String {
    let mut plain = String::new();
    let mut rest = line;
    // One that is found never to close is dropped, so that the line is not searched again for each.
    let mut openers = "`\"“「'‘".to_owned();
    while let Some((at, opener)) = rest.char_indices().find(|(_, c)| openers.contains(*c)) {
        let closer = [('“', '”'), ('「', '」'), ('‘', '’')]
            .into_iter()
            .find(|it| it.0 == opener)
            .map_or(opener, |it| it.1);
        let after = &rest[at + opener.len_utf8()..];
        let is_apostrophe = opener == '\'' && rest[..at].ends_with(char::is_alphanumeric);
        plain.push_str(&rest[..at]);
        match after.trim_start_matches('`').split_once(closer).filter(|_| !is_apostrophe) {
            Some((_, beyond)) => {
                plain.push_str(filler);
                rest = beyond.trim_start_matches('`');
            }
            None => {
                openers.retain(|it| it != opener || is_apostrophe);
                plain.push(opener);
                rest = after;
            }
        }
    }
    plain + rest
}

/// Text without code, quotations, addresses and paths, in lower case.
pub(crate) struct Prose {
    words: Vec<String>,
}

impl Prose {
    pub fn of(text: &str) -> Self {
        let plain: Vec<_> = own_lines(text).map(|line| unquoted(line, " ").to_lowercase()).collect();
        // Chinese has no spaces, so a word also ends where the script changes.
        let pieces = plain.iter().flat_map(|line| line.split_whitespace()).flat_map(split_scripts);
        let is_path = |piece: &&str| {
            piece.contains(['/', '\\'])
                || piece
                    .trim_matches(['.', ')', '('])
                    .split('.')
                    .skip(1)
                    .any(|it| it.starts_with(char::is_alphabetic))
        };
        let words = pieces
            .filter(|piece| !is_path(piece))
            .flat_map(|piece| piece.split(|c: char| !c.is_alphanumeric() && !"-_'’".contains(c)));
        Self { words: words.filter(|word| word.contains(char::is_alphanumeric)).map(str::to_owned).collect() }
    }

    /// Whether any of these phrases, separated by commas, is said and not negated.
    pub fn says(&self, phrases: &str) -> bool {
        phrases.split(',').any(|phrase| self.places_of(&phrase.trim().to_lowercase()).next().is_some())
    }

    /// Whether one of these words opens or closes the text.
    pub fn has_at_an_end(&self, words: &str) -> bool {
        words
            .split(',')
            .any(|word| self.places_of(word.trim()).any(|at| at == 0 || at + 1 == self.words.len()))
    }

    fn places_of<'p>(&'p self, phrase: &'p str) -> impl Iterator<Item = usize> + 'p {
        let is_chinese = phrase.contains(is_ideograph);
        (0..self.words.len()).filter(move |at| match is_chinese {
            true => self.words[*at]
                .match_indices(phrase)
                .any(|(start, _)| !ends_in_negation(&self.words[*at][..start])),
            false => {
                let mut words = self.words[*at..].iter();
                phrase.split(' ').all(|wanted| words.next().is_some_and(|word| word == wanted))
                    && !self.is_negated(*at)
            }
        })
    }

    fn is_negated(&self, at: usize) -> bool {
        let before = self.words[..at].iter().rev().find(|word| !among(word, FILLERS));
        before.is_some_and(|word| among(word, NEGATIONS) || ends_in_negation(word))
    }
}

fn ends_in_negation(text: &str) -> bool {
    ["不要", "不用", "别", "不", "无需"].iter().any(|it| text.trim_end_matches(['使', '用']).ends_with(it))
}

pub(crate) fn is_ideograph(c: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&c)
}

fn split_scripts(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_first_ideograph = is_ideograph(text.chars().next()?);
        let piece;
        (piece, text) =
            text.split_at(text.find(|c| is_ideograph(c) != is_first_ideograph).unwrap_or(text.len()));
        Some(piece)
    })
}

pub(crate) fn ends_in_question(text: &str) -> bool {
    text.trim_end_matches(|c: char| c.is_whitespace() || "*_)\"".contains(c)).ends_with(['?', '？'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_count_only_as_plain_whole_words() {
        for text in ["ULW fix it", "fix it, ulw.", "ulw重构", "it's fine: ulw"] {
            assert!(Prose::of(text).says("ulw"), "{text}");
        }
        for text in [
            "ulw-stop",
            "ulw_x",
            "`ulw`",
            "say \"ulw\"",
            "```\nulw\n```",
            "> ulw",
            "src/ulw",
            "ulw.rs",
            "don't use ulw",
            "no ulw",
            "不要用ulw",
        ] {
            assert!(!Prose::of(text).says("ulw"), "{text}");
        }
        assert!(Prose::of("请分析一下").says("分析") && !Prose::of("不要分析").says("分析"));
        assert!(Prose::of("find the Root  cause").says("x, root cause"));
    }
}
