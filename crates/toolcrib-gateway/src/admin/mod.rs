//! What operators can do. Each method is declared once, in [`table`]; both transports, the command
//! line and the reference page come from there. Knows nothing of sockets or terminals.

pub mod approvals;
pub mod apps;
pub mod audit;
pub mod calls;
pub mod clients;
pub mod config;
mod error;
mod events;
pub mod impact;
mod matrix;
pub mod operators;
mod outcomes;
pub(crate) mod params;
pub mod reference;
mod revision;
pub mod rules;
pub mod secrets;
mod serde_errors;
mod settings;
pub mod sources;
pub mod status;
mod table;
pub mod tools;
pub mod toolsets;
pub mod workflows;

use std::sync::Arc;

pub(crate) use error::AdminError;
pub use error::Code;
pub(crate) use events::{EVENTS, Events};
pub(crate) use params::parse as parse_params;
pub use params::{Call, Patch, Removed};
pub use table::METHODS;
use toolcrib_engine::{Completion, Mask, Record, RecordKind, Status, credentials};
use toolcrib_json::{Json, Kind};
use toolcrib_policy::Outcome;
use toolcrib_state::definitions::Edit;

use crate::auth::Operator;
use crate::runtime::Gateway;

type Result<T, E = AdminError> = std::result::Result<T, E>;
type InForce = toolcrib_sources::InForce<Gateway>;

/// The gateway that a method acts on, and the operator who calls it.
#[derive(Clone)]
pub struct Context {
    pub gateway: Arc<Gateway>,
    pub operator: Operator,
}

impl Context {
    /// Acts as the holder of `admin.token`.
    pub fn admin(gateway: Arc<Gateway>) -> Self {
        Self { gateway, operator: Operator::admin() }
    }

    fn mask(&self) -> Arc<Mask> {
        self.gateway.gate.snapshot().mask().clone()
    }

    /// `change` may run more than once.
    async fn edit<'a, T, F>(&'a self, change: impl Fn(Edit<'a>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.gateway.definitions.edit(change).await
    }

    /// [`dispatch`], for a caller in this process.
    pub async fn call<C: Call>(&self, params: C) -> Result<C::Result> {
        let result = dispatch(self, C::METHOD, Some(&Json::of(&params))).await?;
        result.to().map_err(|error| AdminError::new(Code::InternalError, error.to_string()))
    }
}

/// Runs the method `name`, if the operator may.
pub async fn dispatch(context: &Context, name: &str, params: Option<&Json>) -> Result<Json> {
    let Some(method) = METHODS.iter().find(|method| method.name == name) else {
        let unknown =
            AdminError::not_found("method", name, METHODS.iter().map(|method| method.name));
        return Err(AdminError { code: Code::MethodNotFound, ..unknown });
    };
    if !context.operator.may(method.scope) {
        return Err(AdminError::new(Code::Forbidden, format!("missing scope: {}", method.scope)));
    }
    // A node that has lost its store cannot know whether the token was revoked. `gateway.status`
    // stays available, to report the outage.
    if method.name != <status::Get as Call>::METHOD {
        context.gateway.gate.audit().check_reads_allowed()?;
    }
    let params =
        params.filter(|params| params.kind() != Kind::Null).cloned().unwrap_or(Json::EMPTY_OBJECT);
    if params.kind() != Kind::Object {
        let message = format!("invalid {name} params: expected an object");
        return Err(AdminError::new(Code::InvalidParams, message));
    }
    let work = (method.prepare)(context.clone(), &params)?;
    // Recovery from a damaged database starts with a stop, which that database cannot record.
    let is_recovery = method.name == <status::Stop as Call>::METHOD
        && context.gateway.database.damage().is_some();
    // Most methods go through all tools, clients or rules.
    let job =
        context.gateway.scheduler.job(format!("operator:{}", context.operator.name).into()).heavy();
    if !method.changes || is_recovery {
        return job.run(work).await;
    }
    // In a task of its own, so that an operator who hangs up cannot leave a change half made.
    let change = tokio::spawn(job.run(recorded(context.clone(), method.name, params, work)));
    change.await.map_err(|error| AdminError::new(Code::InternalError, error.to_string()))?
}

/// A change that cannot be recorded is not made.
async fn recorded<T>(
    context: Context,
    method: &str,
    params: Json,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let operator = &context.operator;
    let params = credentials::redacted(params.to().unwrap_or_default()).into();
    let record = Record::new(RecordKind::Admin, &operator.name, method, &params, &context.mask());
    let subject = operator.is_subject.then(|| operator.name.clone());
    let record = Record { subject, outcome: Outcome::Allow, ..record };
    let entry = context.gateway.gate.audit().open_durably(record).await?;
    let result = work.await;
    entry.close(|duration| {
        Completion::new(if result.is_ok() { Status::Ok } else { Status::Error }, duration)
    });
    result
}
