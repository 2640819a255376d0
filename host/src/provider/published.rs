//! Reads the models.dev catalogue. An entry that makes no sense costs only itself.

use serde::Deserialize;
use serde_json::Value;

use super::catalogue::Models;
use super::wire::list;
use super::{Limits, ModelSettings, Prices, Thinking, Tier};

/// The models of one provider that can call tools.
pub(super) fn models(provider: &Value) -> Models {
    let entries = provider["models"].as_object().into_iter().flatten();
    let usable = entries.filter(|(_, model)| model.is_object() && model["tool_call"] != false);
    usable.map(|(id, model)| (id.clone(), facts(model))).collect()
}

fn facts(model: &Value) -> ModelSettings {
    let option = |kind: &str| list(&model["reasoning_options"]).find(|it| it["type"] == kind);
    let efforts: Option<Vec<String>> =
        option("effort").map(|it| list(&it["values"]).filter_map(Value::as_str).map(str::to_owned).collect());
    // Of the models that take both, only those with the effort `max` also think adaptively.
    let thinking = match (&efforts, option("budget_tokens")) {
        (Some(efforts), budget) if budget.is_none() || efforts.iter().any(|it| it == "max") => {
            Some(Thinking::Adaptive)
        }
        (_, budget) => budget.map(|_| Thinking::Budget),
    };
    let reads =
        |kind: &str| model["modalities"]["input"].as_array().map(|all| all.iter().any(|it| it == kind));
    ModelSettings {
        limit: Limits::deserialize(&model["limit"]).unwrap_or_default(),
        cost: prices(&model["cost"]),
        reasoning: model["reasoning"].as_bool(),
        efforts,
        thinking,
        interleaved: model["interleaved"]["field"].as_str().map(str::to_owned),
        temperature: model["temperature"].as_bool(),
        images: reads("image"),
        pdf: reads("pdf"),
        ..ModelSettings::default()
    }
}

fn prices(cost: &Value) -> Prices {
    let tier = |prices: &Value, above| Some(Tier { above, ..Tier::deserialize(prices).ok()? });
    let mut tiers: Vec<_> =
        list(&cost["tiers"]).filter_map(|it| tier(it, it["tier"]["size"].as_u64()?)).collect();
    if tiers.is_empty() {
        tiers.extend(tier(&cost["context_over_200k"], 200_000));
    }
    let Tier { input, output, cache_read, cache_write, .. } = tier(cost, 0).unwrap_or_default();
    Prices { input, output, cache_read, cache_write, tiers }
}
