use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use omg_core::{Action, View};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Invocation, Output, Running};
use crate::engine::{Call, Preview};
use crate::files;
use crate::permission::{self, Need};

#[derive(Deserialize, JsonSchema)]
pub struct Glob {
    pattern: String,
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    include: Option<String>,
}

impl Glob {
    /// Where to search, and for what. A pattern that starts elsewhere says so itself.
    fn directory_and_pattern(&self) -> (&str, String) {
        let starts_elsewhere = ["/", "~/", "../"].iter().any(|it| self.pattern.starts_with(it));
        let literal = self.pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
        match (self.path.as_deref(), literal.rfind('/').filter(|_| starts_elsewhere)) {
            (None, Some(slash)) => (&self.pattern[..=slash], format!(".{}", &self.pattern[slash..])),
            (path, _) => (path.unwrap_or("."), self.pattern.clone()),
        }
    }
}

impl Invocation for Glob {
    fn action(&self) -> Action {
        Action::Search(self.directory_and_pattern().0.to_owned(), View::Summary)
    }

    fn title(&self) -> String {
        title(&self.pattern, self.path.as_deref())
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let (directory, pattern) = self.directory_and_pattern();
            let (base, root) = permitted_root(call, "glob", &self.pattern, Some(directory)).await?;
            let found = stoppable(call, move |stop| files::glob(&base, &root, &pattern, stop)).await?;
            // The gates take a search's list of names for a glimpse of those files, which this is not.
            Ok(Output { view: Some(View::Summary), ..Output::text(found) })
        })
    }
}

impl Invocation for Grep {
    fn action(&self) -> Action {
        Action::Search(self.path.clone().unwrap_or_else(|| ".".to_owned()), View::Part)
    }

    fn title(&self) -> String {
        title(&self.pattern, self.path.as_deref())
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let (base, root) = permitted_root(call, "grep", &self.pattern, self.path.as_deref()).await?;
            let (session, rules, style) =
                (call.session.clone(), call.setup.rules.clone(), call.setup.line_style);
            let search = move |stop: &AtomicBool| {
                let is_no_secret = session.engine.gates.secrets_filter(session.caller());
                let may_read = |path: &Path| {
                    let need = session.engine.boundary.file_itself("read", path);
                    let is_allowed = match rules.judge(&need).0 {
                        permission::Action::Ask => session.asks.is_granted(&need),
                        verdict => verdict == permission::Action::Allow,
                    };
                    is_allowed && is_no_secret(path)
                };
                files::grep(
                    &base,
                    &root,
                    &self.pattern,
                    self.include.as_deref().filter(|it| !it.is_empty()),
                    style,
                    &may_read,
                    stop,
                )
            };
            stoppable(call, search).await.map(Output::text)
        })
    }
}

fn title(pattern: &str, path: Option<&str>) -> String {
    path.map_or_else(|| pattern.to_owned(), |path| format!("{pattern} in {path}"))
}

/// The session's directory, and the place to search.
async fn permitted_root(
    call: &Call<'_>,
    tool: &str,
    pattern: &str,
    path: Option<&str>,
) -> Result<(PathBuf, PathBuf), Failure> {
    let root = call.resolve(path.unwrap_or("."));
    let needs =
        call.engine().boundary.outside(&root).into_iter().chain([Need::new(tool, pattern).granting_all()]);
    call.permit(needs.collect(), Preview::default()).await?;
    Ok((call.engine().project.directory.clone(), root))
}

async fn stoppable(
    call: &Call<'_>,
    search: impl FnOnce(&AtomicBool) -> anyhow::Result<String> + Send + 'static,
) -> Result<String, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    let own = stop.clone();
    let found = call.unless_cancelled(crate::blocking(move || search(&own))).await;
    stop.store(true, Ordering::Relaxed);
    Ok(found??)
}
