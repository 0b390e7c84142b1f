//! A gate for a config alone: it has no server, secret or store, and only explains calls.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use toolcrib_engine::{
    ClearedCall, Gate, LocalServer, Location, NoStore, Problem, Snapshot, Source, SourceError,
    SourceSettings, Tool, ToolSpec,
};
use toolcrib_json::Json;
use toolcrib_policy::Effect;
use toolcrib_policy::guard::{Destination, Guards};
use toolcrib_sources::Launch;
use toolcrib_state::config::{SourceKind, SourceSpec};
use toolcrib_state::definitions::Definitions;
use toolcrib_state::home::Home;

use super::{listings, plan_with, plans, workflows};

const FOLDER: &str = "${session:folder}";

/// The tools as their sources define them. What the config makes of them is left to the config.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ExportedCatalog")]
pub struct Catalog {
    /// 1.
    #[serde(default)]
    pub version: u32,
    pub tools: Vec<Entry>,
}

impl Catalog {
    pub const VERSION: u32 = 1;
}

/// One tool of an exported catalog.
#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ExportedTool")]
pub struct Entry {
    pub id: String,
    /// Its MCP definition, with secrets masked.
    #[schemars(with = "serde_json::Value")]
    pub definition: Json,
    /// For a workflow, its effect.
    pub effect: Option<Effect>,
    /// For a workflow, whether it needs approval for its own hosts and secrets.
    pub asks: Option<bool>,
    /// For a workflow, the tools that it may call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
}

/// Needs a Tokio runtime. Fails for a grant of a toolset that does not exist, since a test that
/// expects a block would pass by mistake.
pub fn gate(definitions: &Definitions, home: &Home, catalog: Catalog) -> Result<Gate, Problem> {
    let config = &definitions.config;
    let mut problems = Vec::new();
    let (clients, _) = listings::build(definitions, None, &mut problems);
    problems.into_iter().next().map_or(Ok(()), Err)?;

    let (mut tools, mut upstreams) = (Vec::new(), HashMap::new());
    for (name, spec) in config.spec.sources.iter().filter(|(_, spec)| spec.enabled != Some(false)) {
        let settings = settings(name, spec);
        if spec.kind() == SourceKind::Files {
            tools
                .extend(file_tools(spec)?.into_iter().map(|spec| Tool::new(&settings, spec, None)));
        } else {
            upstreams.insert(name.as_str(), settings);
        }
    }
    for Entry { id, definition, effect, asks, calls } in catalog.tools {
        let (source, name) = id.split_once('.').unwrap_or_default();
        let is_workflow = source == workflows::SOURCE;
        let own = || {
            let execute_approval = asks.unwrap_or(true);
            let settings = SourceSettings::new(source);
            Arc::new(SourceSettings {
                write_approval: false,
                execute_approval,
                guards: Guards::ALL,
                ..settings
            })
        };
        let Some(settings) = upstreams.get(source).cloned().or_else(|| is_workflow.then(own))
        else {
            continue;
        };
        let (name, effect) = (name.to_owned(), effect.filter(|_| is_workflow));
        let source = Arc::new(Listed { calls });
        tools.push(Tool::new(
            &settings,
            ToolSpec { name, definition, effect, tags: Vec::new(), source },
            None,
        ));
    }
    let catalog = tools.into_iter().map(Arc::new).collect();
    let snapshot = Snapshot::new(catalog, clients, config.rules.clone(), Arc::default());
    let snapshot = Arc::new(snapshot.with_home(Arc::new(plans::own_home(config, home))));
    Ok(Gate::new(Arc::new(NoStore), move || snapshot.clone()))
}

fn settings(name: &str, spec: &SourceSpec) -> Arc<SourceSettings> {
    let location = match spec.kind() {
        SourceKind::Stdio => Location::Local(LocalServer {
            user_homes: Vec::from_iter(std::env::home_dir()),
            ..LocalServer::default()
        }),
        SourceKind::Http => Location::Remote(spec.url.as_deref().and_then(Destination::of_url)),
        SourceKind::Files => Location::Files,
    };
    let launch = (spec.target(), &spec.env, &spec.cwd, &spec.headers, &spec.sandbox);
    let needs_folder = Json::of(&launch).as_str().contains(FOLDER);
    let settings = SourceSettings::clone(&plan_with(name, spec, Launch::Disabled).settings);
    Arc::new(SourceSettings { location, needs_folder, ..settings })
}

/// A tool that is known only from a catalog.
struct Listed {
    calls: Vec<String>,
}

#[async_trait]
impl Source for Listed {
    async fn run(&self, _: ClearedCall) -> Result<Json, SourceError> {
        Err(not_run())
    }

    fn declared(&self, _: &str) -> &[String] {
        &self.calls
    }
}

fn not_run() -> SourceError {
    SourceError::NeverSent("no tool runs without its server".to_owned())
}

/// The real file tools on an empty folder, so that their boundary holds whether or not the root is
/// on this machine.
fn file_tools(spec: &SourceSpec) -> Result<Vec<ToolSpec>, Problem> {
    let empty =
        TempDir::new().map_err(|error| Problem::io("use", &std::env::temp_dir(), &error))?;
    let deny = spec.deny.clone().unwrap_or_default();
    let settings =
        toolcrib_files::Settings { root: empty.path().into(), deny, ..Default::default() };
    let mut specs =
        toolcrib_files::open(&settings).map_err(|error| Problem::new(error.to_string()))?;
    let (empty, root) = (Arc::new(empty), spec.root.clone().unwrap_or_default());
    for spec in &mut specs {
        let tool = spec.source.clone();
        spec.source = Arc::new(EmptyFolder { tool, root: root.clone(), _empty: empty.clone() });
    }
    Ok(specs)
}

#[derive(Clone)]
struct EmptyFolder {
    tool: Arc<dyn Source>,
    /// The root that it stands for.
    root: String,
    _empty: Arc<TempDir>,
}

#[async_trait]
impl Source for EmptyFolder {
    async fn run(&self, _: ClearedCall) -> Result<Json, SourceError> {
        Err(not_run())
    }

    async fn in_folder(&self, folder: &str) -> Result<Option<Arc<dyn Source>>, SourceError> {
        Ok(Some(Arc::new(Self { root: self.root.replace(FOLDER, folder), ..self.clone() })))
    }

    fn root(&self, folder: &str) -> Option<String> {
        Some(self.root.replace(FOLDER, folder))
    }

    async fn resolve(&self, name: &str, arguments: &Json) -> Result<Json, SourceError> {
        let relative = arguments.replace_scalars(|scalar| {
            let path = (scalar.label() == "path").then(|| scalar.text())?;
            let inside = Path::new(&*path)
                .strip_prefix(&self.root)
                .ok()
                .filter(|_| Path::new(&*path).is_absolute())?;
            Some(Path::new(".").join(inside).to_string_lossy().into_owned())
        });
        self.tool.resolve(name, &relative).await
    }
}
