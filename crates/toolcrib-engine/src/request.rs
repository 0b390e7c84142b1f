//! A call as it arrives at the gate.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::mpsc;
use toolcrib_json::Json;
use toolcrib_mcp_types::{AgentSession, Backchannel, Input};
use toolcrib_policy::ToolId;

use crate::{Approval, ClientAccess, Mask, Operation, Record, RecordKind, Snapshot, visible_line};

/// What a client asks the gate to run.
#[derive(Clone)]
pub struct Request {
    /// The client, which is already authenticated.
    pub client: Arc<str>,
    /// An advertised name or an id.
    pub tool: String,
    pub operation: Operation,
    /// A tool's arguments as they were sent, or else [`Operation::to_arguments`].
    pub arguments: Json,
    pub context: Arc<CallContext>,
}

/// Who is behind a call, and the way back to them. By default there is only the client's name.
#[derive(Default)]
pub struct CallContext {
    /// The authenticated person, or machine account, behind the client. Nothing that is kept for
    /// one subject serves another.
    pub subject: Option<Arc<str>>,
    /// The operator who makes the call in the client's name.
    pub operator: Option<String>,
    /// Set for a client that is connected over MCP.
    pub caller: Option<Arc<dyn Caller>>,
    pub session: AgentSession,
    /// Whether a call that needs approval is `Pending` at once, since a task will
    /// [`follow`](crate::Gate::follow) it.
    pub skips_hold: bool,
    /// Carries progress, logs and elicitations to the caller's session.
    pub backchannel: Option<Backchannel>,
    pub meta: Option<Json>,
    /// Set if the client handles an upstream's `input_required` result itself.
    pub input: Option<Input>,
    /// The verified [`input_request_digest`](crate::input_request_digest) of the result that
    /// `input` answers. An approval of the call that gave that result covers this one too.
    pub answers: Option<String>,
    /// Receives the URI of each update, for [`Operation::Subscribe`]. The subscription ends when
    /// either side drops the channel.
    pub updates: Option<mpsc::Sender<String>>,
}

/// A connected client, whose rights can change while its call waits.
pub trait Caller: Send + Sync {
    /// The owner of its sessions and streams. In the library, two callers can share a name.
    fn principal(&self) -> &str;

    /// Its access under `snapshot`, if it is still a client. Called again after every wait.
    fn access(&self, snapshot: &Snapshot) -> Option<ClientAccess>;

    /// Decides its calls that need approval, in place of stored approvals.
    fn approver(&self) -> Option<&dyn Approver> {
        None
    }

    /// What an application has attached to it, for that application's own tools.
    fn data(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        None
    }
}

/// Decides a call while its request waits. Nothing of it is stored.
#[async_trait]
pub trait Approver: Send + Sync {
    /// `Err` denies the call, with a message for the model.
    async fn decide(&self, approval: &Approval) -> Result<(), String>;
}

impl Request {
    pub fn new(client: impl Into<Arc<str>>, tool: impl Into<String>, arguments: Json) -> Self {
        Self {
            client: client.into(),
            tool: tool.into(),
            operation: Operation::CallTool,
            arguments,
            context: Arc::default(),
        }
    }

    /// A request about one of the prompts or resources that `stand_in` stands for.
    pub fn for_stand_in(client: Arc<str>, stand_in: &ToolId, operation: Operation) -> Self {
        let arguments = operation.to_arguments();
        Self { operation, ..Self::new(client, stand_in.as_str(), arguments) }
    }

    #[must_use]
    pub fn with_context(self, context: CallContext) -> Self {
        Self { context: Arc::new(context), ..self }
    }

    /// The call's record, as a refusal for these `reasons`.
    pub(crate) fn record(&self, tool: &str, reasons: Vec<String>, mask: &Mask) -> Record {
        self.record_with(tool, &self.arguments, reasons, mask)
    }

    /// The same, with `arguments` that include the fixed ones.
    pub(crate) fn record_with(
        &self,
        tool: &str,
        arguments: &Json,
        mut reasons: Vec<String>,
        mask: &Mask,
    ) -> Record {
        if let Some(name) = &self.context.operator {
            reasons.push(format!("operator {name} made this call as the client"));
        }
        Record {
            reasons,
            subject: self.context.subject.as_deref().map(str::to_owned),
            folder: self.folder().map(|folder| visible_line(&mask.text(folder))),
            ..Record::new(RecordKind::Call, &self.client, tool, arguments, mask)
        }
    }

    pub(crate) fn access(&self, snapshot: &Snapshot) -> Option<ClientAccess> {
        let mut access = match &self.context.caller {
            Some(caller) => caller.access(snapshot)?,
            None => snapshot.access(&self.client)?.clone(),
        };
        access.client.subject.clone_from(&self.context.subject);
        access.client.folder = self.folder().cloned();
        Some(access)
    }

    pub(crate) fn folder(&self) -> Option<&Arc<str>> {
        self.context.session.workspace.folder.as_ref()
    }

    /// Whether the caller is still connected.
    pub(crate) fn is_connected(&self) -> bool {
        self.context.backchannel.as_ref().is_none_or(Backchannel::is_connected)
    }
}
