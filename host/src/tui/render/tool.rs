//! A tool call: one line, which expands to its output or its diff.

use omg_host::history::{Denial, Todo, TodoStatus, ToolPart, ToolState};
use ratatui::text::{Line, Span};

use super::Lines;
use super::style::{ACCENT, BAD, FAINT, GOOD, NOTABLE, PLAIN, STRONG};
use super::text::{Margin, amount, block, clean, fit, wrap};

const LIVE_LINES: usize = 3;
pub const MOST_ROWS: usize = 2_000;

pub fn lines(tool: &ToolPart, width: usize, is_expanded: bool) -> Lines {
    let mut lines = vec![headline(tool, width)];
    let margin = || Margin::repeated("  │ ", FAINT);
    if is_expanded && !lines[0].to_string().contains(tool.title.as_str()) {
        lines.extend(block(&tool.title, PLAIN, width, margin(), MOST_ROWS));
    }
    match (&tool.metadata.denial, &tool.metadata.diff) {
        (Some(Denial { code, cause, .. }), _) if !is_expanded => {
            let spans =
                [Span::styled(clean(code), NOTABLE.bold()), " ".into(), Span::styled(clean(cause), NOTABLE)];
            lines.extend(wrap(&spans, width, &mut Margin::hanging("  └ ", FAINT)));
        }
        (_, Some(text)) if is_expanded => {
            lines.extend(diff(&clean(text), width, &mut margin()));
            // The gates' warnings and the diagnostics follow the tool's own first line.
            lines.extend(
                tool.output
                    .split_once("\n\n")
                    .map(|(_, notes)| block(notes, FAINT, width, margin(), MOST_ROWS))
                    .unwrap_or_default(),
            );
        }
        _ if tool.state == ToolState::Running => {
            let latest: Vec<_> = tool
                .output
                .trim_end()
                .rsplit(['\n', '\r'])
                .filter(|it| !it.is_empty())
                .take(LIVE_LINES)
                .collect();
            lines.extend(
                latest
                    .iter()
                    .rev()
                    .map(|line| Line::styled(format!("  │ {}", fit(line, width.saturating_sub(4))), FAINT)),
            );
        }
        _ if tool.name == "todo" && tool.state == ToolState::Completed => {
            let arguments: serde_json::Value = serde_json::from_str(&tool.arguments).unwrap_or_default();
            let list: Vec<Todo> = serde::Deserialize::deserialize(&arguments["todos"]).unwrap_or_default();
            lines.extend(list.iter().flat_map(|it| todo(it, "  ", width)));
        }
        _ if is_expanded && tool.state.is_final() => {
            lines.extend(block(&tool.output, FAINT, width, margin(), MOST_ROWS))
        }
        _ if has_failed(tool) && tool.metadata.job.is_none() => {
            // A command's verdict is at its end, and our own at the start.
            let mut output =
                tool.output.lines().filter(|it| !it.trim().is_empty() && !it.starts_with("[Exit code"));
            let reason = if tool.name == "bash" { output.next_back() } else { output.next() };
            lines.extend(
                reason
                    .map(|it| {
                        block(
                            &fit(it, width.saturating_sub(12) * 2),
                            BAD,
                            width,
                            Margin::hanging("  └ ", FAINT),
                            3,
                        )
                    })
                    .unwrap_or_default(),
            );
        }
        _ => {}
    }
    lines
}

fn has_failed(tool: &ToolPart) -> bool {
    tool.state == ToolState::Error || tool.metadata.exit_code.is_some_and(|code| code != 0)
}

/// The marks differ in shape too, for those who see no colour.
fn headline(tool: &ToolPart, width: usize) -> Line<'static> {
    let mark = match tool.state {
        _ if tool.metadata.denial.is_some() => Span::styled("⊘ ", NOTABLE),
        ToolState::Pending | ToolState::Running => Span::styled("○ ", ACCENT),
        ToolState::Completed if !has_failed(tool) => Span::styled("✓ ", GOOD),
        _ => Span::styled("✗ ", BAD),
    };
    let mut facts = Vec::new();
    if let Some(diff) = &tool.metadata.diff {
        let count =
            |sign| diff_lines(diff).filter(|(line, is_name)| !is_name && line.starts_with(sign)).count();
        facts.extend([
            Span::styled(format!("  +{}", count('+')), GOOD),
            Span::styled(format!(" -{}", count('-')), BAD),
        ]);
    }
    let mut note = |text: String, style| facts.push(Span::styled(format!("  {text}"), style));
    match (tool.state, tool.metadata.exit_code, &tool.metadata.job) {
        (ToolState::Pending, ..) if tool.arguments.len() > 1_000 => {
            note(format!("{} KB…", tool.arguments.len() / 1_000), FAINT)
        }
        (_, Some(code @ 1..), _) => note(format!("exit {code}"), BAD),
        (_, _, Some(alias)) if *alias != tool.title => note(fit(alias, 12), FAINT),
        (ToolState::Completed, ..) if tool.name == "bash" && tool.output.contains('\n') => {
            note(amount(&tool.output), FAINT)
        }
        _ => {}
    }
    if tool.metadata.confined {
        note("sandboxed".to_owned(), NOTABLE);
    }
    let head = [mark, Span::styled(fit(&tool.name, width / 2), STRONG), " ".into()];
    let room = width.saturating_sub(head.iter().chain(&facts).map(Span::width).sum());
    head.into_iter().chain([fit(&tool.title, room).into()]).chain(facts).collect()
}

/// A diff's lines, each with whether it is the name that stands for a file's two headers.
fn diff_lines(diff: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut lines = diff.lines().peekable();
    std::iter::from_fn(move || {
        let line = lines.next()?;
        let new = lines.next_if(|next| line.starts_with("--- ") && next.starts_with("+++ "));
        let name = new.map(|new| if new.ends_with("/dev/null") { &line[4..] } else { &new[4..] });
        Some(name.map_or((line, false), |it| {
            (it.strip_prefix("b/").or(it.strip_prefix("a/")).unwrap_or(it), true)
        }))
    })
}

/// The text must be clean.
pub fn diff(text: &str, width: usize, margin: &mut Margin) -> Lines {
    let style = |line: &str, is_name| match line.chars().next() {
        _ if is_name => STRONG,
        Some('+') => GOOD,
        Some('-') => BAD,
        Some(' ') => PLAIN,
        _ => FAINT,
    };
    diff_lines(text)
        .flat_map(|(line, is_name)| wrap(&[Span::styled(line, style(line, is_name))], width, margin))
        .collect()
}

pub fn todo(todo: &Todo, indent: &str, width: usize) -> Lines {
    let (mark, style) = match todo.status {
        TodoStatus::Pending => ("[ ]", PLAIN),
        TodoStatus::InProgress => ("[•]", ACCENT),
        TodoStatus::Completed => ("[✓]", FAINT),
        TodoStatus::Cancelled => ("[-]", FAINT.crossed_out()),
    };
    block(
        &todo.content,
        style,
        width,
        Margin::hanging(format!("{indent}{mark} "), style.not_crossed_out()),
        3,
    )
}
