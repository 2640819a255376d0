//! aimock encodes the three wires independently of us, so it catches a misreading that our own model shares.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use omg_host::provider::Finish;
use omg_tests::peer;

use crate::client::{Client, WIRES};

struct Aimock(Child);

impl Drop for Aimock {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[tokio::test]
async fn a_tool_loop_runs_on_every_wire() {
    let child = Command::new(peer("llmock"))
        .args(["--host", "127.0.0.1", "--port", "0", "--chunk-size", "3", "--fixtures"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/providers/aimock.json"))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .stdout(Stdio::piped())
        .spawn();
    let mut aimock = Aimock(child.unwrap());
    let mut lines = BufReader::new(aimock.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let url = lines.find_map(|line| Some(line[line.find("http://")?..].to_owned())).unwrap();
    for wire in WIRES {
        let mut client = Client::on(wire, &url, "Paris or Zürich?").await;
        assert_eq!(
            [client.ask().await, client.ask().await],
            [Ok(Finish::ToolCalls), Ok(Finish::Stop)],
            "{wire}"
        );
        let calls = [r#"weather {"city":"Paris"}"#, r#"weather {"city":"Zürich"}"#];
        assert_eq!(client.said(), [calls[0], calls[1], "(Both are fine.)", "Either ☀ will do."], "{wire}");
    }
}
