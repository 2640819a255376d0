//! The built-in tools. A tool is the type of its arguments; its description is in `texts/tools/`.

mod bash;
mod edit;
mod jobs;
mod mcp;
mod read;
mod search;
mod skill;
mod task;
mod user;
mod webfetch;

use futures_util::future::BoxFuture;
use omg_core::{Action, Outcome, View};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::bash::run_users_command;
pub use self::skill::skill_text;
use crate::config::EditTool;
use crate::engine::Call;
use crate::files::Picture;
use crate::history::{Denial, Metadata};
use crate::protocol::Ending;
use crate::provider::ToolSpec;
use crate::texts::Texts;

/// A call whose arguments are valid.
pub trait Invocation: Send + Sync {
    /// What it asks for, in the gates' terms.
    fn action(&self) -> Action {
        Action::Other
    }
    fn title(&self) -> String;
    fn workdir(&self) -> Option<&str> {
        None
    }
    /// Runs once the gates have let it through. Asking for permission is its own first step.
    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a>;
}

pub type Running<'a> = BoxFuture<'a, Result<Output, Failure>>;
type Parser = dyn Fn(&Value) -> serde_json::Result<Box<dyn Invocation>> + Send + Sync;

pub struct Definition {
    pub name: String,
    /// The key that withholds it.
    pub permission: String,
    /// It may run together with its neighbours.
    pub is_concurrent: bool,
    /// For a tool that is not ours.
    pub description: Option<String>,
    pub schema: Box<dyn Fn() -> Value + Send + Sync>,
    pub parser: Box<Parser>,
}

#[derive(Default)]
pub struct Output {
    pub text: String,
    pub is_error: bool,
    /// The text is already within the limits.
    pub is_fitted: bool,
    /// Added after the text, and never cut.
    pub notes: Vec<String>,
    pub pictures: Vec<(String, Picture)>,
    pub metadata: Metadata,
    /// For the gates, if it is not simply whether there was an error.
    pub outcome: Option<Outcome>,
    pub view: Option<View>,
    /// The job whose result this is.
    pub delivers: Option<String>,
    /// The turn ends with this call.
    pub ends: Option<Ending>,
}

/// An error for the model to read.
pub struct Failure {
    pub text: String,
    pub ends: Option<Ending>,
    pub denial: Option<Box<Denial>>,
}

pub fn built_in(editor: EditTool) -> Vec<Definition> {
    let mut tools = vec![
        Definition::of::<read::Read>("read", "read").concurrent(),
        Definition::of::<search::Glob>("glob", "glob").concurrent(),
        Definition::of::<search::Grep>("grep", "grep").concurrent(),
        Definition::of::<webfetch::WebFetch>("webfetch", "webfetch").concurrent(),
        Definition::of::<skill::LoadSkill>("skill", "skill").concurrent(),
        Definition::of::<task::Task>("task", "task").concurrent(),
        Definition::of::<jobs::JobOutput>("job_output", "job").concurrent(),
        Definition::of::<jobs::JobCancel>("job_cancel", "job"),
        Definition::of::<bash::Bash>("bash", "bash"),
        Definition::of::<user::SetTodos>("todo", "todo"),
        Definition::of::<user::AskQuestions>("question", "question"),
    ];
    tools.extend((editor != EditTool::Patch).then(|| Definition::of::<edit::Write>("write", "edit")));
    tools.push(match editor {
        EditTool::Patch => Definition::of::<edit::ApplyPatch>("apply_patch", "edit"),
        EditTool::Line => Definition::of::<edit::EditLines>("line_edit", "edit"),
        EditTool::Auto | EditTool::Replace => Definition::of::<edit::Edit>("edit", "edit"),
    });
    tools
}

impl Definition {
    fn of<T: Invocation + DeserializeOwned + JsonSchema + 'static>(name: &str, permission: &str) -> Self {
        Self {
            name: name.to_owned(),
            permission: permission.to_owned(),
            is_concurrent: false,
            description: None,
            schema: Box::new(schema_of::<T>),
            parser: Box::new(|input| Ok(Box::new(T::deserialize(input)?))),
        }
    }

    fn concurrent(self) -> Self {
        Self { is_concurrent: true, ..self }
    }

    pub fn spec(&self, texts: &Texts, values: &[(&str, &str)]) -> ToolSpec {
        let description =
            self.description.clone().unwrap_or_else(|| texts.fill(&format!("tools/{}", self.name), values));
        ToolSpec { name: self.name.clone(), description, parameters: (self.schema)() }
    }
}

/// Without what a model has no use for, since a schema is paid for in every request.
fn schema_of<T: JsonSchema>() -> Value {
    let trim = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
        ["title", "format", "minimum", "default"].into_iter().for_each(|key| _ = schema.remove(key));
        if let Some(kind) = schema.get("type").and_then(|it| it.get(0)).cloned() {
            schema.insert("type".to_owned(), kind);
        }
    });
    let settings = schemars::generate::SchemaSettings::draft07()
        .with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    settings.with_transform(trim).into_generator().into_root_schema_for::<T>().to_value()
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Failure {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ends: None, denial: None }
    }

    pub fn ending(ending: Ending, text: impl Into<String>) -> Self {
        Self { ends: Some(ending), ..Self::new(text) }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(format!("{:#}", error.into()))
    }
}

impl From<Failure> for Output {
    fn from(Failure { text, ends, denial }: Failure) -> Self {
        Self {
            text,
            is_error: true,
            ends,
            metadata: Metadata { denial: denial.map(|it| *it), ..Metadata::default() },
            ..Self::default()
        }
    }
}
