//! The least that an engine does: keep a history, ask, and add the reply to it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use omg_host::provider::{
    Finish, Initiator, Item, LlmError, LlmEvent, Media, Model, Providers, Request, ToolSpec, Usage,
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const WIRES: [&str; 3] = ["anthropic", "responses", "chat"];

/// `settings` are the tables under `[provider]`.
pub fn providers(settings: &str) -> (Providers, TempDir) {
    let data = tempfile::tempdir().unwrap();
    (Providers::new(toml::from_str(settings).unwrap(), data.path()), data)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    User(&'static str),
    Image,
    Text(String),
    Reasoning(String, Option<Value>),
    Call { id: String, name: String, arguments: String },
    Result(String),
}

pub struct Client {
    pub model: Arc<Model>,
    pub system: &'static str,
    pub history: Vec<Entry>,
    pub usage: Usage,
    pub idle: Duration,
}

impl Client {
    pub async fn of(providers: &Providers, model: &str, prompt: &'static str) -> Self {
        Self {
            model: providers.resolve(model).await.unwrap(),
            system: "Be brief.",
            history: vec![Entry::User(prompt)],
            usage: Usage::default(),
            idle: Duration::from_secs(60),
        }
    }

    pub async fn on(wire: &str, url: &str, prompt: &'static str) -> Self {
        let settings = format!("test = {{ wire = '{wire}', base_url = '{url}/v1/', api_key = 'scripted' }}");
        Self::of(&providers(&settings).0, "test/gpt-5", prompt).await
    }

    /// Adds the reply to the history, with a result for each call.
    pub async fn ask(&mut self) -> Result<Finish, LlmError> {
        let parameters =
            json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
        let tools =
            [ToolSpec { name: "weather".into(), description: "The weather in a city.".into(), parameters }];
        let is_prompt = matches!(self.history.last(), Some(Entry::User(_)));
        let encoded = self.model.encode(&Request {
            session: "session",
            system: self.system,
            tools: &tools,
            items: self.history.iter().filter_map(item).collect(),
            initiator: if is_prompt { Initiator::User } else { Initiator::Agent },
            ..Request::default()
        });
        let mut stream = self.model.stream(&encoded, self.idle).await?;
        let (mut texts, mut ids, mut said) =
            (BTreeMap::<usize, String>::new(), BTreeMap::new(), BTreeMap::new());
        let finish = loop {
            let mut text = |index| texts.remove(&index).unwrap_or_default();
            match stream.next().await.unwrap()? {
                LlmEvent::TextStart { .. } | LlmEvent::ReasoningStart { .. } => {}
                LlmEvent::ToolCallStart { index, id, .. } => drop(ids.insert(index, id)),
                LlmEvent::TextEnd { index, .. } => drop(said.insert(index, Entry::Text(text(index)))),
                LlmEvent::ReasoningEnd { index, opaque } => {
                    drop(said.insert(index, Entry::Reasoning(text(index), opaque)))
                }
                LlmEvent::ToolCallEnd { index, name, arguments } => {
                    said.insert(index, Entry::Call { id: ids[&index].clone(), name, arguments });
                }
                LlmEvent::Delta { index, text } => *texts.entry(index).or_default() += &text,
                LlmEvent::Usage { usage, .. } => self.usage = usage,
                LlmEvent::Finish(finish) => break finish,
            }
        };
        assert_eq!(stream.next().await, None);
        self.history.extend(said.into_values().chain(ids.into_values().map(Entry::Result)));
        Ok(finish)
    }

    /// What the model has said so far.
    pub fn said(&self) -> Vec<String> {
        let line = |entry: &Entry| match entry {
            Entry::Text(text) => Some(text.clone()),
            Entry::Reasoning(text, _) if !text.is_empty() => Some(format!("({text})")),
            Entry::Call { name, arguments, .. } => Some(format!("{name} {arguments}")),
            _ => None,
        };
        self.history.iter().filter_map(line).collect()
    }
}

fn item(entry: &Entry) -> Option<Item<'_>> {
    Some(match entry {
        Entry::User(text) => Item::User(text),
        Entry::Image => Item::UserMedia(Media { mime: "image/png", name: "sky.png", base64: "aW1n" }),
        Entry::Text(text) => Item::Text { text, opaque: None },
        Entry::Reasoning(text, opaque) => Item::Reasoning { text, opaque: opaque.as_ref()? },
        Entry::Call { id, name, arguments } => Item::Call { id, name, arguments },
        Entry::Result(call_id) => Item::Result { call_id, text: "Sunny", is_error: false, media: Vec::new() },
    })
}
