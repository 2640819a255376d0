use omg_core::Action;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Invocation, Output, Running};
use crate::definitions::Skill;
use crate::engine::{Call, Preview, Shared};
use crate::permission::Need;

const MOST_FILES_NAMED: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct LoadSkill {
    name: String,
}

impl Invocation for LoadSkill {
    fn action(&self) -> Action {
        Action::Skill(self.name.clone())
    }

    fn title(&self) -> String {
        self.name.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let engine = call.engine();
            let mut offered = engine.definitions.skills.iter().filter(|(_, skill)| !skill.is_typed_only);
            let (name, skill) =
                offered.find(|(name, _)| name.eq_ignore_ascii_case(&self.name)).ok_or_else(|| {
                    let names: Vec<_> = call.setup.skills(engine).map(|(name, _)| name.as_str()).collect();
                    Failure::new(format!(
                        "There is no skill `{}`. Use one of: {}.",
                        self.name,
                        names.join(", ")
                    ))
                })?;
            call.permit(vec![Need::new("skill", name)], Preview::default()).await?;
            Ok(Output::text(skill_text(engine, skill)))
        })
    }
}

/// Its body, and where its other files are.
pub fn skill_text(engine: &Shared, skill: &Skill) -> String {
    let Some(directory) = skill.directory() else { return skill.body.trim().to_owned() };
    let entries =
        ignore::WalkBuilder::new(directory).parents(false).sort_by_file_name(Ord::cmp).build().flatten();
    let others = entries.filter(|it| it.path().is_file() && Some(it.path()) != skill.origin.path());
    let names = others.filter_map(|it| Some(it.path().strip_prefix(directory).ok()?.display().to_string()));
    let files =
        names.take(MOST_FILES_NAMED).reduce(|a, b| format!("{a}, {b}")).unwrap_or_else(|| "none".to_owned());
    engine.texts.fill(
        "skill",
        &[("body", skill.body.trim()), ("directory", &directory.to_string_lossy()), ("files", &files)],
    )
}
