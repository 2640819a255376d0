use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Invocation, Output, Running};
use crate::engine::Call;
use crate::history::{Job, Metadata};

const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Deserialize, JsonSchema)]
pub struct JobOutput {
    id: String,
    wait_ms: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct JobCancel {
    id: String,
}

impl Invocation for JobOutput {
    fn title(&self) -> String {
        self.id.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move {
            let alias = call.session.find_job(&self.id)?.alias;
            let wait = Duration::from_millis(self.wait_ms.unwrap_or(0)).min(LONGEST_WAIT);
            Ok(
                match call
                    .unless_cancelled(tokio::time::timeout(wait, call.session.wait_for_job(&alias)))
                    .await?
                {
                    Ok(job) => collect(call, job).await,
                    Err(_) => Output {
                        is_fitted: true,
                        ..Output::text(call.session.job_progress(&call.session.find_job(&alias)?))
                    },
                },
            )
        })
    }
}

impl Invocation for JobCancel {
    fn title(&self) -> String {
        self.id.clone()
    }

    fn run<'a>(self: Box<Self>, call: &'a Call<'a>) -> Running<'a> {
        Box::pin(async move { Ok(stop(call, &call.session.find_job(&self.id)?.alias).await) })
    }
}

/// What a call returns when its work goes on as a job.
pub fn launched(call: &Call, alias: String) -> Output {
    let text = call.engine().texts.fill("launched", &[("alias", &alias)]);
    Output { metadata: Metadata { job: Some(alias), ..Metadata::default() }, ..Output::text(text) }
}

pub async fn stop(call: &Call<'_>, alias: &str) -> Output {
    call.session.state().live_jobs.get(alias).into_iter().for_each(|job| job.cancel.cancel());
    collect(call, call.session.wait_for_job(alias).await).await
}

/// A finished job's result, which counts as its delivery.
pub async fn collect(call: &Call<'_>, job: Job) -> Output {
    call.session.note_collected(&job).await;
    Output {
        is_fitted: true,
        metadata: Metadata { job: Some(job.alias.clone()), ..Metadata::default() },
        text: call.session.job_report(&job),
        delivers: Some(job.alias),
        ..Output::default()
    }
}
