//! One request's client, as the MCP server asks about it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use http::HeaderMap;
use parking_lot::Mutex;
use tokio_util::task::task_tracker::TaskTrackerToken;
use toolcrib_engine::{Approval, Approver, ClientAccess, Gate, Snapshot};
use toolcrib_policy::{ApprovalMode, Client};
use toolcrib_serve::{Agent, ClientListing, EnabledToolsets, Toolset as ListedToolset};

use super::resolved::ResolvedClient;
use super::tool::Data;
use super::{ApprovalRequest, Caller, Core, Verdict};

const APPROVER_TIMEOUT: Duration = Duration::from_hours(1);

pub(super) struct RequestClient {
    core: Arc<Core>,
    principal: Arc<str>,
    resolved: Mutex<Arc<ResolvedClient>>,
    /// To identify it again after the approver, if there is one.
    presented: Option<(HeaderMap, bool)>,
    /// Closing the server waits for it, also where the application does the listening.
    _in_flight: TaskTrackerToken,
}

impl RequestClient {
    pub(super) fn new(
        core: Arc<Core>,
        resolved: Arc<ResolvedClient>,
        headers: &HeaderMap,
        is_trusted: bool,
    ) -> Self {
        let presented = core.options.approver.is_some().then(|| (headers.clone(), is_trusted));
        Self {
            _in_flight: core.busy.token(),
            core,
            principal: resolved.principal.clone(),
            resolved: Mutex::new(resolved),
            presented,
        }
    }

    fn caller(&self) -> Caller {
        self.resolved().caller.clone()
    }

    fn resolved(&self) -> Arc<ResolvedClient> {
        self.resolved.lock().clone()
    }
}

impl toolcrib_engine::Caller for RequestClient {
    fn principal(&self) -> &str {
        &self.principal
    }

    fn access(&self, snapshot: &Snapshot) -> Option<ClientAccess> {
        let resolved = self.resolved();
        let grant = resolved.list.grant.clone();
        let client = Client::new(resolved.caller.id.clone(), grant, ApprovalMode::Prompt);
        Some(ClientAccess { client, view: resolved.list.view(snapshot) })
    }

    fn approver(&self) -> Option<&dyn Approver> {
        Some(self)
    }

    fn data(&self) -> Data {
        self.caller().data
    }
}

#[async_trait]
impl Agent for RequestClient {
    fn name(&self) -> Arc<str> {
        self.caller().id
    }

    fn gate(&self) -> &Gate {
        &self.core.publisher.gate
    }

    fn listing(&self) -> Arc<ClientListing> {
        self.resolved().listing.clone()
    }

    fn enabled_toolsets(&self) -> Arc<EnabledToolsets> {
        self.resolved().active.clone()
    }

    async fn prepare(&self, toolsets: &[Arc<ListedToolset>]) -> bool {
        self.core.setup.prepare(&self.core.publisher.sources, toolsets).await
    }
}

#[async_trait]
impl Approver for RequestClient {
    async fn decide(&self, approval: &Approval) -> Result<(), String> {
        let (Some(approver), Some((headers, is_trusted))) =
            (&self.core.options.approver, &self.presented)
        else {
            let reasons = approval.record.reasons.join("; ");
            return Err(format!(
                "This call needs approval ({reasons}), and this server has nobody to give it. It did not run."
            ));
        };
        let asking = AssertUnwindSafe(async {
            approver(ApprovalRequest::new(self.caller(), approval)).await
        });
        match tokio::time::timeout(APPROVER_TIMEOUT, asking.catch_unwind()).await {
            Ok(Ok(Verdict::Allow)) => {}
            Ok(Ok(Verdict::Deny(note))) => {
                return Err(format!("This call was denied, and did not run. {note}"));
            }
            Ok(Err(_)) | Err(_) => {
                return Err("The approver gave no answer, so this call did not run.".to_owned());
            }
        }
        // The application may have invalidated the client meanwhile.
        let again = self.core.identify(headers, *is_trusted).await.ok();
        let again = again.filter(|resolved| resolved.principal == self.principal);
        *self.resolved.lock() =
            again.ok_or("This client's access has ended, so the call did not run.")?;
        Ok(())
    }
}
