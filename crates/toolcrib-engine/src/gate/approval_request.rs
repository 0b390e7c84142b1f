//! Builds the approval that a person is asked for, and the key under which repeats find it.

use toolcrib_json::Json;
use toolcrib_policy::guard::Finding;
use toolcrib_policy::{Outcome, Reason};

use super::offers::{Offers, offers};
use super::rules::offload;
use super::{Gate, Judged, Seats};
use crate::approvals::{AskCause, SEAT_SEPARATOR};
use crate::{
    Approval, CallError, Preview, Record, Request, Standing, State, Status, StoreError, digest,
    truncate, visible, visible_line,
};

/// Nobody can review more than this, and a client can have a hundred approvals pending.
pub const MAX_REVIEW_BYTES: usize = 1 << 20;

/// Identifies a call among the approvals.
pub(super) struct ApprovalKey {
    /// Digest of the client, its subject, the tool and where the session works.
    tool_scope: String,
    /// Digest of `tool_scope` and the arguments, both as sent and as resolved.
    pub call_scope: String,
    /// If the call runs in a process of its session's own: that session, and then those that had its
    /// [seat](Seats) before.
    sessions: Vec<String>,
    /// The key of the same call from no folder, if the tool does the same from any.
    anywhere: Option<Box<Self>>,
    /// The scopes of similar calls that it falls in.
    similar: Offers,
}

impl ApprovalKey {
    /// Also resolves the arguments, if no rule needed that.
    pub(super) async fn new(
        request: &Request,
        judged: &mut Judged,
        seats: &Seats,
    ) -> Result<Self, CallError> {
        let tool = judged.tool.clone();
        let resolved = match judged.resolved.take() {
            Some(resolved) => resolved,
            None => (tool.resolve(&judged.client, &judged.arguments).await)
                .map_err(|error| judged.source_error(error))?,
        };
        let subject = request.context.subject.as_deref().unwrap_or_default();
        let identity = tool.identity(&request.client);
        let sent = judged.arguments.canonical();
        let real = if resolved == judged.arguments { sent.clone() } else { resolved.canonical() };
        judged.resolved = Some(resolved);
        let key_in = |place: Option<&str>| {
            let owner: Vec<_> =
                [&request.client, subject, &identity].into_iter().chain(place).collect();
            let tool_scope = digest(&owner);
            // Approving `notes.txt` must not cover a private file that it is later linked to.
            let targets = judged.ruling.findings().filter_map(|finding| match finding {
                Finding::PrivateFile { target, .. } => target.as_deref(),
                _ => None,
            });
            let parts: Vec<_> =
                [&tool_scope, sent.as_str(), real.as_str()].into_iter().chain(targets).collect();
            let call_scope = digest(&parts);
            Self {
                call_scope,
                tool_scope,
                sessions: Vec::new(),
                anywhere: None,
                similar: Offers::default(),
            }
        };
        let place = place(request, judged);
        let mut key = key_in(place.as_deref());
        key.similar = offers(request, judged, &key.tool_scope, place.as_deref()).await;
        if !judged.snapshot.runs_in_folder(&tool) {
            return Ok(Self { anywhere: place.is_some().then(|| Box::new(key_in(None))), ..key });
        }
        let place = digest(&[&request.client, subject, &place.unwrap_or_default()]);
        let session = &request.context.session;
        let sessions = match &session.relay {
            Some(relay) => seats.take(place, relay),
            // Without a relay, the roots choose the process.
            None => session
                .workspace
                .root_set()
                .iter()
                .map(|roots| digest(&[&roots.concat()]))
                .collect(),
        };
        Ok(Self { sessions, ..key })
    }

    /// Those that its approval can have. A new one gets the first. See [`Approval::fingerprint`].
    pub(super) fn fingerprints(&self) -> Vec<String> {
        if self.sessions.is_empty() {
            return vec![self.call_scope.clone()];
        }
        self.sessions.iter().map(|id| format!("{}{SEAT_SEPARATOR}{id}", self.call_scope)).collect()
    }

    /// A pending approval. Fails for a call that cannot work, so that nobody is asked about it.
    pub(super) async fn draft(
        self,
        request: &Request,
        judged: &Judged,
    ) -> Result<Approval, CallError> {
        if let Some(errors) = argument_errors(request, judged).await {
            return Err(CallError::Failed(format!("Invalid arguments: {errors}")));
        }
        let mask = judged.snapshot.wide_mask();
        let preview = preview(judged).await?;
        let mut arguments = mask.json(judged.arguments.single_line());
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
        let has_preview = preview.is_some();
        let Preview { description, diff, basis } = preview.unwrap_or_else(|| Preview {
            description: format!("Call {}", judged.tool.id()),
            ..Preview::default()
        });
        let finding =
            judged.ruling.findings().next().map(|first| format!(" ({})", first.summary()));
        let description = description + &finding.unwrap_or_default();
        let hosts = judged.ruling.findings().filter_map(Finding::host);
        let cause = cause(judged).await;
        let id = truncate(&digest(&[&uuid::Uuid::new_v4().to_string()]), 12).to_owned();
        let mut record = judged.record(request);
        record.reasons.extend(self.similar.warning.map(str::to_owned));
        let guard_reasons = (judged.ruling.reasons.iter().zip(&record.reasons))
            .filter(|(reason, _)| matches!(reason, Reason::Guard(_)))
            .map(|(_, text)| text.clone())
            .collect();
        Ok(Approval {
            record: Record { status: Status::Pending, approval_id: Some(id.clone()), ..record },
            id,
            revision: 0,
            fingerprint: self.fingerprints().swap_remove(0),
            tool_scope: self.tool_scope,
            open: true,
            state: State::Pending,
            arguments: arguments.detached(),
            description: visible_line(&mask.text(&description)),
            has_preview,
            diff: diff.map(|diff| visible(&mask.text(&diff)).into_owned()),
            hosts: hosts.map(|host| mask.text(host).into()).collect(),
            guard_reasons,
            cause,
            similar: if cause == AskCause::Policy { self.similar.scopes } else { Vec::new() },
            basis,
            expires_at_ms: 0,
            answer: None,
            is_covered: false,
            rounds: 0,
            claim: None,
            withdrawal_reason: None,
            reply: None,
        })
    }
}

impl Gate {
    /// The approval that a repeat of the call joins.
    pub(super) async fn open_approval(
        &self,
        key: &ApprovalKey,
    ) -> Result<Option<Approval>, StoreError> {
        for fingerprint in key.fingerprints() {
            if let Some(open) = self.approvals.store.open_approval(&fingerprint).await? {
                return Ok(Some(open));
            }
        }
        Ok(None)
    }

    /// An earlier approval on which the same call ran.
    pub(super) async fn last_run(&self, key: &ApprovalKey) -> Result<Option<Approval>, StoreError> {
        for fingerprint in key.fingerprints() {
            if let Some(last) = self.approvals.store.last_run(&fingerprint).await? {
                return Ok(Some(last));
            }
        }
        Ok(None)
    }

    /// A standing approval that covers the call. Only one for this exact call overrides a guard.
    pub(super) async fn standing_for(
        &self,
        key: &ApprovalKey,
        judged: &Judged,
    ) -> Result<Option<Standing>, StoreError> {
        let is_unguarded = judged.ruling.findings().next().is_none();
        for key in [key].into_iter().chain(key.anywhere.as_deref()) {
            for scope in
                [&key.call_scope].into_iter().chain(is_unguarded.then_some(&key.tool_scope))
            {
                if let Some(standing) = self.approvals.standing_for(scope).await? {
                    return Ok(Some(standing));
                }
            }
        }
        if is_unguarded { self.approvals.taken(&key.similar.scopes).await } else { Ok(None) }
    }
}

/// Where the session works: its folder, or its first root if that is on another machine.
fn place(request: &Request, judged: &Judged) -> Option<String> {
    let Judged { snapshot, client, tool, .. } = judged;
    client.folder.as_deref().map(str::to_owned).or_else(|| {
        // For any other call the client is not asked, so a repeat might not know its roots.
        let roots = request.context.session.workspace.roots.as_ref();
        let roots = roots.filter(|_| snapshot.depends_on_workspace(client, tool))?;
        roots.items()?.first()?.get("uri")?.to().ok()
    })
}

async fn cause(judged: &Judged) -> AskCause {
    let Judged { snapshot, client, tool, arguments, resolved, ruling, .. } = judged;
    if ruling.findings().any(|finding| finding.host().is_none()) {
        return AskCause::Guard;
    }
    if ruling.findings().next().is_none() {
        return AskCause::Policy;
    }
    let (snapshot, client, tool) = (snapshot.clone(), client.clone(), tool.clone());
    let arguments = resolved.as_ref().unwrap_or(arguments).clone();
    // Conditions can be slow on large arguments.
    let unguarded = move || snapshot.decide(&client, &tool, &arguments).outcome;
    match offload(unguarded).await {
        Ok(Outcome::Allow) => AskCause::Hosts,
        _ => AskCause::Policy,
    }
}

/// How the arguments break the tool's schema, if they do.
pub(super) async fn argument_errors(request: &Request, judged: &Judged) -> Option<String> {
    let (tool, arguments) = (judged.tool.clone(), request.arguments.clone());
    // An untrusted schema can be slow to apply.
    let checked = offload(move || tool.validate(&arguments)).await;
    let errors = checked.unwrap_or_else(|_| Err("they could not be checked".to_owned())).err()?;
    Some(judged.snapshot.wide_mask().text(&errors).into_owned())
}

/// Whether the file has changed since `approval` showed its diff.
pub(super) async fn is_outdated(approval: &Approval, judged: &Judged) -> bool {
    approval.basis.is_some()
        && preview(judged).await.ok().flatten().and_then(|now| now.basis) != approval.basis
}

async fn preview(judged: &Judged) -> Result<Option<Preview>, CallError> {
    let (tool, mask) = (&judged.tool, judged.snapshot.read_mask(&judged.tool));
    let preview = async {
        let source = tool.source_for(&judged.client).await?;
        source.preview(tool.id().name(), &judged.arguments, mask).await
    };
    preview.await.map_err(|error| judged.source_error(error))
}
