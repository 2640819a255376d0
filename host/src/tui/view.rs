//! One session as the screen knows it: a snapshot, kept current by events.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Instant;

use omg_host::history::{Body, Message, MessageInfo, Part, Role, ToolPart};
use omg_host::protocol::{Change, Ending, Event, Snapshot, Status};

use super::render::rows::{Content, Row};
use super::scroll::Scroll;

#[derive(Default)]
pub struct View {
    /// Its messages have become `rows`.
    pub state: Snapshot,
    pub rows: Vec<Row>,
    pub scroll: Scroll,
    pub changed_files: BTreeSet<PathBuf>,
    pub busy_since: Option<Instant>,
    /// The latest call in this turn whose denial the user can lift.
    pub denied: Option<ToolPart>,
    replies: HashSet<String>,
}

impl View {
    pub fn new(mut state: Snapshot) -> Self {
        let messages = std::mem::take(&mut state.messages);
        let mut view =
            Self { busy_since: (state.status != Status::Idle).then(Instant::now), state, ..Self::default() };
        for Message { info, parts } in messages {
            view.note_message(&info);
            for part in parts {
                let row = view.row(info.id.clone(), part);
                view.rows.push(row);
            }
            view.add_error(&info);
        }
        view
    }

    pub fn id(&self) -> &str {
        &self.state.session.id
    }

    pub fn is_busy(&self) -> bool {
        self.state.status != Status::Idle
    }

    /// Whether anything was said in it, besides the interface's own notes.
    pub fn has_content(&self) -> bool {
        self.rows.iter().any(|row| row.body().is_some())
    }

    pub fn note(&mut self, content: Content) {
        self.rows.push(Row::new(String::new(), String::new(), content));
    }

    /// What the agent said last.
    pub fn last_reply(&self) -> Option<&str> {
        self.rows.iter().rev().find_map(|row| match &row.content {
            Content::Output(Body::Text(it)) if !it.text.trim().is_empty() => Some(it.text.trim()),
            _ => None,
        })
    }

    /// Asks and denials count from any session of the tree, and all else only from this one.
    pub fn apply(&mut self, event: &Event) {
        let state = &mut self.state;
        match &event.what {
            _ if event.seq <= state.seq => {}
            Change::PermissionAsked { request } if state.permissions.iter().all(|it| it.id != request.id) => {
                state.permissions.push(request.clone())
            }
            Change::PermissionReplied { id, .. } => state.permissions.retain(|it| it.id != *id),
            Change::QuestionAsked { request } if state.questions.iter().all(|it| it.id != request.id) => {
                state.questions.push(request.clone())
            }
            Change::QuestionReplied { id, .. } => state.questions.retain(|it| it.id != *id),
            Change::Notice { message } => self.note(Content::Note(message.clone())),
            Change::HookRan { event, command, problem: Some(problem), .. } => {
                self.note(Content::Problem(format!("The {event} hook `{command}` {problem}")));
            }
            own if event.session_id == state.session.id => self.apply_own(own.clone()),
            Change::PartUpdated { part, .. } => self.note_denial(&part.body),
            _ => {}
        }
    }

    fn apply_own(&mut self, change: Change) {
        let state = &mut self.state;
        match change {
            Change::SessionUpdated { session } => state.session = session,
            Change::Status { status } => {
                self.busy_since =
                    (status != Status::Idle).then(|| self.busy_since.unwrap_or_else(Instant::now));
                state.status = status;
            }
            Change::Context { context } => state.context = context,
            Change::Gates { gates } => state.gates = gates,
            Change::Queue { queue } => state.queue = queue,
            Change::Todos { todos } => state.todos = todos,
            Change::Job { job } => match state.jobs.iter_mut().find(|it| it.alias == job.alias) {
                Some(known) => *known = job,
                None => state.jobs.push(job),
            },
            Change::MessageUpdated { message } => {
                self.note_message(&message);
                self.add_error(&message);
            }
            Change::MessageRemoved { message_id } => self.rows.retain(|row| row.message != message_id),
            Change::PartUpdated { message_id, part } => {
                let row = self.row(message_id, part);
                match self.find(&row.id) {
                    Some(known) => known.replace(row.content),
                    None => self.rows.push(row),
                }
            }
            Change::PartRemoved { part_id, .. } => self.rows.retain(|row| row.id != part_id),
            Change::PartDelta { part_id, text, .. } => {
                self.find(&part_id).into_iter().for_each(|row| row.append(&text))
            }
            Change::TurnFinished { turn } => {
                let is_shown = matches!(
                    self.rows.last().map(|it| &it.content),
                    Some(Content::Problem(_) | Content::Note(_))
                );
                match (turn.reason, turn.detail) {
                    (Ending::Done, _) if turn.is_unverified => {
                        self.note(Content::Problem("The work is not verified.".to_owned()))
                    }
                    (Ending::Cancelled, _) if !is_shown => self.note(Content::Note("Cancelled.".to_owned())),
                    (Ending::Cancelled, _) | (_, None) => {}
                    (_, Some(detail)) if self.rows.iter().rev().take(2).any(|row| row.says(&detail)) => {}
                    (_, Some(detail)) => self.note(Content::Problem(detail)),
                }
            }
            _ => {}
        }
    }

    fn find(&mut self, id: &str) -> Option<&mut Row> {
        self.rows.iter_mut().rfind(|row| row.id == id)
    }

    fn note_message(&mut self, message: &MessageInfo) {
        match message.role {
            Role::Assistant(_) => _ = self.replies.insert(message.id.clone()),
            Role::User { origin: omg_host::history::Origin::Human } => self.denied = None,
            Role::User { .. } => {}
        }
    }

    fn add_error(&mut self, message: &MessageInfo) {
        if let Role::Assistant(reply) = &message.role
            && let Some(error) = reply.error.clone()
        {
            let content = if error == "Cancelled." { Content::Note(error) } else { Content::Problem(error) };
            self.rows.push(Row::new(message.id.clone(), message.id.clone(), content));
        }
    }

    fn note_denial(&mut self, body: &Body) {
        let Body::Tool(tool) = body else { return };
        if tool.metadata.denial.as_ref().is_some_and(|it| it.pass.is_some()) {
            self.denied = Some((**tool).clone());
        }
        // The agent has since changed that file in the proper way.
        self.denied.take_if(|denied| tool.metadata.diff.is_some() && tool.title == denied.title);
    }

    fn row(&mut self, message: String, Part { id, body, .. }: Part) -> Row {
        self.note_denial(&body);
        if let Body::Patch(patch) = &body {
            self.changed_files.extend(patch.files.iter().map(|it| it.path.clone()));
        }
        let content =
            if self.replies.contains(&message) { Content::Output(body) } else { Content::Input(body) };
        Row::new(id, message, content)
    }
}

impl Row {
    fn says(&self, text: &str) -> bool {
        match &self.content {
            Content::Problem(own) => own == text,
            _ => matches!(self.body(), Some(Body::Tool(tool)) if tool.output == text),
        }
    }
}
