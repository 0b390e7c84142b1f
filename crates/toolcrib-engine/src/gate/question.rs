//! Puts a call into the form in which a person is asked about it.

use toolcrib_json::Json;
use toolcrib_policy::Outcome;
use toolcrib_policy::guard::Finding;

use super::{Gate, Judged};
use crate::approvals::Grounds;
use crate::text::{truncate, visible_line};
use crate::{
    Approval, CallError, Preview, Record, Request, Standing, State, Status, StoreError, digest,
    visible,
};

/// Nobody can review more than this, and a client can have a hundred approvals pending.
pub const MAX_REVIEW_BYTES: usize = 1 << 20;

/// What identifies a call among approvals.
pub(super) struct Question {
    /// The client, its subject and the tool.
    pub tool_scope: String,
    /// Those, and the arguments both as sent and as they resolve.
    pub fingerprint: String,
}

impl Question {
    /// Also resolves the arguments, if no rule needed that.
    pub(super) async fn new(request: &Request, judged: &mut Judged) -> Result<Self, CallError> {
        let tool = judged.tool.clone();
        let resolved = match judged.resolved.take() {
            Some(resolved) => resolved,
            None => (tool.source.resolve(tool.id().name(), &request.arguments).await)
                .map_err(|error| judged.failure(error))?,
        };
        let subject = request.context.subject.as_deref().unwrap_or_default();
        let tool_scope = digest(&[&request.client, subject, &tool.identity(&request.client)]);
        let (sent, real) = (request.arguments.canonical(), resolved.canonical());
        judged.resolved = Some(resolved);
        // An answer about `notes.txt` is none about the private file that it has come to link to.
        let targets = judged.ruling.findings().filter_map(|finding| match finding {
            Finding::PrivateFile { target, .. } => target.as_deref(),
            _ => None,
        });
        let parts: Vec<_> =
            [&tool_scope, sent.as_str(), real.as_str()].into_iter().chain(targets).collect();
        Ok(Self { fingerprint: digest(&parts), tool_scope })
    }

    /// A pending approval, unless the call cannot work: nobody is asked about that.
    pub(super) async fn draft(
        self,
        request: &Request,
        judged: &Judged,
    ) -> Result<Approval, CallError> {
        check_arguments(request, judged).await?;
        let mask = judged.snapshot.wide_mask();
        let preview = preview(request, judged).await?;
        let mut arguments = mask.json(request.arguments.single_line());
        if arguments.as_str().len() > MAX_REVIEW_BYTES {
            if preview.is_none() {
                return Err(CallError::Failed(
                    "This call needs a person's approval, but its arguments are over 1 MiB, too \
                     large to review. It did not run. Split it into smaller calls."
                        .to_owned(),
                ));
            }
            arguments = Json::string(truncate(arguments.as_str(), MAX_REVIEW_BYTES));
        }
        let Preview { description, diff, basis } = preview.unwrap_or_else(|| Preview {
            description: format!("Call {}", judged.tool.id()),
            ..Preview::default()
        });
        let stake = judged.ruling.findings().next().map(|first| format!(" ({})", first.summary()));
        let description = description + &stake.unwrap_or_default();
        let grounds = grounds(request, judged).await;
        let id = truncate(&digest(&[&uuid::Uuid::new_v4().to_string()]), 12).to_owned();
        Ok(Approval {
            record: Record {
                status: Status::Pending,
                approval_id: Some(id.clone()),
                ..judged.record(request)
            },
            id,
            revision: 0,
            fingerprint: self.fingerprint,
            tool_scope: self.tool_scope,
            open: true,
            state: State::Pending,
            arguments: arguments.detached(),
            description: visible_line(&mask.text(&description)),
            diff: diff.map(|diff| visible(&mask.text(&diff)).into_owned()),
            hosts: judged
                .ruling
                .findings()
                .filter_map(Finding::host)
                .map(|it| mask.text(it).into())
                .collect(),
            grounds,
            basis,
            expires_at_ms: 0,
            answer: None,
            is_covered: false,
            rounds: 0,
            claim: None,
            reply: None,
        })
    }
}

impl Gate {
    /// A standing approval that answers `question`. One for the whole tool answers no guard.
    pub(super) async fn standing_for(
        &self,
        question: &Question,
        judged: &Judged,
    ) -> Result<Option<Standing>, StoreError> {
        match self.approvals.standing_for(&question.fingerprint).await? {
            None if judged.ruling.findings().next().is_none() => {
                self.approvals.standing_for(&question.tool_scope).await
            }
            exact => Ok(exact),
        }
    }
}

async fn grounds(request: &Request, judged: &Judged) -> Grounds {
    let Judged { snapshot, client, tool, resolved, ruling, .. } = judged;
    if ruling.findings().any(|finding| finding.host().is_none()) {
        return Grounds::Guard;
    }
    if ruling.findings().next().is_none() {
        return Grounds::Policy;
    }
    let (snapshot, client, tool) = (snapshot.clone(), client.clone(), tool.clone());
    let arguments = resolved.as_ref().unwrap_or(&request.arguments).clone();
    // Conditions can be slow on large arguments.
    let unguarded = move || snapshot.decide(&client, &tool, &arguments).outcome;
    match tokio::task::spawn_blocking(unguarded).await {
        Ok(Outcome::Allow) => Grounds::Hosts,
        _ => Grounds::Policy,
    }
}

/// Refuses arguments that break the tool's schema.
pub(super) async fn check_arguments(request: &Request, judged: &Judged) -> Result<(), CallError> {
    match argument_faults(request, judged).await {
        Some(faults) => Err(CallError::Failed(format!("Invalid arguments: {faults}"))),
        None => Ok(()),
    }
}

pub(super) async fn argument_faults(request: &Request, judged: &Judged) -> Option<String> {
    let (tool, arguments) = (judged.tool.clone(), request.arguments.clone());
    // A stranger's schema can be slow to apply.
    let checked = tokio::task::spawn_blocking(move || tool.check(&arguments)).await;
    let faults = checked.unwrap_or_else(|_| Err("they could not be checked".to_owned())).err()?;
    Some(judged.snapshot.wide_mask().text(&faults).into_owned())
}

/// Whether the file has changed since `approval` showed its diff.
pub(super) async fn is_outdated(approval: &Approval, request: &Request, judged: &Judged) -> bool {
    approval.basis.is_some()
        && preview(request, judged).await.ok().flatten().and_then(|now| now.basis) != approval.basis
}

async fn preview(request: &Request, judged: &Judged) -> Result<Option<Preview>, CallError> {
    let (tool, mask) = (&judged.tool, judged.snapshot.read_mask(&judged.tool));
    let preview = tool.source.preview(tool.id().name(), &request.arguments, mask).await;
    preview.map_err(|error| judged.failure(error))
}
