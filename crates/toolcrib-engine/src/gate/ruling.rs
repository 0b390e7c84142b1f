//! Gathers all that the decision on one call depends on, and has policy make it.

use std::sync::Arc;

use tokio::sync::Semaphore;
use toolcrib_json::{Json, Kind};
use toolcrib_policy::guard::Finding;
use toolcrib_policy::{Call, Client, Nesting, Outcome, Ruling, ToolId};

use super::Gate;
use super::lineage::Lineage;
use crate::guards::Inspection;
use crate::text::truncate;
use crate::{CallError, Snapshot, Standing, Tool};

/// Conditions and guards can take long over larger arguments, and must not hold up other calls.
const MAX_JUDGED_INLINE: usize = 4096;
/// Each takes one of the threads that the store needs too.
static JUDGES: Semaphore = Semaphore::const_new(8);

/// A call whose tool has been looked up.
#[derive(Clone)]
pub(super) struct Case {
    pub snapshot: Arc<Snapshot>,
    pub client: Client,
    pub tool: Arc<Tool>,
    /// The call that makes this one, if a tool does.
    pub parent: Option<Lineage>,
}

impl Gate {
    /// Also gives the resolved arguments. Resolving can touch a disk, so it is done only where a
    /// rule will read the result.
    pub(super) async fn rule(
        &self,
        case: &Case,
        arguments: &Json,
    ) -> Result<(Ruling, Option<Json>), CallError> {
        let Case { snapshot, client, tool, .. } = case;
        if arguments.kind() != Kind::Object {
            return Err(CallError::Malformed("`arguments` must be an object".to_owned()));
        }
        if let Some(key) = arguments.ambiguous_key() {
            let key = snapshot.mask().text(&key);
            let why = format!("the key `{}` is repeated, or is not text", truncate(&key, 100));
            return Err(CallError::Malformed(why));
        }
        if !client.grant.lists(&tool.facts) {
            return Ok((case.decide(arguments, &[]), None));
        }
        let mut resolved = None;
        if snapshot.reads_arguments(client, tool) {
            let failure =
                |error| CallError::from_source(error, tool.id().source(), snapshot.mask());
            resolved =
                Some(tool.source.resolve(tool.id().name(), arguments).await.map_err(failure)?);
        }

        let mut findings = self.inspect(case, arguments).await?;
        let mut ruling = case.decide_in_turn(arguments, resolved.as_ref(), &findings).await?;
        // The store is asked only about hosts that would otherwise hold the call up.
        if ruling.outcome != Outcome::Allow && ruling.findings().any(|it| it.host().is_some()) {
            findings = Box::pin(self.without_allowed_hosts(client, findings)).await;
            ruling = case.decide_in_turn(arguments, resolved.as_ref(), &findings).await?;
        }
        Ok((ruling, resolved))
    }

    async fn inspect(&self, case: &Case, arguments: &Json) -> Result<Vec<Finding>, CallError> {
        let Case { snapshot, client, tool, parent } = case;
        let uri = (tool.id().name() == ToolId::RESOURCES).then(|| arguments.get("uri")).flatten();
        let inspection = Inspection {
            snapshot: snapshot.clone(),
            tool: tool.clone(),
            arguments: arguments.clone(),
            callers: parent.as_ref().map(|parent| parent.callers.clone()).unwrap_or_default(),
            listeners: self.listeners.load_full(),
            is_offered: (uri.as_ref().and_then(Json::text))
                .zip(tool.contents())
                .is_some_and(|(uri, contents)| contents.has_offered(client, &uri)),
        };
        match (arguments.as_str().len() <= MAX_JUDGED_INLINE).then(|| inspection.targets()) {
            Some(targets) if !inspection.needs_disk(&targets) => Ok(inspection.findings(&targets)),
            targets => {
                let find =
                    move || inspection.findings(&targets.unwrap_or_else(|| inspection.targets()));
                Box::pin(aside(find)).await
            }
        }
    }

    /// While the store fails, every host is new.
    async fn without_allowed_hosts(&self, client: &Client, findings: Vec<Finding>) -> Vec<Finding> {
        let (mut left, mut has_failed) = (Vec::new(), false);
        for finding in findings {
            if let Some(host) = finding.host().filter(|_| !has_failed) {
                let scope = Standing::host_scope(&client.name, client.subject.as_deref(), host);
                match self.approvals.standing_for(&scope).await {
                    Ok(Some(_)) => continue,
                    other => has_failed = other.is_err(),
                }
            }
            left.push(finding);
        }
        left
    }
}

impl Case {
    fn decide(&self, arguments: &Json, findings: &[Finding]) -> Ruling {
        let outer = self.parent.as_ref().filter(|it| it.is_waived).and_then(|it| it.callers.last());
        let nesting = Nesting { waived_by: outer.map(|tool| tool.id()), ..Nesting::default() };
        let call =
            Call { findings, nesting, ..Call::new(&self.client, &self.tool.facts, arguments) };
        self.snapshot.decide_call(&self.tool, call)
    }

    async fn decide_in_turn(
        &self,
        sent: &Json,
        resolved: Option<&Json>,
        findings: &[Finding],
    ) -> Result<Ruling, CallError> {
        match resolved {
            Some(large) if large.as_str().len() > MAX_JUDGED_INLINE => {
                let (case, large, findings) = (self.clone(), large.clone(), findings.to_vec());
                Box::pin(aside(move || case.decide(&large, &findings))).await
            }
            _ => Ok(self.decide(resolved.unwrap_or(sent), findings)),
        }
    }
}

async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, CallError> {
    let turn = JUDGES.acquire().await;
    let working = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    let failed = |_| CallError::Failed("The call could not be judged, and did not run".to_owned());
    working.await.map_err(failed)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The paused clock stands while a thread is at work, so only a wait for a turn times out.
    #[tokio::test(start_paused = true)]
    async fn conditions_and_guards_run_on_8_other_threads() {
        for (busy, is_judged) in [(7, true), (8, false)] {
            let _turns = JUDGES.try_acquire_many(busy).unwrap();
            let judged = tokio::time::timeout(Duration::from_hours(1), aside(|| ())).await;
            assert_eq!(judged.is_ok(), is_judged);
        }
    }
}
