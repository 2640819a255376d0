//! A server's tool in the form that providers accept: one bad name or schema would fail every request.

use std::collections::BTreeMap;
use std::sync::Arc;

use omg_core::text::{Digest, clip};
use rmcp::model::{CallToolResult, JsonObject, Tool};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::server::Server;
use crate::servers::plain_name;

const LONGEST_NAME: usize = 64;
/// So that the tool's own name, which the gates judge, always has room.
const LONGEST_SERVER_NAME: usize = 24;
const HASH_DIGITS: usize = 8;
const LONGEST_DESCRIPTION: usize = 4_000;

pub struct Offer {
    /// What the model calls it.
    pub name: String,
    server: Arc<Server>,
    tool: Tool,
}

pub fn of(servers: &[Arc<Server>]) -> Vec<Offer> {
    let (mut offers, mut uses) = (Vec::new(), BTreeMap::<_, usize>::new());
    for server in servers {
        for tool in server.tools() {
            let name = format!(
                "mcp__{:.LONGEST_SERVER_NAME$}__{}",
                plain_name(&server.name),
                plain_name(&tool.name)
            );
            *uses.entry(name.clone()).or_default() += 1;
            offers.push(Offer { name, server: server.clone(), tool });
        }
    }
    for Offer { name, server, tool } in &mut offers {
        if name.len() > LONGEST_NAME || uses[name] > 1 {
            let digest = Digest::of(format!("{}\0{}", server.name, tool.name));
            name.truncate(LONGEST_NAME - HASH_DIGITS - 1);
            *name += &format!("_{}", digest.short(HASH_DIGITS));
        }
    }
    offers
}

impl Offer {
    pub fn server(&self) -> &str {
        &self.server.name
    }

    pub fn description(&self) -> String {
        let written = self.tool.description.as_deref().filter(|it| !it.trim().is_empty());
        clip(written.unwrap_or(&self.tool.name), LONGEST_DESCRIPTION).into_owned()
    }

    pub fn is_read_only(&self) -> bool {
        self.tool.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true))
    }

    /// An object with properties. Providers refuse alternatives at the top, so theirs are pooled.
    pub fn schema(&self) -> Value {
        let mut schema = JsonObject::clone(&self.tool.input_schema);
        let properties_of = |it: &JsonObject| it.get("properties").and_then(Value::as_object).cloned();
        let mut properties = properties_of(&schema).unwrap_or_default();
        for branches in ["allOf", "anyOf", "oneOf"].map(|key| schema.shift_remove(key)).iter().flatten() {
            let branches = branches.as_array().into_iter().flatten().filter_map(Value::as_object);
            for (name, property) in branches.filter_map(properties_of).flatten() {
                properties.entry(name).or_insert(property);
            }
        }
        schema.shift_remove("$schema");
        schema.insert("type".to_owned(), "object".into());
        schema.insert("properties".to_owned(), properties.into());
        schema.into()
    }

    /// `None` if it was cancelled.
    pub async fn call(
        &self,
        arguments: JsonObject,
        cancel: &CancellationToken,
    ) -> anyhow::Result<Option<CallToolResult>> {
        self.server.call(&self.tool.name, arguments, cancel).await
    }
}
