//! What the agent declares in its last message. A marker that is quoted, negated or only promised is not one.

use crate::prose::{own_lines, unquoted};
use crate::text::among;

const LONGEST_LINE: usize = 4_000;
const DOUBTS: &str = "not never no almost mostly nearly will would shall until when once if cannot can't isn't won't \
    print printing emit emitting mark marking output outputting say write";
const CHINESE_DOUBTS: [&str; 7] = ["未", "不能", "暂时", "稍后", "没有", "输出", "不"];
const SKIPPED: &str = "be as yet it been the with";

#[derive(Clone, Debug, PartialEq)]
enum Marker {
    Done,
    Verified,
    Blocked,
    Goal(String),
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Declared {
    pub is_done: bool,
    pub is_blocked: bool,
    pub goals: Vec<String>,
    /// Something looked like a marker and did not count.
    pub has_ignored: bool,
}

pub(crate) fn read(message: &str) -> Declared {
    let lines: Vec<_> = own_lines(message).filter(|line| !line.trim().is_empty()).collect();
    let last = message.lines().rfind(|line| !line.trim().is_empty());
    let mut declared = Declared::default();
    for whole in &lines {
        // Only the end of a line can hold a marker that counts.
        let line = &whole[whole.floor_char_boundary(whole.len().saturating_sub(LONGEST_LINE))..];
        if next_marker(line).is_none() {
            continue;
        }
        // A goal's own text may be quoted, so a line that starts with its marker is taken as it stands.
        let is_goal_line = line.trim_start_matches(|c: char| "*_-# ".contains(c)).starts_with("GOAL_DONE");
        let plain = if is_goal_line { line.to_string() } else { unquoted(line, " quoted ") };
        let (mut markers, mut between, mut rest) = (Vec::new(), Vec::new(), plain.as_str());
        while let Some((before, marker, after)) = next_marker(rest) {
            markers.push(marker);
            between.push(before);
            rest = after;
        }
        between.push(rest);
        let has_words = |text: &&str| text.contains(char::is_alphanumeric) || text.contains(['?', '？', '~']);
        let is_last_line = last.is_some_and(|last| std::ptr::eq(last, *whole));
        for (at, marker) in markers.into_iter().enumerate() {
            let lead = between[..=at].iter().rfind(|text| text.contains(char::is_alphabetic));
            if between[at + 1..].iter().any(has_words)
                || lead.is_some_and(|lead| !is_last_line || casts_doubt(lead))
            {
                continue;
            }
            match marker {
                Marker::Done => declared.is_done = true,
                Marker::Blocked => declared.is_blocked = true,
                Marker::Goal(goal) => declared.goals.push(goal),
                Marker::Verified => {}
            }
        }
    }
    declared.has_ignored = !declared.is_done
        && ["<promise>DONE", "RALPH_DONE", "ULW_DONE"].iter().any(|it| message.contains(it));
    declared
}

fn casts_doubt(lead: &str) -> bool {
    let lead = lead.to_lowercase();
    // A finished sentence says nothing about the marker that follows it.
    let sentence = lead.rsplit(['.', '!', '。']).next().unwrap_or_default();
    let mut words =
        sentence.rsplit(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty());
    words
        .find(|word| !among(word, SKIPPED))
        .is_some_and(|word| among(word, DOUBTS) || CHINESE_DOUBTS.iter().any(|it| word.ends_with(it)))
}

/// The first marker in a line, with the text before and after it.
fn next_marker(line: &str) -> Option<(&str, Marker, &str)> {
    let spellings = ["<promise>", "RALPH_DONE", "ULW_DONE", "OMG_VERIFIED", "GOAL_DONE"];
    let ends_a_name = |(at, it): &(usize, &str)| {
        !it.starts_with('<')
            && line[..*at].trim_end_matches('_').ends_with(|c: char| c.is_ascii_alphanumeric())
    };
    let (at, spelling) =
        spellings.into_iter().filter_map(|it| line.match_indices(it).find(|it| !ends_a_name(it))).min()?;
    let (before, after) = (&line[..at], &line[at + spelling.len()..]);
    let goal = |text: &str| {
        Marker::Goal(text.trim_matches(|c: char| c.is_whitespace() || ":*_`\".".contains(c)).to_owned())
    };
    let (marker, after) = match spelling {
        "<promise>" => {
            let (inside, after) = after.split_once("</promise>")?;
            let marker = match inside.trim().to_uppercase().as_str() {
                "DONE" => Marker::Done,
                "VERIFIED" => Marker::Verified,
                "BLOCKED" => Marker::Blocked,
                _ => goal(inside.trim().strip_prefix("GOAL")?),
            };
            (marker, after)
        }
        "GOAL_DONE" => {
            let (text, after) =
                after.split_at(spellings.iter().filter_map(|it| after.find(it)).min().unwrap_or(after.len()));
            (goal(text), after)
        }
        "OMG_VERIFIED" => (Marker::Verified, after),
        _ => (Marker::Done, after),
    };
    Some((before, marker, after))
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn done_counts_only_when_it_is_declared() {
        for message in [
            "<promise>DONE</promise>",
            "Summary.\n**RALPH_DONE**\nMore notes.",
            "No failures remain <promise>DONE</promise>",
            "It will not fail again. ULW_DONE.",
            "<promise>VERIFIED</promise> <promise>DONE</promise>\r\n",
            "已完成 ULW_DONE",
        ] {
            assert!(read(message).is_done, "{message}");
        }
        for message in [
            "not yet ULW_DONE",
            "I will print RALPH_DONE",
            "I cannot mark it as ULW_DONE",
            "ULW_DONE except the tests",
            "All good ULW_DONE\nbut one more thing",
            "`ULW_DONE`",
            "```\nULW_DONE\n```",
            "> ULW_DONE",
            "\"<promise>DONE</promise>\"",
            "ULW_DONE?",
            "暂时 ULW_DONE",
        ] {
            assert!(!read(message).is_done && read(message).has_ignored, "{message}");
        }
    }

    #[test]
    fn goals_and_blocks_are_read() {
        let declared =
            read("- GOAL_DONE: fix `parse` bug\n<promise>GOAL: g2</promise>\n<promise>BLOCKED</promise>");
        assert_eq!(
            (declared.goals, declared.is_blocked),
            (vec!["fix `parse` bug".to_owned(), "g2".to_owned()], true)
        );
    }
}
