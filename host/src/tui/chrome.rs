//! Everything around the transcript and the editor: the greeting, the activity, the status line and the sidebar.

use omg_core::text::count;
use omg_host::Engine;
use omg_host::history::{Job, JobState, Origin, name_of, now};
use omg_host::protocol::{ServerState, Status};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::keys::{Action, Keys};
use super::panels::pickers::place;
use super::render::style::{ACCENT, BAD, FAINT, GOOD, NOTABLE, PLAIN, STRONG};
use super::render::text::{Margin, block, fit};
use super::render::{Lines, tool};
use super::view::View;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const MOST_LISTED: usize = 3;

pub struct Chrome<'a> {
    pub engine: &'a Engine,
    pub keys: &'a Keys,
    pub view: &'a View,
}

impl Chrome<'_> {
    pub fn greeting(&self, width: usize) -> Lines {
        let project = self.engine.project();
        let key = |action| self.keys.label(action);
        let mut tips = vec![
            ("/plan TASK".to_owned(), "plan first; nothing else can be written"),
            ("/ulw TASK".to_owned(), "work until a check passes"),
            ("@  /  !".to_owned(), "files, commands, your own shell"),
            (key(Action::Details), "show outputs and diffs"),
            ("/help".to_owned(), "all the keys"),
        ];
        tips.extend(
            (!project.is_trusted)
                .then(|| ("/trust".to_owned(), "let this project's tests run without asking")),
        );
        let title = vec![
            Span::styled("  harness ", ACCENT.bold()),
            Span::styled(fit(&place(project), width.saturating_sub(10)), FAINT),
        ];
        let tips = tips.into_iter().map(|(key, about)| {
            Line::from(vec![Span::raw(format!("  {key:<13}")), Span::styled(about, FAINT)])
        });
        [Line::default(), title.into(), Line::default()].into_iter().chain(tips).collect()
    }

    /// What is going on now, and what is waiting.
    pub fn activity(&self, width: usize, lists_jobs: bool, is_asking: bool) -> Lines {
        let (state, key) = (&self.view.state, |action| self.keys.label(action));
        let mut lines = Lines::new();
        if let Some(call) = self.view.denied.as_ref().filter(|_| !is_asking) {
            let offer = format!("⊘ {} lets this through: {} {}", key(Action::Pass), call.name, call.title);
            lines.push(Line::styled(fit(&offer, width), NOTABLE));
        }
        let live: Vec<_> = state.jobs.iter().filter(|it| it.state.is_live() && lists_jobs).collect();
        lines.extend(live.iter().take(MOST_LISTED).map(|it| job(it, width)));
        if live.iter().any(|it| it.child.is_some()) || live.len() > MOST_LISTED {
            let (children, jobs) = (key(Action::Children), count(live.len(), "job"));
            let hint = format!("  {children} views subagents · /jobs lists {jobs}");
            lines.push(Line::styled(fit(&hint, width), FAINT));
        }
        let queued: Vec<_> = state.queue.iter().filter(|it| it.origin == Origin::Human).collect();
        for prompt in &queued[queued.len().saturating_sub(MOST_LISTED)..] {
            let when = format!(
                "  {} · {} edits",
                if prompt.after_turn { "after this turn" } else { "next step" },
                key(Action::Withdraw)
            );
            lines.push(
                vec![
                    Span::styled("» ", ACCENT),
                    fit(&prompt.text, width.saturating_sub(when.len() + 2)).into(),
                    Span::styled(when, FAINT),
                ]
                .into(),
            );
        }
        if let Some(elapsed) = self.view.busy_since.filter(|_| !is_asking).map(|it| it.elapsed()) {
            let (doing, style) = match &state.status {
                Status::Retry { attempt, message, next_at } => (
                    format!(
                        "Retry {attempt} in {} s: {message}",
                        next_at.saturating_sub(now()).div_ceil(1_000)
                    ),
                    BAD,
                ),
                Status::Compacting => (format!("Summarising {} s", elapsed.as_secs()), PLAIN),
                _ => (format!("Working {} s", elapsed.as_secs()), PLAIN),
            };
            let (spinner, hint) = (
                SPINNER[elapsed.as_millis() as usize / 100 % SPINNER.len()],
                format!(" · {} cancels", key(Action::Cancel)),
            );
            let doing = Span::styled(fit(&doing, width.saturating_sub(hint.len() + 2)), style);
            lines.push(
                vec![Span::styled(spinner, ACCENT), " ".into(), doing, Span::styled(hint, FAINT)].into(),
            );
        }
        lines
    }

    /// Where the line is too short, the least important facts go first.
    pub fn status(&self, width: usize) -> Line<'static> {
        let (session, gates) = (&self.view.state.session, &self.view.state.gates);
        if session.id.is_empty() {
            return Line::styled("No model yet: /login or /models", FAINT);
        }
        let agent = self.engine.definitions().agents.get(&session.agent);
        let color = agent.and_then(|it| it.settings.color.as_deref()?.parse::<Color>().ok());
        let model = session.model.split_once('/').map_or(session.model.as_str(), |it| it.1);
        let running = self.view.state.jobs.iter().filter(|it| it.state.is_live()).count();
        let checks = match (gates.checks_are_fresh, &gates.last_check) {
            (true, _) => Some(("✓ checks fresh", GOOD)),
            (false, Some(_)) => Some(("✗ checks not fresh", BAD)),
            (false, None) => (!self.view.changed_files.is_empty()).then_some(("not checked", FAINT)),
        };
        let context = self.view.state.context;
        let used = context.usable.map_or(format!("{}k tokens", context.tokens.div_ceil(1_000)), |usable| {
            format!("{}% context", context.tokens * 100 / usable.max(1))
        });
        let plan = if gates.has_sandbox { "PLAN" } else { "PLAN, no sandbox" };
        let fact =
            |importance: u8, text: &str, style: Style| (importance, Span::styled(fit(text, 32), style));
        let mut left =
            vec![fact(4, &session.agent, color.map_or(ACCENT, |it| PLAIN.fg(it))), fact(3, model, FAINT)];
        left.extend(session.effort.iter().map(|it| fact(2, it, FAINT)));
        left.extend(gates.planning.then(|| fact(9, plan, NOTABLE.bold())));
        left.extend(gates.phase.iter().map(|it| fact(8, it, NOTABLE.bold())));
        left.extend(checks.map(|(text, style)| fact(7, text, style)));
        left.extend((running > 0).then(|| fact(1, &count(running, "job"), ACCENT)));
        let has_spent = session.spent.usage.total() > 0;
        let mut right = if has_spent {
            vec![fact(6, &used, FAINT), fact(5, &session.spent.cost(), FAINT)]
        } else {
            Vec::new()
        };
        let needed = |facts: &[(u8, Span)]| facts.iter().map(|it| it.1.width() + 3).sum::<usize>();
        for least in 1..9 {
            if needed(&left) + needed(&right) > width + 4 {
                [&mut left, &mut right].into_iter().for_each(|facts| facts.retain(|it| it.0 > least));
            }
        }
        let [left, right] = [left, right].map(|facts| {
            facts.into_iter().map(|it| vec![it.1]).collect::<Vec<_>>().join(&Span::styled(" · ", FAINT))
        });
        let gap = width.saturating_sub(left.iter().chain(&right).map(Span::width).sum());
        [left, vec![" ".repeat(gap).into()], right].concat().into()
    }

    pub fn sidebar(&self, width: usize) -> Lines {
        let (state, project) = (&self.view.state, self.engine.project());
        let title = if state.session.title.is_empty() { "New session" } else { &state.session.title };
        let mut lines = block(title, STRONG, width, Margin::default(), 2);
        lines.push(Line::styled(fit(&place(project), width), FAINT));
        let mut section = |title: &'static str, content: Lines| {
            lines.extend(
                (!content.is_empty())
                    .then(|| [vec![Line::default(), Line::styled(title, STRONG)], content].concat())
                    .into_iter()
                    .flatten(),
            );
        };
        section("Todos", state.todos.iter().flat_map(|it| tool::todo(it, "", width)).collect());
        section("Jobs", state.jobs.iter().rev().take(8).map(|it| job(it, width)).collect());
        section(
            "Changed files",
            self.view.changed_files.iter().take(15).map(|it| fit(&project.show(it), width).into()).collect(),
        );
        let check = state.gates.last_check.iter();
        section(
            "Last check",
            check
                .map(|it| {
                    Line::styled(fit(it, width), if state.gates.checks_are_fresh { GOOD } else { FAINT })
                })
                .collect(),
        );
        let servers = self.engine.servers().into_iter().map(|server| {
            let style = if server.state == ServerState::Failed { BAD } else { FAINT };
            Line::styled(
                fit(&format!("{} {} {}", name_of(server.kind), server.name, name_of(server.state)), width),
                style,
            )
        });
        section("Servers", servers.collect());
        let usage = state.session.spent.usage;
        let totals = [("in", usage.prompt()), ("cached", usage.cache_read), ("out", usage.output)]
            .into_iter()
            .filter(|it| it.1 > 0);
        section(
            "Tokens",
            totals.map(|(kind, tokens)| Line::styled(format!("{tokens} {kind}"), FAINT)).collect(),
        );
        lines
    }
}

fn job(job: &Job, width: usize) -> Line<'static> {
    let (mark, style) = match job.state {
        JobState::Running => ("○", ACCENT),
        JobState::Queued => ("○", FAINT),
        JobState::Waiting => ("?", NOTABLE),
        JobState::Completed => ("✓", GOOD),
        JobState::Error | JobState::Cancelled | JobState::Interrupted => ("✗", BAD),
    };
    let doing = job
        .current_tool
        .clone()
        .filter(|_| job.state == JobState::Running)
        .unwrap_or_else(|| name_of(job.state));
    let label = fit(&format!("{} {}", job.alias, job.objective), width.saturating_sub(2));
    let room = width.saturating_sub(Span::raw(&label).width() + 4);
    vec![
        Span::styled(mark, style),
        " ".into(),
        label.into(),
        Span::styled(if room > 6 { format!("  {}", fit(&doing, room)) } else { String::new() }, FAINT),
    ]
    .into()
}
