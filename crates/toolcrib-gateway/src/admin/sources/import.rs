//! `source.import` and its preview: the importer, for text that has no file.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::credentials::Mark;
use toolcrib_engine::{Problem, blocking};
use toolcrib_state::config::SourceSpec;

use super::apply::apply;
use crate::admin::{AdminError, Context, Result, settings};
use crate::import::{App, Baseline, ConfigFile, Plan, Scope, ServerReport};

/// Planning is quadratic in the servers, and each costs a config edit and a process.
const MAX_PASTED_SERVERS: usize = 200;

/// Adds the servers in another app's config, as `toolcrib import` does. One that cannot be added is
/// skipped, and does not stop the others.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Import {
    /// The config, a part of it, or one server.
    pub text: String,
    /// The app that it was written for, where the text does not tell.
    pub app: Option<App>,
    /// Values by id, for each `${input:id}` that is no password.
    #[serde(default)]
    pub inputs: IndexMap<String, String>,
    /// What to call the sources, by their servers' names in the text.
    #[serde(default)]
    pub names: IndexMap<String, String>,
    /// Further values that go to the secret store, by the name of the new source.
    #[serde(default)]
    pub marks: IndexMap<String, Vec<Mark>>,
}

/// Tells what `source.import` would do, and changes nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Preview(Import);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub(crate) struct Imported {
    pub servers: Vec<ServerReport>,
    /// The settings of the new sources by name, with their credentials hidden.
    pub sources: IndexMap<String, SourceSpec>,
    /// The name of the toolset that gets their tools, unless they are for one project.
    pub toolset: String,
    /// Whether that toolset gets entries, as it also does for a source that is there already.
    pub changes_toolset: bool,
}

pub(crate) async fn preview(context: &Context, Preview(params): Preview) -> Result<Imported> {
    let (plan, app) = plan(context, params).await?;
    Ok(describe(context, plan, app).await)
}

pub(crate) async fn import(context: &Context, mut params: Import) -> Result<Imported> {
    // A node's imports take turns, so that the second sees what the first added.
    let _lock = context.gateway.definitions.lock_home("import").await?;
    let marks = std::mem::take(&mut params.marks);
    let (mut plan, app) = plan(context, params).await?;
    if marks.keys().any(|name| !plan.sources.contains_key(name)) {
        // The source may have been renamed, and the value would then be saved in plain text.
        let problem =
            Problem::new("a value is marked as secret in a source that is not to be added");
        return Err(AdminError::invalid(problem.hint("look at the preview again")));
    }
    apply(context, &mut plan, marks).await?;
    Ok(describe(context, plan, app).await)
}

async fn plan(context: &Context, params: Import) -> Result<(Plan, Option<App>)> {
    let baseline = Baseline::in_force(&context.gateway.setup().definitions);
    let planned = blocking(move || {
        let mut file = ConfigFile::pasted(&params.text, params.app)?;
        for (id, value) in &params.inputs {
            file.set_input(id, value)?;
        }
        let servers = file.servers()?;
        if servers.len() > MAX_PASTED_SERVERS {
            let message = format!("at most {MAX_PASTED_SERVERS} servers can be pasted at once");
            return Err(Problem::new(message));
        }
        let mut plan = Plan::new(baseline);
        for mut server in servers {
            server.rename = params.names.get(&server.name).cloned();
            plan.include(&file, &server);
        }
        Ok((plan, file.app))
    });
    planned.await.map_err(|problem: Problem| {
        let problem = match problem.line {
            Some(line) => problem.about(&format!("line {line}")),
            None => problem,
        };
        AdminError::invalid(Problem { file: None, ..problem })
    })
}

async fn describe(context: &Context, plan: Plan, app: Option<App>) -> Imported {
    let mask = context.mask();
    blocking(move || {
        let hide = |(name, spec)| (name, settings::hidden(&spec, &mask));
        let changes_toolset = !plan.toolsets().is_empty();
        let sources = plan.sources.into_iter().map(hide).collect();
        let toolset = Scope { app, project: None }.toolset();
        Imported { servers: plan.servers, sources, toolset, changes_toolset }
    })
    .await
}
