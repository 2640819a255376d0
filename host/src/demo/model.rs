//! Serves the script as Chat Completions on a Unix socket, which needs no network at all.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use super::script;

const PAUSE_PER_STEP: Duration = Duration::from_millis(700);
const PAUSE_PER_WORD: Duration = Duration::from_millis(35);

pub async fn serve(listener: UnixListener, is_paced: bool) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(answer(BufReader::new(stream), is_paced));
    }
}

async fn answer(mut stream: BufReader<UnixStream>, is_paced: bool) -> anyhow::Result<()> {
    let (mut line, mut length) = (String::new(), 0);
    while stream.read_line(&mut line).await? > "\r\n".len() {
        length = std::mem::take(&mut line)
            .strip_prefix("content-length:")
            .map_or(Ok(length), |it| it.trim().parse())?;
    }
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    let request: Value = serde_json::from_slice(&body)?;
    let number =
        request["messages"].as_array().into_iter().flatten().filter(|it| it["role"] == "assistant").count();
    let (text, call) = if request["tools"].is_array() { script::step(number) } else { (script::TITLE, None) };

    let words = text.split_inclusive(' ').map(|word| json!({"choices": [{"delta": {"content": word}}]}));
    let call = call.map(|(name, input)| {
        let call = json!({"id": format!("call_{number}"), "function": {"name": name, "arguments": input.to_string()}});
        json!({"choices": [{"delta": {"tool_calls": [call]}}]})
    });
    let usage = json!({"prompt_tokens": length / 4, "completion_tokens": text.len() / 4});
    let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage});
    stream
        .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
        .await?;
    for (at, chunk) in words.chain(call).chain([end]).enumerate() {
        if is_paced {
            tokio::time::sleep(if at == 0 { PAUSE_PER_STEP } else { PAUSE_PER_WORD }).await;
        }
        stream.write_all(format!("data: {chunk}\n\n").as_bytes()).await?;
    }
    Ok(())
}
