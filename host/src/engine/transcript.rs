//! A session's stored content, in memory. Each change is announced, and staged for the next commit.

use std::sync::Arc;

use super::Prefix;
use super::bus::Bus;
use crate::history::{
    Body, Job, Message, MessageInfo, Origin, Part, Queued, Reply, Role, SessionInfo, Todo, ToolPart,
    ToolState, new_id, now,
};
use crate::protocol::Change;
use crate::store::{Stored, Write};

pub struct Transcript {
    pub info: SessionInfo,
    pub prefix: Option<Arc<Prefix>>,
    pub messages: Vec<Message>,
    pub todos: Vec<Todo>,
    pub queue: Vec<Queued>,
    /// In launch order.
    pub jobs: Vec<Job>,
    last_seq: u64,
    staged: Vec<Write>,
    is_info_stale: bool,
    bus: Arc<Bus>,
}

/// The positions of a message and of one of its parts. They hold for the length of a turn.
#[derive(Clone, Copy)]
pub struct Place(pub usize, pub usize);

impl Transcript {
    pub fn new(stored: Stored, bus: Arc<Bus>) -> Self {
        let Stored { info, prefix, messages, todos, queue, jobs } = stored;
        let seqs = messages.iter().map(|it| it.parts.last().map_or(it.info.seq, |part| part.seq));
        let last_seq = seqs.max().unwrap_or(0);
        let prefix = prefix.map(Arc::new);
        Self {
            info,
            prefix,
            messages,
            todos,
            queue,
            jobs,
            last_seq,
            staged: Vec::new(),
            is_info_stale: false,
            bus,
        }
    }

    pub fn emit(&self, change: Change) {
        self.bus.emit(&self.info.id, change);
    }

    /// A later write to a row takes the place of an earlier one.
    pub fn stage(&mut self, write: Write) {
        let is_same_row = |staged: &&mut Write| match (&**staged, &write) {
            (Write::Message(a), Write::Message(b)) => a.seq == b.seq,
            (Write::Part(_, a), Write::Part(_, b)) => a.seq == b.seq,
            (Write::Job(a), Write::Job(b)) => a.alias == b.alias,
            (Write::Queue(_), Write::Queue(_)) => true,
            _ => false,
        };
        match self.staged.iter_mut().rev().take(64).find(is_same_row) {
            Some(staged) => *staged = write,
            None => self.staged.push(write),
        }
    }

    /// The session's own row comes first, since the others refer to it.
    pub fn take_staged(&mut self) -> Vec<Write> {
        let is_due =
            std::mem::take(&mut self.is_info_stale) || (!self.staged.is_empty() && self.info.updated == 0);
        if is_due {
            self.info.updated = now();
        }
        is_due.then(|| Write::Session(self.info.clone())).into_iter().chain(self.staged.drain(..)).collect()
    }

    /// For a copy, and after a commit has failed.
    pub fn stage_everything(&mut self) {
        self.is_info_stale = true;
        self.staged = vec![
            Write::RemoveMessagesFrom(0),
            Write::Todos(self.todos.clone()),
            Write::Queue(self.queue.clone()),
        ];
        self.staged.extend(self.prefix.clone().map(Write::Prefix));
        self.staged.extend(self.jobs.iter().cloned().map(Write::Job));
        for Message { info, parts } in &self.messages {
            self.staged.push(Write::Message(info.clone()));
            self.staged.extend(parts.iter().map(|part| Write::Part(info.seq, part.clone())));
        }
    }

    /// A session that nobody has said anything in is not stored.
    pub fn update_info(&mut self, change: impl FnOnce(&mut SessionInfo)) {
        change(&mut self.info);
        self.is_info_stale = self.info.updated > 0;
        self.emit(Change::SessionUpdated { session: self.info.clone() });
    }

    /// Earlier requests are no longer a prefix of later ones.
    pub fn start_epoch(&mut self) {
        self.update_info(|info| info.epoch += 1);
    }

    /// Without those that are undone.
    pub fn visible(&self) -> &[Message] {
        &self.messages[..self.info.count_visible(&self.messages)]
    }

    pub fn next_seq(&mut self) -> u64 {
        self.last_seq += 1;
        self.last_seq
    }

    pub fn add_message(&mut self, role: Role, agent: &str, model: &str) -> usize {
        let (agent, model, epoch) = (agent.to_owned(), model.to_owned(), self.info.epoch);
        let info =
            MessageInfo { id: new_id("msg"), seq: self.next_seq(), time: now(), agent, model, epoch, role };
        self.messages.push(Message { info, parts: Vec::new() });
        self.touch_message(self.messages.len() - 1);
        self.messages.len() - 1
    }

    /// New words make earlier undos final.
    pub fn add_user(&mut self, origin: Origin, bodies: impl IntoIterator<Item = Body>) {
        if let Some(from) = self.info.reverts.last().map(|it| it.from) {
            self.remove_messages_from(from);
            self.update_info(|info| info.reverts.clear());
        }
        let (agent, model) = (self.info.agent.clone(), self.info.model.clone());
        let message = self.add_message(Role::User { origin }, &agent, &model);
        bodies.into_iter().for_each(|body| _ = self.add_part(message, body));
    }

    pub fn update_reply(&mut self, message: usize, change: impl FnOnce(&mut Reply)) {
        if let Role::Assistant(reply) = &mut self.messages[message].info.role {
            change(reply);
        }
        self.touch_message(message);
    }

    fn touch_message(&mut self, message: usize) {
        let info = self.messages[message].info.clone();
        self.stage(Write::Message(info.clone()));
        self.emit(Change::MessageUpdated { message: info });
    }

    pub fn remove_messages_from(&mut self, seq: u64) {
        let removed = self.messages.split_off(self.messages.partition_point(|it| it.info.seq < seq));
        removed.into_iter().for_each(|it| self.emit(Change::MessageRemoved { message_id: it.info.id }));
        self.stage(Write::RemoveMessagesFrom(seq));
    }

    pub fn add_part(&mut self, message: usize, body: Body) -> Place {
        let part = Part { id: new_id("prt"), seq: self.next_seq(), body };
        self.messages[message].parts.push(part);
        let place = Place(message, self.messages[message].parts.len() - 1);
        self.update_part(place, |_| {});
        place
    }

    pub fn update_part(&mut self, place: Place, change: impl FnOnce(&mut Body)) {
        let message = &mut self.messages[place.0];
        change(&mut message.parts[place.1].body);
        let change =
            Change::PartUpdated { message_id: message.info.id.clone(), part: message.parts[place.1].clone() };
        self.emit(change);
        self.stage_part(place);
    }

    pub fn update_tool(&mut self, place: Place, change: impl FnOnce(&mut ToolPart)) {
        self.update_part(place, |body| {
            if let Body::Tool(tool) = body {
                change(tool);
            }
        });
    }

    pub fn fail_unfinished_calls(&mut self, message: usize, why: &str) {
        for part in 0..self.messages[message].parts.len() {
            if matches!(&self.messages[message].parts[part].body, Body::Tool(tool) if !tool.state.is_final())
            {
                let place = Place(message, part);
                self.update_tool(place, |tool| {
                    (tool.state, tool.output) = (ToolState::Error, why.to_owned())
                });
            }
        }
    }

    pub fn stage_part(&mut self, Place(message, part): Place) {
        let message = &self.messages[message];
        self.stage(Write::Part(message.info.seq, message.parts[part].clone()));
    }

    /// Announced, but not staged.
    pub fn append(&mut self, place: Place, text: String) {
        self.messages[place.0].parts[place.1].body.streamed().into_iter().for_each(|it| *it += &text);
        self.show_delta(place, text);
    }

    /// Only announced.
    pub fn show_delta(&self, Place(message, part): Place, text: String) {
        let message = &self.messages[message];
        self.emit(Change::PartDelta {
            message_id: message.info.id.clone(),
            part_id: message.parts[part].id.clone(),
            text,
        });
    }

    pub fn remove_parts(&mut self, message: usize, mut is_doomed: impl FnMut(&Body) -> bool) {
        let Message { info, parts } = &mut self.messages[message];
        let (message_id, seq) = (info.id.clone(), info.seq);
        for part in parts.extract_if(.., |part| is_doomed(&part.body)).collect::<Vec<_>>() {
            self.stage(Write::RemovePart(seq, part.seq));
            self.emit(Change::PartRemoved { message_id: message_id.clone(), part_id: part.id });
        }
    }

    pub fn set_todos(&mut self, todos: Vec<Todo>) {
        self.todos.clone_from(&todos);
        self.stage(Write::Todos(todos.clone()));
        self.emit(Change::Todos { todos });
    }

    pub fn update_queue<T>(&mut self, change: impl FnOnce(&mut Vec<Queued>) -> T) -> T {
        let result = change(&mut self.queue);
        self.stage(Write::Queue(self.queue.clone()));
        self.emit(Change::Queue { queue: self.queue.clone() });
        result
    }

    pub fn job(&self, alias: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.alias == alias)
    }

    pub fn update_job(&mut self, alias: &str, change: impl FnOnce(&mut Job)) {
        let Some(job) = self.jobs.iter_mut().find(|job| job.alias == alias) else { return };
        change(job);
        let job = job.clone();
        self.stage(Write::Job(job.clone()));
        self.emit(Change::Job { job });
    }
}
