//! Reads a provider's own `GET /models`. All put their entries in `data`; each has its own fields for the rest.

use serde_json::Value;

use super::catalogue::Models;
use super::presets::COPILOT;
use super::wire::list;
use super::{Limits, ModelSettings, Prices, Thinking, Wire};

pub(super) fn models(provider: &str, listing: &Value) -> Models {
    let entry = |model: &Value| {
        let facts = if provider == COPILOT { copilot(model)? } else { compatible(model, listing) };
        Some((model["id"].as_str()?.to_owned(), facts))
    };
    list(&listing["data"]).filter_map(entry).collect()
}

/// vLLM, llama.cpp and most gateways. llama.cpp's `n_ctx_train` is left alone: the server may run with less.
fn compatible(model: &Value, listing: &Value) -> ModelSettings {
    let context = [&model["max_model_len"], &model["meta"]["n_ctx"], &model["context_length"]];
    let limit = Limits { context: context.into_iter().find_map(Value::as_u64), ..Limits::default() };
    // llama.cpp tells this in a second list.
    let twin = list(&listing["models"]).find(|it| it["model"] == model["id"]);
    let images = twin.map(|it| list(&it["capabilities"]).any(|it| it == "multimodal"));
    ModelSettings { limit, images, ..ModelSettings::default() }
}

fn copilot(model: &Value) -> Option<ModelSettings> {
    let (limits, supports) = (&model["capabilities"]["limits"], &model["capabilities"]["supports"]);
    if model["policy"]["state"] == "disabled"
        || model["model_picker_enabled"] == false
        || supports["tool_calls"] != true
    {
        return None;
    }
    let wires = [
        ("/v1/messages", Wire::Anthropic),
        ("/responses", Wire::Responses),
        ("/chat/completions", Wire::Chat),
    ];
    let wire = wires.into_iter().find(|(path, _)| list(&model["supported_endpoints"]).any(|it| it == path));
    let efforts: Vec<_> =
        list(&supports["reasoning_effort"]).filter_map(Value::as_str).map(str::to_owned).collect();
    let thinking = match supports["adaptive_thinking"] == true {
        true => Some(Thinking::Adaptive),
        false => supports["max_thinking_budget"].as_u64().map(|_| Thinking::Budget),
    };
    let takes_budget = thinking == Some(Thinking::Budget) && matches!(wire, Some((_, Wire::Anthropic)));
    let media_types = &limits["vision"]["supported_media_types"];
    Some(ModelSettings {
        wire: wire.map(|(_, wire)| wire),
        limit: Limits {
            context: limits["max_context_window_tokens"].as_u64(),
            input: limits["max_prompt_tokens"].as_u64(),
            output: limits["max_output_tokens"].as_u64(),
        },
        cost: copilot_prices(&model["billing"]["token_prices"]),
        reasoning: (!efforts.is_empty() || thinking.is_some()).then_some(true),
        efforts: (!efforts.is_empty() || !takes_budget).then_some(efforts),
        thinking,
        images: Some(supports["vision"] == true || limits["vision"].is_object()),
        pdf: Some(list(media_types).any(|it| it == "application/pdf")),
        ..ModelSettings::default()
    })
}

/// Copilot gives credits, worth a cent each, for a batch of tokens.
fn copilot_prices(prices: &Value) -> Prices {
    let batch = prices["batch_size"].as_f64().filter(|it| *it > 0.0);
    let price = |name: &str| Some(prices["default"][name].as_f64()? * 1e4 / batch?);
    Prices {
        input: price("input_price"),
        output: price("output_price"),
        cache_read: price("cache_price"),
        ..Prices::default()
    }
}
