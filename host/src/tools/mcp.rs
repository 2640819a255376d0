//! An MCP server's tool, as one of ours.

use std::sync::Arc;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use omg_core::Action;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ResourceContents};
use serde::Deserialize;

use super::{Definition, Failure, Invocation, Output, Running};
use crate::engine::{Call, Preview};
use crate::files::{self, Picture};
use crate::mcp::Offer;
use crate::permission::Need;
use crate::protocol::Ending;

const MOST_PICTURES: usize = 8;

struct External {
    offer: Arc<Offer>,
    arguments: JsonObject,
}

impl From<Offer> for Definition {
    fn from(offer: Offer) -> Self {
        let offer = Arc::new(offer);
        let described = offer.clone();
        Self {
            name: offer.name.clone(),
            permission: offer.name.clone(),
            is_concurrent: offer.is_read_only(),
            description: Some(offer.description()),
            schema: Box::new(move || described.schema()),
            parser: Box::new(move |input| {
                Ok(Box::new(External { offer: offer.clone(), arguments: JsonObject::deserialize(input)? }))
            }),
        }
    }
}

impl Invocation for External {
    fn action(&self) -> Action {
        Action::External
    }

    fn title(&self) -> String {
        serde_json::Value::from(self.arguments.clone()).to_string()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let preview = Preview { command: Some(self.title()), ..Preview::default() };
            call.permit(vec![Need::new(&self.offer.name, "*").granting_all()], preview).await?;
            let result = self.offer.call(self.arguments, call.cancel).await?.ok_or_else(|| {
                Failure::ending(Ending::Cancelled, "Cancelled while it ran. It may have had an effect.")
            })?;
            Ok(crate::blocking(move || output(result)).await)
        })
    }
}

fn output(result: CallToolResult) -> Output {
    let has_text = result.content.iter().any(|it| matches!(it, ContentBlock::Text(_)));
    let structured = result.structured_content.filter(|_| !has_text).map(|it| it.to_string());
    let mut pictures = Vec::new();
    let blocks = result.content.into_iter().map(|block| match block {
        ContentBlock::Text(it) => it.text,
        ContentBlock::Image(it) => attach("image", &it.data, &mut pictures),
        ContentBlock::ResourceLink(it) => format!("[{}: {}]", it.name, it.uri),
        ContentBlock::Resource(it) => match it.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, blob, .. } => attach(&uri, &blob, &mut pictures),
            _ => "[a resource of an unknown kind is left out]".to_owned(),
        },
        _ => "[content that is neither text nor an image is left out]".to_owned(),
    });
    let text = blocks.chain(structured).collect::<Vec<_>>().join("\n");
    Output { is_error: result.is_error == Some(true), pictures, ..Output::text(text) }
}

/// Returns what stands in its place in the text.
fn attach(name: &str, encoded: &str, pictures: &mut Vec<(String, Picture)>) -> String {
    let decode = || {
        anyhow::ensure!(pictures.len() < MOST_PICTURES, "only {MOST_PICTURES} are attached");
        files::picture(BASE64_STANDARD.decode(encoded)?)?.context("it is not a PNG, JPEG, GIF, WebP or PDF")
    };
    match decode() {
        Ok(picture) => {
            pictures.push((name.to_owned(), picture));
            format!("[{name} is attached]")
        }
        Err(error) => format!("[{name} is left out: {error}]"),
    }
}
