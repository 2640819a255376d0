//! A model on loopback that follows scripts, so that a host can be driven without an account.

mod peer;
mod rules;
mod server;
mod step;
mod wires;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

pub use self::peer::peer;
use self::server::{Ending, Incoming, Outgoing, Server};
use self::step::Turn;
pub use self::step::{Fault, Step};
use self::wires::Wire;

/// The steps that follow a user message with this cue in it. A subagent's task cues a script of its own.
pub type Script = (&'static str, Vec<Step>);

#[derive(Clone, Debug)]
pub struct Request {
    /// Empty if nothing cued an answer.
    pub cue: &'static str,
    pub step: usize,
    pub url: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// Connections are numbered from 0.
    pub connection: usize,
    pub size: usize,
    /// When it had been read whole, and when the model began to send its answer.
    pub arrived: Instant,
    pub answered: Instant,
}

impl Request {
    /// Without its body.
    fn of(incoming: &Incoming) -> Self {
        let (url, headers, now) = (incoming.url.clone(), incoming.headers.clone(), Instant::now());
        let (connection, size) = (incoming.connection, incoming.body.len());
        Self {
            cue: "",
            step: 0,
            url,
            headers,
            body: String::new(),
            connection,
            size,
            arrived: now,
            answered: now,
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Serves until it is dropped.
pub struct Model {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    sides: Vec<(&'static str, Step)>,
    routes: BTreeMap<&'static str, Vec<(u16, Value)>>,
    requests: Vec<Request>,
    side_requests: Vec<Request>,
    rejections: Vec<String>,
}

impl Model {
    /// Accepts any request.
    pub fn serve(scripts: Vec<Script>) -> Self {
        Self::start(scripts, false)
    }

    /// Rejects what the real services would, and any key but `scripted`.
    pub fn strict(scripts: Vec<Script>) -> Self {
        Self::start(scripts, true)
    }

    /// Gives these steps in turn and reads no request, so that a benchmark times only the client.
    pub fn unreading(steps: Vec<Step>) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |incoming| {
            let (request, requests) = (Request::of(incoming), &mut shared.lock().unwrap().requests);
            let mut turn = Turn::default();
            turn.is_detailed = true;
            turn.add(&steps[requests.len().min(steps.len() - 1)]);
            let wire = Wire::at(incoming.url.rsplit('/').next().unwrap()).unwrap();
            let response = stream(wire, None, turn, &Value::Null);
            requests.push(Request { step: requests.len(), answered: Instant::now(), ..request });
            response
        });
        Self { server, state }
    }

    fn start(scripts: Vec<Script>, is_strict: bool) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { server: Server::start(move |request| answer(&scripts, is_strict, &shared, request)), state }
    }

    /// Answers the requests that may call no tool, such as for a title, and have `cue` anywhere in them.
    pub fn side(self, cue: &'static str, step: Step) -> Self {
        self.state.lock().unwrap().sides.push((cue, step));
        self
    }

    /// Answers at `path` with each status and body in turn, and then with the last for good.
    pub fn route(self, path: &'static str, answers: Vec<(u16, Value)>) -> Self {
        self.state.lock().unwrap().routes.insert(path, answers);
        self
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Those that a script answered, or failed on purpose.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// All others that were not rejected.
    pub fn side_requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().side_requests.clone()
    }

    /// Why each rejected request was rejected.
    pub fn rejections(&self) -> Vec<String> {
        self.state.lock().unwrap().rejections.clone()
    }
}

fn answer(scripts: &[Script], is_strict: bool, state: &Mutex<State>, incoming: &Incoming) -> Outgoing {
    let unread = Request::of(incoming);
    let body: Value = serde_json::from_slice(&incoming.body).unwrap_or_default();
    let path = incoming.url.split('?').next().unwrap();
    let endpoint = path.rsplit(['/', ':']).next().unwrap();
    let request = Request { body: body.to_string(), ..unread };
    let Some(wire) = Wire::at(endpoint) else { return state.lock().unwrap().route(path, request) };
    if is_strict && let Err(rejection) = rules::check(wire, incoming, &body) {
        state.lock().unwrap().rejections.push(rejection.message.clone());
        return Outgoing::json(rejection.status, &wire.error(rejection.kind, &rejection.message));
    }
    let (step, earlier_attempts) = state.lock().unwrap().choose(scripts, &body, request);
    let mut turn = Turn::default();
    turn.add(&step);
    if is_strict {
        turn.is_detailed = true;
        turn.input_tokens.get_or_insert(incoming.body.len() as u64 / 4);
    }
    turn.events.iter().for_each(|event| event());
    if body["stream"] != true && !endpoint.starts_with("stream") {
        return Outgoing::json(200, &wire.encode(&turn, &body).0);
    }
    stream(wire, turn.fault(earlier_attempts), turn, &body)
}

impl State {
    fn route(&mut self, path: &str, request: Request) -> Outgoing {
        self.side_requests.push(request);
        let (status, body) = match self.routes.get_mut(path) {
            Some(answers) if answers.len() > 1 => answers.remove(0),
            Some(answers) => answers[0].clone(),
            None if path.ends_with("/models") => (200, json!({"data": [], "models": []})),
            None => (404, json!({"error": {"message": "no such endpoint"}})),
        };
        Outgoing::json(status, &body)
    }

    /// Records a request, and gives its step and how often that was asked for before.
    fn choose(&mut self, scripts: &[Script], body: &Value, mut request: Request) -> (Step, usize) {
        let choice = &body["tool_choice"];
        let may_call =
            !rules::list(&body["tools"]).is_empty() && choice != "none" && choice["type"] != "none";
        let side = self.sides.iter().find(|(cue, _)| !may_call && request.body.contains(cue));
        let (log, step) = match (side, place(scripts, body)) {
            (Some((cue, step)), _) => {
                request.cue = cue;
                (&mut self.side_requests, Some(step))
            }
            (None, Some(((cue, steps), step))) => {
                (request.cue, request.step) = (cue, step);
                (&mut self.requests, steps.get(step))
            }
            (None, None) => (&mut self.side_requests, None),
        };
        let earlier = log.iter().filter(|it| (it.cue, it.step) == (request.cue, request.step)).count();
        log.push(Request { answered: Instant::now(), ..request });
        (step.cloned().unwrap_or_else(|| Step::say("Nothing more.")), earlier)
    }
}

fn stream(wire: Wire, fault: Option<&Fault>, mut turn: Turn, body: &Value) -> Outgoing {
    let frame = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        format!("{name}data: {event}\n\n")
    };
    if let Some(Fault::Empty) = fault {
        (turn.parts, turn.thinking, turn.finish) = (Vec::new(), None, None);
    }
    let mut frames: Vec<_> = wire.encode(&turn, body).1.iter().map(frame).collect();
    let middle = frames.len().div_ceil(2).min(frames.len() - 1);
    frames.extend((wire == Wire::Completions).then(|| "data: [DONE]\n\n".to_owned()));
    let mut response =
        Outgoing { pause: turn.pause.unwrap_or_default(), ..Outgoing::new(200, "text/event-stream", frames) };
    match fault {
        None | Some(Fault::Empty) => {}
        Some(Fault::Status(status, headers, text)) => {
            response = Outgoing::new(*status, "application/json", vec![text.clone()]);
            response.headers.retain(|(name, _)| headers.iter().all(|(it, _)| !it.eq_ignore_ascii_case(name)));
            response.headers.extend(headers);
        }
        Some(Fault::Garbage) => response.pieces.insert(middle, "data: {\"type\": garbage\n\n".into()),
        Some(Fault::ErrorEvent(kind)) => {
            response.pieces.truncate(middle);
            response.pieces.push(frame(&wire.error(kind, "Scripted failure")));
        }
        Some(fault @ (Fault::Cut | Fault::Stall)) => {
            response.pieces.truncate(middle);
            response.ending = if matches!(fault, Fault::Cut) { Ending::HangUp } else { Ending::Silence };
        }
    }
    response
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
