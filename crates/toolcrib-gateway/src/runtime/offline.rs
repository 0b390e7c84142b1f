//! A gate for a config alone: it has no server, secret or store, and only explains calls.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use toolcrib_engine::{
    ClearedCall, FOLDER_PLACEHOLDER, Gate, LocalServer, Location, NoStore, Problem, SESSION_FOLDER,
    Snapshot, Source, SourceError, SourceSettings, Tool, ToolSpec, with_folder,
};
use toolcrib_json::Json;
use toolcrib_policy::Effect;
use toolcrib_policy::guard::{Destination, Guards};
use toolcrib_sources::Launch;
use toolcrib_state::config::{Secrets, SourceKind, SourceSpec, Variables};
use toolcrib_state::definitions::Definitions;
use toolcrib_state::home::Home;

use toolcrib_workflow::MAX_NESTING;

use super::{listings, plan_with, plans, shapes, workflows};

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

/// Needs a Tokio runtime. Fails for a toolset or a fixed argument's variable that does not exist,
/// since a test that expects a block would pass by mistake.
pub fn gate(definitions: &Definitions, home: &Home, catalog: Catalog) -> Result<Gate, Problem> {
    let config = &definitions.config;
    let mut problems = Vec::new();
    let (clients, _) = listings::build(definitions, None, &mut problems);
    problems.into_iter().next().map_or(Ok(()), Err)?;

    let secrets = Secrets::default();
    let mut variables = Variables::new(&secrets);
    let (mut tools, mut upstreams) = (Vec::new(), HashMap::new());
    for (name, spec) in config.spec.sources.iter().filter(|(_, spec)| spec.enabled != Some(false)) {
        let mut settings = settings(name, spec);
        let mut unresolved = shapes::apply(&mut settings, spec, &mut variables).into_iter();
        if let Some(reference) = unresolved.find(|reference| !reference.is_credential) {
            return Err(reference.locate(config, name, "cannot be tested"));
        }
        let settings = Arc::new(settings);
        if let Some(root) = &spec.root {
            // Only an absolute path in a test needs it.
            let root = variables.expand_for(root, false, true).unwrap_or_else(|_| root.clone());
            let resolved =
                (!root.starts_with(FOLDER_PLACEHOLDER)).then(|| home.resolve(&root).ok()).flatten();
            let root = resolved.map_or(root, |path| path.to_string_lossy().into_owned());
            tools.extend(
                file_tools(spec, &root)?.into_iter().map(|spec| Tool::new(&settings, spec, None)),
            );
        } else {
            upstreams.insert(name.as_str(), settings);
        }
    }
    let mut saved = Vec::new();
    for entry in catalog.tools {
        let source = entry.id.split('.').next().unwrap_or_default();
        match upstreams.get(source) {
            Some(settings) => tools.push(entry.into_tool(settings, None)),
            None if source == workflows::SOURCE => saved.push(entry),
            None => {}
        }
    }
    add_workflows(&mut tools, saved);
    let catalog = tools.into_iter().map(Arc::new).collect();
    let snapshot = Snapshot::new(catalog, clients, config.rules.clone(), Arc::default());
    let snapshot = Arc::new(snapshot.with_home(Arc::new(plans::own_home(config, home))));
    Ok(Gate::new(Arc::new(NoStore), move || snapshot.clone()))
}

/// Each has the strongest effect of what it calls, and is no tool if one of those is missing.
fn add_workflows(tools: &mut Vec<Tool>, mut saved: Vec<Entry>) {
    for _ in 0..MAX_NESTING {
        let effects: HashMap<_, _> =
            tools.iter().map(|tool| (tool.id().to_string(), tool.facts.effect)).collect();
        for entry in
            saved.extract_if(.., |entry| entry.calls.iter().all(|id| effects.contains_key(id)))
        {
            let own = match entry.asks {
                Some(true) => Effect::Execute,
                Some(false) => Effect::Read,
                None => entry.effect.unwrap_or(Effect::Unknown),
            };
            let effect =
                entry.calls.iter().filter_map(|id| effects.get(id).copied()).fold(own, Ord::max);
            let settings = SourceSettings {
                write_approval: entry.asks.is_none(),
                execute_approval: entry.asks.unwrap_or(true),
                guards: Guards::ALL,
                ..SourceSettings::new(workflows::SOURCE)
            };
            tools.push(entry.into_tool(&Arc::new(settings), Some(effect)));
        }
    }
}

impl Entry {
    fn into_tool(self, settings: &Arc<SourceSettings>, effect: Option<Effect>) -> Tool {
        let Self { id, definition, calls, .. } = self;
        let name = id.split_once('.').unwrap_or_default().1.to_owned();
        let source = Arc::new(Listed { calls });
        Tool::new(settings, ToolSpec { name, definition, effect, tags: Vec::new(), source }, None)
    }
}

fn settings(name: &str, spec: &SourceSpec) -> SourceSettings {
    let location = match spec.kind() {
        SourceKind::Stdio => Location::Local(LocalServer {
            user_homes: Vec::from_iter(std::env::home_dir()),
            ..LocalServer::default()
        }),
        SourceKind::Http => Location::Remote(spec.url.as_deref().and_then(Destination::of_url)),
        SourceKind::Files => Location::Files,
    };
    let launch = (spec.target(), &spec.env, &spec.cwd, &spec.headers, &spec.sandbox);
    let needs_folder = Json::of(&launch).as_str().contains(SESSION_FOLDER);
    let settings = SourceSettings::clone(&plan_with(name, spec, Launch::Disabled).settings);
    SourceSettings { location, needs_folder, ..settings }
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
fn file_tools(spec: &SourceSpec, root: &str) -> Result<Vec<ToolSpec>, Problem> {
    let empty =
        TempDir::new().map_err(|error| Problem::io("use", &std::env::temp_dir(), &error))?;
    let deny = spec.deny.clone().unwrap_or_default();
    let settings =
        toolcrib_files::Settings { root: empty.path().into(), deny, ..Default::default() };
    let mut specs =
        toolcrib_files::open(&settings).map_err(|error| Problem::new(error.to_string()))?;
    let empty = Arc::new(empty);
    for spec in &mut specs {
        let tool = spec.source.clone();
        let required =
            spec.definition.get("inputSchema").and_then(|schema| schema.get("required")?.to().ok());
        spec.source = Arc::new(EmptyFolder {
            tool,
            required: required.unwrap_or_default(),
            root: root.to_owned(),
            _empty: empty.clone(),
        });
    }
    Ok(specs)
}

#[derive(Clone)]
struct EmptyFolder {
    tool: Arc<dyn Source>,
    required: Vec<String>,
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
        Ok(Some(Arc::new(Self { root: with_folder(&self.root, folder), ..self.clone() })))
    }

    fn root(&self, folder: &str) -> Option<String> {
        Some(with_folder(&self.root, folder))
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
        // A test of a path need not spell out a file's text.
        let mut members = relative.object().unwrap_or_default();
        for name in self.required.iter().filter(|name| *name != "path") {
            if members.get(name).is_none() {
                members.set(name.clone(), name.as_str());
            }
        }
        self.tool.resolve(name, &members.into()).await
    }
}
