//! Holds a call's needs against the rules and the grants, and asks once about what is left.

use std::sync::atomic::Ordering;

use omg_core::text::clip;

use super::Call;
use crate::engine::Attendance;
use crate::history::new_id;
use crate::permission::{Action, Need, NeedKind};
use crate::protocol::{Change, Ending, PermissionReply, PermissionRequest};
use crate::tools::Failure;

/// What the user is shown besides the patterns.
#[derive(Default)]
pub struct Preview {
    pub command: Option<String>,
    pub diff: Option<String>,
}

impl Call<'_> {
    /// Fails if a rule denies any of these. Returns those that the user has to be asked about.
    pub fn unsettled(&self, needs: Vec<Need>) -> Result<Vec<Need>, Failure> {
        let mut unsettled = Vec::new();
        for need in needs {
            let what = || format!("`{}` for {}", need.permission, clip(&need.pattern, 200));
            let is_waived = self.hooks_verdict == Some(Action::Allow) && need.kind != NeedKind::Guarded;
            match self.setup.rules.judge(&need) {
                (Action::Deny, Some(rule)) => {
                    return Err(Failure::new(format!(
                        "The rule {rule} denies {}. Do not work around it.",
                        what()
                    )));
                }
                (Action::Deny, None) => {
                    return Err(Failure::new(format!("{} is denied: it holds credentials.", what())));
                }
                (Action::Ask, _) if !is_waived && !self.session.asks.is_granted(&need) => {
                    unsettled.push(need)
                }
                _ => {}
            }
        }
        Ok(unsettled)
    }

    pub async fn permit(&self, needs: Vec<Need>, preview: Preview) -> Result<(), Failure> {
        let is_forced = self.hooks_verdict == Some(Action::Ask) && !self.has_asked();
        // A hook's ask is about this very call, so it can be neither granted nor answered by `--auto`.
        let forced =
            needs.last().filter(|_| is_forced).map(|it| Need { always: None, ..it.clone().guarded() });
        let mut needs = self.unsettled(needs)?;
        needs.extend(forced);
        let Some(last) = needs.last() else { return Ok(()) };
        let needs_a_person =
            needs.iter().any(|it| it.kind == NeedKind::Guarded || it.permission == "doom_loop");
        let attendance = self.engine().options.attendance;
        if attendance == Attendance::Auto && !needs_a_person {
            return Ok(());
        }
        self.has_asked.store(true, Ordering::Relaxed);
        let main = needs.iter().find(|it| it.permission == self.neutral.tool).unwrap_or(last);
        let request = self.request(&main.permission, &needs, preview);
        let (what, is_loop) = (
            format!("`{}` for {}", request.permission, clip(&request.patterns.join(", "), 200)),
            main.permission == "doom_loop",
        );
        let reply = match attendance {
            Attendance::Person => {
                self.unless_cancelled(self.session.asks.ask_permission(self.session, request, needs)).await?
            }
            _ => {
                let (id, reply) = (request.id.clone(), Some(PermissionReply::Reject { feedback: None }));
                self.session.emit(Change::PermissionAsked { request });
                self.session.emit(Change::PermissionReplied { id, reply });
                self.session.asks.note_unanswered();
                if !is_loop {
                    return Err(Failure::new(format!(
                        "This needs {what}. {}",
                        self.engine().texts.get("unattended")
                    )));
                }
                PermissionReply::Reject { feedback: None }
            }
        };
        match reply {
            PermissionReply::Once | PermissionReply::Always { .. } => Ok(()),
            PermissionReply::Reject { feedback: Some(text) } => {
                Err(Failure::new(format!("The user refused this, and said: {text}")))
            }
            _ if is_loop => Err(Failure::ending(
                Ending::Rejected,
                "The same calls were made three times over, so the turn was ended.",
            )),
            _ => Err(Failure::ending(Ending::Rejected, format!("The user refused {what}."))),
        }
    }

    /// Whether time may have passed since the gates looked.
    pub fn has_asked(&self) -> bool {
        self.has_asked.load(Ordering::Relaxed)
    }

    fn request(&self, permission: &str, needs: &[Need], preview: Preview) -> PermissionRequest {
        let (mut patterns, mut always) = (Vec::new(), Vec::new());
        for need in needs {
            let label =
                if need.permission == permission { String::new() } else { format!("{}: ", need.permission) };
            patterns.extend(Some(label + &need.pattern).filter(|it| !patterns.contains(it)));
            always.extend(need.always.clone().filter(|it| !always.contains(it)));
        }
        PermissionRequest {
            id: new_id("per"),
            asker: self.session.asker(&self.id),
            permission: permission.to_owned(),
            patterns,
            always,
            command: preview.command,
            diff: preview.diff,
        }
    }
}
