//! Opening, resuming, forking, closing and deleting sessions.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::json;

use super::asks::Asks;
use super::{Session, Shared, context};
use crate::history::{Body, Job, JobState, SessionInfo, new_id, now};
use crate::protocol::{Change, Open, Snapshot};
use crate::store::Stored;

/// Leaving must not wait long for a hook.
const LONGEST_FAREWELL: Duration = Duration::from_secs(10);

pub async fn open(engine: &Arc<Shared>, which: Open) -> anyhow::Result<Arc<Session>> {
    let (mut stored, lock) = match &which {
        Open::New => {
            (Stored { info: new_info(engine, &engine.definitions.agents.default), ..Stored::default() }, None)
        }
        Open::Resume(id) => {
            // The id becomes a file name, so it must be one of ours.
            engine.store.info(id).await?;
            let lock = engine.store.lock(id)?;
            (engine.store.load(id).await?, Some(lock))
        }
        Open::Fork(id) => (fork(engine.store.load(id).await?), None),
    };
    let info = &mut stored.info;
    ensure!(info.parent.is_none(), "{} is a subagent's session; resume its parent instead", info.id);
    ensure!(
        info.project == engine.project.root,
        "that session belongs to {}; run harness there",
        info.project.display()
    );
    info.directory.clone_from(&engine.project.directory);
    choose_agent_and_model(engine, info).await?;
    let model = engine.model(&info.model).await?;
    // The store works in order, so these are loaded before the first request's commit returns.
    let asks = Arc::new(Asks::default());
    let own = asks.clone();
    engine.store.load_grants(info, move |grants| own.restore(grants));

    let session = Session::new(engine, stored, None, asks);
    {
        let mut state = session.state();
        state.lock = lock;
        state.memory.start = Some(if which == Open::New { "startup" } else { "resume" });
        state.context = context::measure(&state, &model, engine.config());
        if let Open::Fork(original) = &which {
            omg_adapter::embedded::copy_session(&engine.project.dirs, original, &session.id)
                .context("cannot copy the gates' state")?;
            state.lock = Some(engine.store.lock(&session.id)?);
            state.log.stage_everything();
        }
        state.log.emit(Change::SessionCreated { session: state.log.info.clone() });
    }
    if which != Open::New {
        repair(&session).await?;
    }
    session.show_gates().await;
    Ok(session)
}

pub fn new_info(engine: &Shared, agent: &str) -> SessionInfo {
    let project = &engine.project;
    SessionInfo {
        id: new_id("ses"),
        project: project.root.clone(),
        directory: project.directory.clone(),
        agent: agent.to_owned(),
        created: now(),
        ..SessionInfo::default()
    }
}

async fn choose_agent_and_model(engine: &Shared, info: &mut SessionInfo) -> anyhow::Result<()> {
    let (options, agents) = (&engine.options, &engine.definitions.agents);
    let stored = Some(&info.agent).filter(|it| agents.get(it).is_some());
    let agent = agents
        .primary(options.agent.as_ref().or(stored).unwrap_or(&agents.default))
        .context("cannot use that agent")?;
    let stored = Some(info.model.clone()).filter(|it| !it.is_empty() && agent.name == info.agent);
    let chosen =
        options.model.clone().or(stored).or(agent.settings.model.clone()).or(engine.config().model.clone());
    let chosen = if chosen.is_none() && engine.is_attended() { last_model(engine).await } else { chosen };
    info.model = chosen.map_or_else(|| engine.providers.default_model(), Ok)?;
    info.effort = options.effort.clone().or(info.effort.take()).or(agent.settings.effort.clone());
    info.agent.clone_from(&agent.name);
    Ok(())
}

/// A person who has picked a model expects to find it again.
async fn last_model(engine: &Shared) -> Option<String> {
    let latest = engine.store.sessions(None).await.ok()?.into_iter().next()?;
    engine.model(&latest.model).await.ok().map(|_| latest.model)
}

/// The children stay with the original, so the copy keeps only their aliases, which are never given out again.
fn fork(mut stored: Stored) -> Stored {
    stored.messages.truncate(stored.info.count_visible(&stored.messages));
    let info = stored.info;
    let title = format!("{} (fork)", info.title);
    let info = SessionInfo {
        id: new_id("ses"),
        title,
        reverts: Vec::new(),
        created: now(),
        spent: Default::default(),
        ..info
    };
    let jobs = stored.jobs.into_iter().map(|job| Job { child: None, ..job }).collect();
    Stored { info, jobs, queue: Vec::new(), ..stored }
}

/// Closes whatever the last process left open. No call is run again.
pub async fn repair(session: &Session) -> anyhow::Result<()> {
    let engine = &session.engine;
    let unfinished: Vec<_> =
        session.state().log.jobs.iter().filter(|job| job.state.is_live()).cloned().collect();
    for job in unfinished {
        let child = match &job.child {
            Some(id) => engine.store.load(id).await.ok(),
            None => None,
        };
        let last = child.and_then(|it| it.messages.into_iter().next_back()).filter(|it| it.reply().is_some());
        let is_complete = last.as_ref().is_some_and(|it| {
            it.tools().next().is_none()
                && it.reply().is_some_and(|reply| reply.finish == Some(crate::provider::Finish::Stop))
        });
        session.state().log.update_job(&job.alias, |job| {
            job.state = if is_complete { JobState::Completed } else { JobState::Interrupted };
            job.result = last.map(|it| it.own_text()).unwrap_or_default();
            job.current_tool = None;
        });
    }
    {
        let log = &mut session.state().log;
        let foreground: Vec<_> = log
            .jobs
            .iter()
            .filter(|it| !it.delivered && !it.is_background)
            .map(|it| it.alias.clone())
            .collect();
        foreground.iter().for_each(|alias| log.update_job(alias, |job| job.is_background = true));
        for at in 0..log.messages.len() {
            if log.messages[at].reply().is_some_and(|it| it.finish.is_none() && it.error.is_none()) {
                log.remove_parts(at, |body| matches!(body, Body::Tool(_)));
                log.update_reply(at, |reply| reply.error = Some("Interrupted.".to_owned()));
            }
            log.fail_unfinished_calls(at, engine.texts.get("interrupted"));
        }
    }
    session.commit().await
}

/// A session that is not open here, as it is stored.
pub async fn view(engine: &Shared, id: &str) -> anyhow::Result<Snapshot> {
    let Stored { info, mut messages, todos, queue, jobs, .. } = engine.store.load(id).await?;
    messages.truncate(info.count_visible(&messages));
    Ok(Snapshot {
        seq: engine.bus.seq(),
        session: info,
        messages,
        todos,
        queue,
        jobs,
        is_settled: true,
        ..Snapshot::default()
    })
}

pub async fn close(session: &Arc<Session>) {
    session.life.cancel();
    session
        .wait_for(|state| {
            (state.activity.is_none() && !state.log.jobs.iter().any(|it| it.state.is_live())).then_some(())
        })
        .await;
    if session.state().memory.start.is_none() {
        let farewell = session.hooks("SessionEnd", &["other"], || json!({"reason": "other"}));
        _ = tokio::time::timeout(LONGEST_FAREWELL, farewell).await;
    }
    if let Err(error) = session.commit().await {
        session.notice(format!("{error:#}"));
    }
    session.engine.sessions.lock().retain(|_, it| it.root().id != session.id);
    session.state().lock = None;
}

pub async fn delete(engine: &Shared, id: &str) -> anyhow::Result<()> {
    let info = engine.store.info(id).await?;
    ensure!(info.parent.is_none(), "{id} is a subagent's session; it goes when its parent is deleted");
    let _lock = engine.store.lock(id)?;
    engine.store.delete(id).await?;
    let kept = engine.store.attachments().await?;
    engine.blobs.keep_only(&kept);
    engine.bus.emit(id, Change::SessionDeleted);
    Ok(())
}
