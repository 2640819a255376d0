//! What kind of work a prompt asks for. This only yields hints; nothing here chooses a model.

use serde::{Deserialize, Serialize};

use crate::events::Reply;
use crate::prose::Prose;
use crate::snapshot::Snapshot;

const THINK: &str = "ultrathink, think deeply, deep thinking, extended thinking, 仔细想, 深度思考, 认真想";

/// A name, its keywords and its hint. The first that matches wins.
const INTENTS: [(&str, &str, &str); 6] = [
    ("ultrawork", "ultrawork, ulw", "explore, implement, then verify"),
    ("hyperplan", "hyperplan", "write a plan and critique it before you act"),
    (
        "search",
        "search, find, grep, locate, where is, 查找, 搜索, 定位",
        "search widely, and answer with paths and lines",
    ),
    (
        "debug",
        "debug, fix, bug, error, failing, 调试, 报错",
        "reproduce it, find the cause, and fix it minimally",
    ),
    (
        "analyze",
        "analyze, analyse, investigate, root cause, why, 分析, 根因, 为何",
        "stay read-only, and give evidence",
    ),
    ("team", "team mode, parallel agents", "delegate independent parts in parallel"),
];

/// A name, its keywords and the role that suits it, if one does.
const CATEGORIES: [(&str, &str, &str); 8] = [
    ("quick", "typo, rename, one-liner, trivial, quick fix, 错别字, 小改", ""),
    ("visual-engineering", "ui, ux, css, frontend, layout, animation, 界面, 样式, 前端", "designer"),
    ("deep", "deep dive, end-to-end, autonomous, complex refactor, 深入, 端到端", "fixer"),
    ("ultrabrain", "architecture, trade-off, system design, 架构, 权衡", "oracle"),
    ("artistry", "creative, brand, aesthetic, 创意", ""),
    ("writing", "readme, docs, changelog, blog, 文档", ""),
    ("unspecified-low", "tweak, adjust, polish, 微调", ""),
    ("unspecified-high", "implement, feature, refactor, migrate, ship, 实现, 重构, 迁移", ""),
];

/// A category of work that calls for a specialist.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Category {
    pub name: String,
    role: String,
}

impl Category {
    /// Never names an agent that is absent.
    pub fn specialist(&self, snapshot: &Snapshot) -> String {
        if snapshot.places.has_agent(snapshot.facts, &self.role) {
            format!("the {} subagent", self.role)
        } else {
            "a subagent".to_owned()
        }
    }
}

pub(crate) fn read(snapshot: &Snapshot, said: &Prose, reply: &mut Reply) -> Option<Category> {
    if said.says(THINK) {
        reply.say(
            "Think mode: restate the goal, compare two or three options, and name the risks before you act.",
        );
    }
    let found = CATEGORIES.iter().find(|(_, keywords, _)| said.says(keywords));
    let category = found
        .filter(|it| !it.2.is_empty())
        .map(|it| Category { name: it.0.to_owned(), role: it.2.to_owned() });
    if snapshot.policy.gives_hints() {
        let intent = INTENTS.iter().find(|(_, keywords, _)| said.says(keywords));
        reply.context.extend(intent.map(|(name, _, hint)| format!("Intent: {name}; {hint}.")));
        let advice =
            category.as_ref().map(|it| format!("; consider {}", it.specialist(snapshot))).unwrap_or_default();
        reply.context.extend(found.map(|(name, ..)| format!("Category: {name}{advice}.")));
    }
    category
}
