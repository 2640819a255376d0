//! What the agent, or harness on its behalf, asks the user.

use omg_host::project::Project;
use omg_host::protocol::{Asker, Command, PermissionReply, PermissionRequest, QuestionRequest, UndoPlan};
use ratatui::text::Line;

use super::Panel;
use crate::tui::Intent;
use crate::tui::editor::Editor;
use crate::tui::menu::Item;
use crate::tui::render::style::{FAINT, NOTABLE, PLAIN, STRONG};
use crate::tui::render::text::{Margin, block, reveal};
use crate::tui::render::tool;

const LONG_COMMAND: usize = 6;

fn who(asker: &Asker) -> String {
    asker.alias.as_ref().map_or_else(|| asker.agent.clone(), |alias| format!("{alias} ({})", asker.agent))
}

fn reply(id: &str, reply: PermissionReply) -> Intent {
    Intent::Send(Command::ReplyPermission { id: id.to_owned(), reply })
}

pub fn permission(request: &PermissionRequest) -> Panel {
    let wish = match request.permission.as_str() {
        "bash" => "wants to run a command".to_owned(),
        "edit" => "wants to edit".to_owned(),
        "read" => "wants to read".to_owned(),
        "webfetch" => "wants to fetch a page".to_owned(),
        "external_directory" => "wants to reach outside the project".to_owned(),
        "doom_loop" => "has made the same calls three times over. Go on?".to_owned(),
        other => format!("wants to use {other}"),
    };
    let id = &request.id;
    let granted: Vec<_> =
        request.always.iter().map(|it| format!("{} {}", it.permission, it.pattern)).collect();
    let mut items = vec![Item::new("Allow once", "", reply(id, PermissionReply::Once)).on('y')];
    if !granted.is_empty() {
        items.push(
            Item::new("Always in this session", "", reply(id, PermissionReply::Always { save: false }))
                .on('a'),
        );
        items.push(
            Item::new("Always in this project", "", reply(id, PermissionReply::Always { save: true }))
                .on('p'),
        );
    }
    let rejection = reply(id, PermissionReply::Reject { feedback: None });
    items.push(Item::new("Reject, and say what to do instead", "", Intent::Feedback(id.clone())).on('f'));
    items.push(Item::new("Reject, and end the turn", "", rejection.clone()).on('n'));
    let (shown, title) = (request.clone(), format!("{} {wish}", who(&request.asker)));
    let body = move |width| {
        let text = |text: &str, style, mark| {
            block(&reveal(text), style, width, Margin::hanging(mark, FAINT), usize::MAX)
        };
        let mut lines = shown.command.as_ref().map(|it| text(it, STRONG, "$ ")).unwrap_or_default();
        let command_rows = lines.len();
        let is_plain = |pattern: &&String| {
            Some(*pattern) == shown.command.as_ref() || (shown.diff.is_some() && !pattern.contains(": "))
        };
        let mark = if command_rows == 0 { "" } else { "  for: " };
        lines.extend(shown.patterns.iter().filter(|it| !is_plain(it)).flat_map(|it| text(it, PLAIN, mark)));
        lines.extend(shown.diff.iter().flat_map(|it| tool::diff(&reveal(it), width, &mut Margin::default())));
        if !granted.is_empty() {
            lines.push(Line::default());
            lines.extend(block(
                &reveal(&granted.join(", ")),
                FAINT,
                width,
                Margin::hanging("Always allows: ", FAINT),
                4,
            ));
        }
        // A long script would push the reason for the ask out of sight.
        if command_rows > LONG_COMMAND {
            lines.push(Line::default());
            lines.rotate_left(command_rows);
        }
        lines
    };
    let panel = Panel::new(title).showing(body).offering(items);
    Panel {
        style: NOTABLE,
        hint: "a letter, or ↑↓ and enter · esc rejects",
        on_escape: rejection,
        ask: Some(id.clone()),
        ..panel
    }
}

/// Leaving it brings the request back, since that is still open.
pub fn feedback(id: String) -> Panel {
    let ask = Some(id.clone());
    let answer =
        move |text: Vec<String>| reply(&id, PermissionReply::Reject { feedback: Some(text.concat()) });
    Panel { style: NOTABLE, ask, ..Panel::new("What should it do instead?").asking(Editor::new(""), answer) }
}

/// The first of the request's questions that `earlier` does not answer.
pub fn question(request: &QuestionRequest, earlier: Vec<Vec<String>>) -> Option<Panel> {
    let (question, id) = (request.questions.get(earlier.len())?, request.id.clone());
    let count = if request.questions.len() > 1 {
        format!(" ({} of {})", earlier.len() + 1, request.questions.len())
    } else {
        String::new()
    };
    let title = format!("{} asks{count}: {}", who(&request.asker), question.header);
    let answer = move |given| Intent::Answer(id.clone(), [earlier.clone(), vec![given]].concat());
    let items = question.options.iter().map(|it| Item {
        is_ticked: question.multiple.then_some(false),
        ..Item::new(&it.label, &it.description, answer(vec![it.label.clone()]))
    });
    let panel =
        Panel::new(title.trim_end_matches([':', ' '])).saying(&question.question).offering(items.collect());
    Some(Panel {
        style: NOTABLE,
        hint: if question.multiple {
            "space ticks · enter sends · esc ends the turn"
        } else {
            "↑↓ and enter · esc ends the turn"
        },
        on_escape: Intent::Send(Command::ReplyQuestion { id: request.id.clone(), answers: None }),
        ask: Some(request.id.clone()),
        ..panel.asking(Editor::new("Or type an answer"), answer)
    })
}

pub fn trust(project: &Project) -> Panel {
    let files: String = project.locked.iter().map(|file| format!("\n  {file}")).collect();
    let files = if files.is_empty() {
        files
    } else {
        format!("\n\nThese files can then run commands and change settings, until they change:{files}")
    };
    let text =
        format!("In a trusted project, tests, linters and language servers run without asking.{files}");
    let items = vec![
        Item::new("Not now", "only its stricter rules apply", Intent::Nothing).on('n'),
        Item::new("Trust it", "", Intent::Trust).on('y'),
    ];
    Panel {
        style: NOTABLE,
        ..Panel::new(format!("Trust {}?", super::pickers::place(project))).saying(text).offering(items)
    }
}

pub fn undo(plan: &UndoPlan, project: &Project) -> Panel {
    let paths = |paths: &[std::path::PathBuf]| paths.iter().map(|it| project.show(it)).collect::<Vec<_>>();
    let sections = [
        ("These files go back:", paths(&plan.restores)),
        ("These stay, since they changed again or were not copied:", paths(&plan.leaves)),
        ("What these commands changed is not known, and stays:", plan.uncovered.clone()),
    ];
    let sections: Vec<_> = sections
        .iter()
        .filter(|it| !it.1.is_empty())
        .map(|(label, items)| format!("{label}\n  {}", items.join("\n  ")))
        .collect();
    let text = if sections.is_empty() { "It changed no files.".to_owned() } else { sections.join("\n") };
    let items = vec![
        Item::new("Undo", "", Intent::Send(Command::Undo)).on('y'),
        Item::new("Keep it", "", Intent::Nothing).on('n'),
    ];
    Panel::new(format!("Undo: {}", plan.prompt)).saying(text).offering(items)
}
