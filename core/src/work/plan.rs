//! A plan file: its title, its tasks and its review.

use crate::prose::Fence;
use crate::text::{clip, one_line};

const LONGEST_SLUG: usize = 40;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Plan {
    pub title: String,
    pub tasks: Vec<Task>,
    pub is_reviewed: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Task {
    pub label: String,
    pub is_open: bool,
}

impl Plan {
    pub fn parse(text: &str, reviewer: &str) -> Self {
        let mut plan = Self::default();
        let (mut fence, mut in_comment) = (Fence::default(), false);
        // The level of the heading that is being left out, and whether it is the review.
        let mut aside: Option<(usize, bool)> = None;
        let (mut last_verdict, mut is_ticked) = (None, false);
        for line in text.lines() {
            if !in_comment && fence.holds(line) {
                continue;
            }
            let line = without_comments(line, &mut in_comment);
            if let Some((level, heading)) = heading(&line) {
                let is_review = heading.eq_ignore_ascii_case("review");
                aside = aside
                    .filter(|(outer, _)| level > *outer)
                    .or((is_review || heading.eq_ignore_ascii_case("open questions"))
                        .then_some((level, is_review)));
                if plan.title.is_empty() && aside.is_none() {
                    plan.title = one_line(&clip(heading, 100));
                }
            }
            match aside {
                None => plan.tasks.extend(task(&line)),
                Some((_, true)) => {
                    last_verdict = verdict(&line).or(last_verdict);
                    is_ticked |= line.to_lowercase().contains("[x]")
                        && task(&line)
                            .is_some_and(|it| it.label.to_lowercase().contains(&reviewer.to_lowercase()));
                }
                Some(_) => {}
            }
        }
        plan.is_reviewed = last_verdict.unwrap_or(is_ticked);
        plan
    }

    pub fn open(&self) -> Vec<&str> {
        self.tasks.iter().filter(|task| task.is_open).map(|task| task.label.as_str()).collect()
    }
}

fn without_comments(mut line: &str, in_comment: &mut bool) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = line.split_once(if *in_comment { "-->" } else { "<!--" }) {
        // In inline code it is only mentioned.
        if !*in_comment && before.matches('`').count() % 2 == 1 {
            break;
        }
        kept.push_str(if *in_comment { "" } else { before });
        (line, *in_comment) = (after, !*in_comment);
    }
    kept + if *in_comment { "" } else { line }
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let text = line.trim_start().trim_start_matches('#');
    let level = line.trim_start().len() - text.len();
    (level > 0 && text.starts_with([' ', '\t']))
        .then(|| (level, text.trim_matches([' ', '\t', '#', '*', ':'])))
}

/// The text after a bullet or a number.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+'])
    }?;
    rest.starts_with([' ', '\t']).then(|| rest.trim())
}

fn task(line: &str) -> Option<Task> {
    let (mark, label) = list_item(line)?.split_at_checked(3)?;
    let label = Some(label).filter(|it| it.starts_with([' ', '\t']))?.trim();
    let is_struck = label.starts_with("~~") && label[2..].contains("~~");
    matches!(mark, "[ ]" | "[x]" | "[X]" | "[-]")
        .then(|| Task { label: one_line(&clip(label, 200)), is_open: mark == "[ ]" && !is_struck })
}

/// Whether a `VERDICT:` line says PASS.
pub(crate) fn verdict(line: &str) -> Option<bool> {
    let line = line.replace(['*', '_', '`'], "").to_uppercase();
    let (_, after) = line.split_once("VERDICT:")?;
    Some(after.trim_start().starts_with("PASS") && !after.starts_with(" PASS OR") && !after.contains("/FAIL"))
}

pub(crate) fn slug(topic: &str) -> String {
    let lower = topic.to_lowercase();
    let words: Vec<_> = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(LONGEST_SLUG)
        .collect();
    let slug: String = words.join("-").chars().take(LONGEST_SLUG).collect();
    if slug.is_empty() { "plan".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

pub(crate) fn template(topic: &str, reviewer: &str) -> String {
    // The topic is the user's text, and must not become headings, tasks or a comment.
    let topic = one_line(&clip(topic, 2_000)).replace("<!--", "&lt;!--");
    let title = if topic.is_empty() { "Plan".into() } else { clip(&topic, 80) };
    let mut letters = reviewer.chars();
    let reviewer: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    format!(
        "# Plan: {title}\n\n## Goal\n\nAsked for: {topic}\n\n## Open questions\n\n## Steps\n\n\
         <!-- One checkbox row for each step, with its files and the check that proves it. -->\n\n\
         ## Success criteria\n\n## Review\n\n- [ ] Metis: gaps and ambiguity\n- [ ] {reviewer}: clear, verifiable and complete\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_rows_are_tasks() {
        let text = "# T\n- [ ] a\n  * [X] b\n1. [ ] c <!-- x -->\n+ [-] d\n- [ ] ~~e~~\n- [ ] \n- [x](link)\n```\n- [ ] f\n```\n\
            <!--\n- [ ] g\n-->\n## Open questions\n- [ ] h\n### More\n- [ ] i\n## Review the API\n- [ ] j\n";
        let plan = Plan::parse(text, "momus");
        assert_eq!((plan.title.as_str(), plan.open(), plan.tasks.len()), ("T", vec!["a", "c", "j"], 6));
    }

    #[test]
    fn the_last_verdict_outranks_the_tick() {
        let is_reviewed =
            |review: &str| Plan::parse(&format!("VERDICT: PASS\n## Review\n{review}"), "momus").is_reviewed;
        assert!(is_reviewed("- [x] Momus") && is_reviewed("VERDICT: FAIL\n**VERDICT:** PASS"));
        assert!(
            !is_reviewed("- [x] Metis")
                && !is_reviewed("- [-] Momus")
                && !is_reviewed("- [x] Momus\nVERDICT: FAIL")
        );
    }

    #[test]
    fn a_new_plan_is_empty_whatever_its_topic() {
        let plan = Plan::parse(&template("x\n- [ ] y\n## Review\nVERDICT: PASS", "momus"), "momus");
        assert!(plan.tasks.is_empty() && !plan.is_reviewed);
        assert_eq!(slug("../Add OAuth 2!"), "add-oauth-2");
    }
}
