//! From a request to a ruling, on one snapshot.

use std::sync::Arc;

use tokio::sync::Semaphore;
use toolcrib_json::{Json, Kind};
use toolcrib_policy::{Client, Outcome, Reason, Ruling};

use super::inner::Lineage;
use crate::text::head;
use crate::{CallError, Member, Record, Request, Snapshot, StoreError, Tool};

/// A condition can take long over larger arguments, and must not hold up other calls meanwhile.
const MOST_JUDGED_INLINE: usize = 4096;
/// Each takes one of the threads that the store needs too.
static JUDGES: Semaphore = Semaphore::const_new(8);

/// A call that is allowed, or may be if a person agrees.
pub(super) struct Judged {
    pub snapshot: Arc<Snapshot>,
    pub client: Client,
    pub tool: Arc<Tool>,
    /// Present where a rule or a person judges the arguments.
    pub resolved: Option<Json>,
    pub ruling: Ruling,
    /// The call that makes this one, if a tool does.
    pub parent: Option<Lineage>,
}

/// What the client is told, and what the log is told.
pub(super) struct Refusal {
    pub error: CallError,
    pub record: Record,
}

impl Refusal {
    /// To the client, a tool that it was not granted does not exist. The log has the real reason.
    pub(super) fn unknown(snapshot: &Snapshot, request: &Request) -> Box<Self> {
        let (id, why) = match snapshot.guess(&request.tool) {
            Some(tool) => (tool.id().as_str(), Reason::NotGranted.to_string()),
            None => (request.tool.as_str(), "there is no such tool".to_owned()),
        };
        Box::new(Self {
            error: unknown(request),
            record: request.record(id, vec![why], snapshot.mask()),
        })
    }
}

impl Judged {
    pub(super) async fn new(
        snapshot: Arc<Snapshot>,
        request: &Request,
    ) -> Result<Self, Box<Refusal>> {
        let names_stand_in = request.origin.as_ref().is_some_and(|origin| origin.names_stand_in());
        let granted = |Member { client, view }| {
            let tool = if names_stand_in {
                view.stand_in(&request.tool)
            } else {
                view.find(&request.tool)
            };
            let tool = tool.filter(|tool| client.grant.covers(&tool.facts))?;
            Some((tool.clone(), client))
        };
        let Some((tool, client)) = request.member(&snapshot).and_then(granted) else {
            return Err(Refusal::unknown(&snapshot, request));
        };
        Self::of(snapshot, request, client, tool).await
    }

    /// For a tool that has been looked up.
    pub(super) async fn of(
        snapshot: Arc<Snapshot>,
        request: &Request,
        client: Client,
        tool: Arc<Tool>,
    ) -> Result<Self, Box<Refusal>> {
        let refusal = |error, why| {
            let record = request.record(tool.id().as_str(), why, snapshot.mask());
            Box::new(Refusal { error, record })
        };
        let (ruling, resolved) = match rule(&snapshot, &client, &tool, &request.arguments).await {
            Ok(ruled) => ruled,
            Err(error) => return Err(refusal(error.clone(), vec![error.to_string()])),
        };
        if ruling.outcome == Outcome::Block {
            let why = reasons(&snapshot, &ruling);
            let message = format!("This call is blocked, and did not run: {}", why.join("; "));
            return Err(refusal(CallError::Failed(message), why));
        }
        Ok(Self { snapshot, client, tool, resolved, ruling, parent: None })
    }

    /// The call's record, so far.
    pub(super) fn record(&self, request: &Request) -> Record {
        let reasons = reasons(&self.snapshot, &self.ruling);
        let record = request.record(self.tool.id().as_str(), reasons, self.snapshot.mask());
        let parent_id = self.parent.as_ref().and_then(|parent| parent.record);
        Record { outcome: self.ruling.outcome, parent_id, ..record }
    }

    /// Refuses the call after all.
    pub(super) fn refusal(&self, request: &Request, error: CallError) -> Box<Refusal> {
        let mut record = self.record(request);
        record.reasons.push(error.to_string());
        Box::new(Refusal { error, record })
    }

    pub(super) fn unrecordable(&self, request: &Request, error: &StoreError) -> Box<Refusal> {
        // Only the store knows what has become of an earlier request for the same approval.
        let caution = if self.ruling.outcome == Outcome::Ask {
            ". If you have made this call before, that one may have run"
        } else {
            ""
        };
        let message =
            format!("The call did not run, because the gateway's store failed: {error}{caution}");
        self.refusal(request, CallError::Failed(self.snapshot.mask().text(&message).into_owned()))
    }
}

pub(super) async fn explain(
    snapshot: &Arc<Snapshot>,
    request: &Request,
) -> Result<(Ruling, Json), CallError> {
    let member = request.member(snapshot).ok_or_else(|| unknown(request))?;
    let tool = member.view.find(&request.tool).or_else(|| snapshot.guess(&request.tool));
    let tool = tool.ok_or_else(|| unknown(request))?;
    let (ruling, resolved) = rule(snapshot, &member.client, tool, &request.arguments).await?;
    Ok((ruling, resolved.unwrap_or_else(|| request.arguments.clone())))
}

/// Resolving can touch a disk, so it is done only where a rule will read the result.
async fn rule(
    snapshot: &Arc<Snapshot>,
    client: &Client,
    tool: &Arc<Tool>,
    arguments: &Json,
) -> Result<(Ruling, Option<Json>), CallError> {
    if arguments.kind() != Kind::Object {
        return Err(CallError::Malformed("`arguments` must be an object".to_owned()));
    }
    if let Some(key) = arguments.ambiguous_key() {
        let key = snapshot.mask().text(&key);
        let cause = format!("the key `{}` is repeated, or is not text", head(&key, 100));
        return Err(CallError::Malformed(cause));
    }
    let mut resolved = None;
    if snapshot.reads_arguments(client, tool) && client.grant.lists(&tool.facts) {
        let failure = |error| CallError::from_source(error, tool.id().source(), snapshot.mask());
        resolved = Some(tool.source.resolve(tool.id().name(), arguments).await.map_err(failure)?);
    }
    let ruling = match &resolved {
        Some(large) if large.as_str().len() > MOST_JUDGED_INLINE => {
            let (snapshot, client, tool) = (snapshot.clone(), client.clone(), tool.clone());
            Box::pin(decide_aside(snapshot, client, tool, large.clone())).await?
        }
        resolved => snapshot.decide(client, tool, resolved.as_ref().unwrap_or(arguments)),
    };
    Ok((ruling, resolved))
}

async fn decide_aside(
    snapshot: Arc<Snapshot>,
    client: Client,
    tool: Arc<Tool>,
    arguments: Json,
) -> Result<Ruling, CallError> {
    let turn = JUDGES.acquire().await;
    let deciding = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        snapshot.decide(&client, &tool, &arguments)
    });
    let failed = |_| CallError::Failed("The call could not be judged, and did not run".to_owned());
    deciding.await.map_err(failed)
}

fn unknown(request: &Request) -> CallError {
    CallError::UnknownTool(head(&request.tool, 200).to_owned())
}

fn reasons(snapshot: &Snapshot, ruling: &Ruling) -> Vec<String> {
    let masked = |reason: &Reason| snapshot.mask().text(&reason.to_string()).into_owned();
    ruling.reasons.iter().map(masked).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use toolcrib_policy::{ApprovalMode, Grant};

    use super::*;
    use crate::{ClearedCall, Mask, Naming, Offer, Source, SourceError, SourceSettings};

    struct Idle;

    #[async_trait::async_trait]
    impl Source for Idle {
        async fn run(&self, _: ClearedCall) -> Result<Json, SourceError> {
            Ok(Json::NULL)
        }
    }

    /// The paused clock stands while a thread is at work, so only a wait for a turn times out.
    #[tokio::test(start_paused = true)]
    async fn conditions_run_on_8_other_threads() {
        let (definition, source) = (Json::EMPTY_OBJECT, Arc::new(Idle));
        let offer = Offer { name: "a".into(), definition, effect: None, tags: Vec::new(), source };
        let tool = Arc::new(Tool::new(&Arc::new(SourceSettings::new("desk")), offer, None));
        let client = Client::new("ada", Grant::All, ApprovalMode::Prompt);
        let (catalog, clients) =
            ([tool.clone()].into_iter().collect(), [(client.clone(), Naming::default())]);
        let mask = Arc::new(Mask::new([""; 0]).unwrap());
        let snapshot = Arc::new(Snapshot::new(catalog, clients, Vec::new(), mask));
        for (busy, is_judged) in [(7, true), (8, false)] {
            let _turns = JUDGES.try_acquire_many(busy).unwrap();
            let ruling =
                decide_aside(snapshot.clone(), client.clone(), tool.clone(), Json::EMPTY_OBJECT);
            assert_eq!(
                tokio::time::timeout(Duration::from_hours(1), ruling).await.is_ok(),
                is_judged
            );
        }
    }
}
