//! A session as a document.

use omg_host::Engine;
use omg_host::history::{Body, Message, Source};
use omg_host::protocol::{Snapshot, VERSION};
use serde_json::{Value, json};

pub async fn json(engine: &Engine, id: &str) -> anyhow::Result<Value> {
    let Snapshot { session, messages, todos, jobs, .. } = engine.snapshot(id).await?;
    let mut children = Vec::new();
    for child in jobs.iter().filter_map(|job| job.child.as_ref()) {
        // One that was cancelled before it started has nothing stored.
        children.extend(Box::pin(json(engine, child)).await.ok());
    }
    Ok(
        json!({"v": VERSION, "session": session, "messages": messages, "todos": todos, "jobs": jobs, "children": children}),
    )
}

pub fn markdown(snapshot: &Snapshot) -> String {
    let session = &snapshot.session;
    let (tokens, cost) = (session.spent.usage.total(), session.spent.cost());
    let mut blocks = vec![
        format!("# {}", session.title),
        format!("`{}`, {}, {tokens} tokens, {cost}", session.id, session.model),
    ];
    let mut speaker = "";
    for message in &snapshot.messages {
        let own = if message.is_human() {
            "User"
        } else if message.reply().is_some() {
            &message.info.agent
        } else {
            speaker
        };
        blocks.extend((std::mem::replace(&mut speaker, own) != own).then(|| format!("## {own}")));
        blocks.extend(parts(message));
    }
    blocks.join("\n\n")
}

fn parts(message: &Message) -> impl Iterator<Item = String> {
    let parts = message.parts.iter().filter_map(|part| match &part.body {
        Body::Text(it) => match it.synthetic {
            None => Some(it.text.trim().to_owned()),
            Some(Source::Block | Source::Report | Source::Shell) => Some(fenced("", &it.text)),
            Some(_) => None,
        },
        Body::File(it) => Some(format!("*Attached: {}*", it.name)),
        Body::Tool(it) => {
            let body =
                it.metadata.diff.as_ref().map_or_else(|| fenced("", &it.output), |diff| fenced("diff", diff));
            Some(format!("**{}** {}\n\n{body}", it.name, omg_core::text::one_line(&it.title)))
        }
        Body::Compaction { summary, .. } => Some(format!("*Compacted.*\n\n{}", fenced("", summary))),
        Body::Reasoning { .. } | Body::Patch(_) => None,
    });
    parts.chain(message.reply().and_then(|it| it.error.as_ref()).map(|error| format!("*{error}*")))
}

/// The fence is longer than any run of backticks inside it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
