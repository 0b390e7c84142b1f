//! Names the workflows that a change would break, before it is made.

use std::collections::BTreeMap;

use toolcrib_engine::Problem;
use toolcrib_gateway::admin::workflows::Get;
use toolcrib_gateway::admin::workflows::trials::Check;
use toolcrib_json::Json;

use crate::commands::{Admin, input, output};

#[derive(clap::Args)]
pub(in crate::commands) struct Confirm {
    /// Do not ask if it would break other workflows. Without a terminal, they are only named
    #[arg(long, short)]
    yes: bool,
}

impl Confirm {
    pub(super) async fn to_replace(
        &self,
        admin: &Admin,
        id: &str,
        definition: Json,
    ) -> Result<(), Problem> {
        // Ignore errors here: the change itself reports them better.
        let checked = admin.call(Check { id: Some(id.to_owned()), definition }).await;
        self.ask(checked.map(|checked| checked.breaks).unwrap_or_default()).await
    }

    pub(super) async fn to_delete(&self, admin: &Admin, id: &str) -> Result<(), Problem> {
        // Ignore errors: an unreadable workflow can be deleted, and its callers are already off.
        let found = admin.call(Get { id: id.to_owned() }).await;
        let callers = found.map(|found| found.workflow.callers).unwrap_or_default();
        let cause = format!("it needs workflow.{id}");
        self.ask(callers.into_iter().map(|caller| (caller, cause.clone())).collect()).await
    }

    async fn ask(&self, breaks: BTreeMap<String, String>) -> Result<(), Problem> {
        for (id, cause) in &breaks {
            output::warn(&Problem::new(format!("this breaks workflow.{id}: {cause}")));
        }
        let must_ask = !breaks.is_empty() && !self.yes && input::is_interactive();
        if must_ask && !input::confirms("Go ahead").await {
            return Err(Problem::new("nothing was changed"));
        }
        Ok(())
    }
}
