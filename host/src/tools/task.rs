use omg_core::Action;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Failure, Invocation, Output, Running, jobs};
use crate::engine::{Brief, Call, Preview};
use crate::history::JobState;
use crate::permission::Need;
use crate::protocol::Ending;

#[derive(Deserialize, JsonSchema)]
pub struct Task {
    subagent_type: String,
    description: String,
    prompt: String,
    background: Option<bool>,
    task_id: Option<String>,
}

impl Invocation for Task {
    fn action(&self) -> Action {
        Action::Spawn(Some(self.subagent_type.clone()))
    }

    fn title(&self) -> String {
        format!("{}: {}", self.subagent_type, self.description)
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let (session, engine) = (call.session, call.engine());
            let agent = engine.definitions.agents.get(&self.subagent_type);
            let is_users_choice =
                agent.is_some_and(|it| session.state().memory.named_agents.contains(&it.name));
            let agent = agent.filter(|it| it.is_subagent() || is_users_choice).ok_or_else(|| {
                let names: Vec<_> = call.setup.subagents(engine).map(|it| it.name.as_str()).collect();
                Failure::new(format!(
                    "There is no subagent `{}`. Use one of: {}.",
                    self.subagent_type,
                    names.join(", ")
                ))
            })?;
            let needs = vec![Need::new("task", &agent.name)];
            if is_users_choice {
                call.unsettled(needs).map(drop)
            } else {
                call.permit(needs, Preview::default()).await
            }?;
            let reuses =
                self.task_id.filter(|it| !it.is_empty()).map(|id| session.find_job(&id)).transpose()?;
            let was_live = reuses.as_ref().is_some_and(|job| job.state.is_live());
            let model = call
                .model
                .as_ref()
                .or(agent.settings.model.as_ref())
                .unwrap_or(&call.setup.model.name)
                .clone();
            let is_background = self.background == Some(true);
            let brief = Brief {
                agent,
                model,
                objective: &self.description,
                prompt: self.prompt,
                is_background,
                reuses,
            };
            let alias = session.delegate(brief).await?;
            call.update_part(|part| part.metadata.job = Some(alias.clone()));
            if !is_background && !was_live {
                tokio::select! {
                    job = session.wait_for_job(&alias) => {
                        return Ok(Output { is_error: job.state != JobState::Completed, ..jobs::collect(call, job).await });
                    }
                    () = call.cancel.cancelled() => {
                        return Ok(Output { is_error: true, ends: Some(Ending::Cancelled), ..jobs::stop(call, &alias).await });
                    }
                    () = session.backgrounding.notified() => session.state().log.update_job(&alias, |job| job.is_background = true),
                }
            }
            Ok(jobs::launched(call, alias))
        })
    }
}
