//! A model on loopback that follows scripts, so that a real host can be driven without an account.

mod wires;

use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// One turn of the model.
#[derive(Clone)]
pub enum Step {
    Say(String),
    /// A string as `input` makes a free-form call, which only the Responses wire has.
    Call {
        name: &'static str,
        namespace: Option<&'static str>,
        input: Value,
    },
    /// Something happens in the world while the model thinks about this step.
    After(Arc<dyn Fn() + Send + Sync>, Box<Step>),
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::Say(text.to_owned())
    }

    pub fn call(name: &'static str, input: Value) -> Self {
        Self::Call { name, namespace: None, input }
    }

    pub fn after(self, event: impl Fn() + Send + Sync + 'static) -> Self {
        Self::After(Arc::new(event), Box::new(self))
    }
}

/// The steps that follow a user message with this cue in it. A subagent's task cues a script of its own.
pub type Script = (&'static str, Vec<Step>);

/// A request that a script answered.
#[derive(Clone)]
pub struct Request {
    pub cue: &'static str,
    pub step: usize,
    pub body: String,
}

/// Serves until it is dropped.
pub struct Model {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    pub fn serve(scripts: Vec<Script>) -> Self {
        let model = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), requests: Arc::default() };
        let (server, requests) = (model.server.clone(), model.requests.clone());
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let place = place(&scripts, &body);
                let step = place.and_then(|((_, steps), step)| steps.get(step));
                requests.lock().unwrap().extend(place.map(|((cue, _), step)| Request {
                    cue,
                    step,
                    body: body.to_string(),
                }));
                let (status, (kind, text)) =
                    match wires::answer(request.url(), &body, step.unwrap_or(&Step::say("Nothing more."))) {
                        Some(answer) => (200, answer),
                        None => (404, wires::whole(&json!({"error": {"message": "no such endpoint"}}))),
                    };
                let kind = Header::from_bytes("Content-Type", kind).unwrap();
                // A host may hang up on a request that it no longer needs.
                _ = request.respond(Response::from_string(text).with_status_code(status).with_header(kind));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// The script that was cued last, and how many turns the model has had since. It is worked out from the
/// request alone, so that retries and side requests cannot put a script out of step.
fn place<'s>(scripts: &'s [Script], body: &Value) -> Option<(&'s Script, usize)> {
    body["tools"].as_array().filter(|tools| !tools.is_empty())?;
    let history = ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array())?;
    let cued = scripts.iter().filter_map(|script| {
        Some((history.iter().position(|item| item["role"] == "user" && types(item, script.0))?, script))
    });
    let (start, script) = cued.max_by_key(|(start, _)| *start)?;
    let turns = history[start..].windows(2).filter(|pair| !is_models(&pair[0]) && is_models(&pair[1]));
    Some((script, turns.count()))
}

fn types(message: &Value, cue: &str) -> bool {
    let parts = ["content", "parts"].iter().filter_map(|key| message[key].as_array()).flatten();
    parts
        .map(|part| &part["text"])
        .chain([&message["content"]])
        .filter_map(Value::as_str)
        .any(|text| text.contains(cue))
}

fn is_models(item: &Value) -> bool {
    matches!(item["role"].as_str(), Some("assistant" | "model"))
        || item["type"].as_str().is_some_and(|it| it.ends_with("_call"))
}
