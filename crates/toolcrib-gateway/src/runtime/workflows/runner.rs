//! One workflow as the gate's tool. It runs in the sandbox, and what it calls goes back to the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use toolcrib_engine::{
    ClearedCall, Gate, MAX_REVIEW_BYTES, Mask, Output, Preview, Source, SourceError,
    SourceSettings, Tool, ToolSpec,
};
use toolcrib_json::{Json, Object};
use toolcrib_policy::Effect;
use toolcrib_policy::guard::{Destination, Guards};
use toolcrib_state::config::Secrets;
use toolcrib_workflow::{Call, Declared, Host, Program, RunError, RunErrorKind, Sandbox, Trace};

use super::SOURCE;
use super::link::{Ready, uses_hosts_or_secrets};

/// The gate's deadline is this much later than the sandbox's, whose error says more.
const GRACE: Duration = Duration::from_secs(5);

/// What all workflows share.
pub(crate) struct RunContext {
    pub sandbox: Sandbox,
    /// Weak, since the gate holds the tools.
    pub gate: Weak<Gate>,
}

/// Where a trial run leaves its trace.
pub(super) type TraceSlot = Arc<Mutex<Option<Trace>>>;

struct Runner {
    run_context: Arc<RunContext>,
    program: Arc<Program>,
    tools: Vec<String>,
    secrets: BTreeMap<String, String>,
    /// Built when an inner call first needs it.
    secrets_mask: OnceLock<Mask>,
    prompt: String,
    /// Whether an empty result gets an explanation. It does not if the workflow changes something
    /// and always runs to its end, since `{}` then means "done".
    explains_empty: bool,
    trace: Option<TraceSlot>,
}

/// With `trace`, the tool is for one trial run.
pub(super) fn tool(
    id: &str,
    ready: &Ready,
    run_context: &Arc<RunContext>,
    secrets: &Secrets,
    trace: Option<TraceSlot>,
) -> Tool {
    let declared = &ready.program.declared;
    let secret = |name: &String| Some((name.clone(), secrets.get(name)?.to_owned()));
    let runner = Runner {
        run_context: run_context.clone(),
        program: ready.program.clone(),
        tools: declared.tools.iter().cloned().collect(),
        secrets: declared.secrets.iter().filter_map(secret).collect(),
        secrets_mask: OnceLock::new(),
        prompt: prompt(id, &ready.reach),
        explains_empty: ready.effect == Effect::Read || ready.program.may_skip_last,
        trace,
    };
    // The inner calls' own sources and rules decide whether those need approval.
    let settings = SourceSettings {
        target: ready.identity.clone(),
        write_approval: false,
        execute_approval: uses_hosts_or_secrets(declared),
        timeout: ready.program.limits.timeout + GRACE,
        guards: Guards::ALL,
        ..SourceSettings::new(SOURCE)
    };
    let mut definition = Object::new().with("name", id);
    for (key, value) in ready.definition.iter() {
        definition.set(key.into_owned(), value.clone());
    }
    let spec = ToolSpec {
        name: id.to_owned(),
        definition: definition.into(),
        effect: Some(ready.effect),
        tags: Vec::new(),
        source: Arc::new(runner),
    };
    Tool::new(&Arc::new(settings), spec, None)
}

fn joined(names: &BTreeSet<String>) -> Option<String> {
    (!names.is_empty()).then(|| names.iter().map(String::as_str).collect::<Vec<_>>().join(", "))
}

/// For the log, since an unsaved script is on record nowhere else.
pub(super) fn describe(ready: &Ready) -> String {
    let Declared { tools, hosts, secrets } = &ready.reach;
    let list = |names| joined(names).unwrap_or_else(|| "none".to_owned());
    let [tools, hosts, secrets] = [tools, hosts, secrets].map(list);
    let digest = &ready.program.digest;
    format!("the script with digest {digest} (tools: {tools}; hosts: {hosts}; secrets: {secrets})")
}

/// `Run the workflow x, which may call a.b, c.d; fetch from example.com`
fn prompt(id: &str, Declared { tools, hosts, secrets }: &Declared) -> String {
    let clause = |(verb, names)| Some(format!("{verb} {}", joined(names)?));
    let capabilities = [("call", tools), ("fetch from", hosts), ("read the secrets", secrets)];
    let capabilities: Vec<_> = capabilities.into_iter().filter_map(clause).collect();
    if capabilities.is_empty() {
        format!("Run the workflow {id}, which only computes")
    } else {
        format!("Run the workflow {id}, which may {}", capabilities.join("; "))
    }
}

#[async_trait]
impl Source for Runner {
    async fn run(&self, outer: ClearedCall) -> Result<Json, SourceError> {
        let RunContext { sandbox, gate } = &*self.run_context;
        let stopping = || SourceError::NeverSent("the gateway is stopping".to_owned());
        let host = InnerCalls { gate: gate.upgrade().ok_or_else(stopping)?, outer: &outer };
        let call = Call {
            arguments: outer.arguments().clone(),
            secrets: self.secrets.clone(),
            depth: outer.depth(),
        };
        let outcome = match &self.trace {
            None => sandbox.run(&self.program, call, &host).await,
            Some(slot) => {
                let trace = sandbox.trace(&self.program, call, &host).await;
                let output = trace.output.clone().unwrap_or(Json::EMPTY_OBJECT);
                let outcome = trace.error.clone().map_or(Ok(output), Err);
                *slot.lock() = Some(trace);
                outcome
            }
        };
        let output = outcome.map_err(|error| failure(&error))?;
        // A calling workflow gets no explanation, since its code may parse the text as JSON.
        let why_empty =
            self.program.why_empty(&output).filter(|_| self.explains_empty && outer.depth() == 0);
        Ok(why_empty.into_iter().fold(Output::json(&output), Output::and_text).into())
    }

    fn declared(&self, _: &str) -> &[String] {
        &self.tools
    }

    fn declares_host(&self, Destination { host, port }: &Destination) -> bool {
        self.program.declares_host(host, *port)
    }

    fn declared_secrets(&self) -> Option<&Mask> {
        let mask = || Mask::new(self.secrets.values().map(String::as_str)).unwrap_or_default();
        (!self.secrets.is_empty()).then(|| self.secrets_mask.get_or_init(mask))
    }

    async fn preview(
        &self,
        _: &str,
        arguments: &Json,
        _: &Mask,
    ) -> Result<Option<Preview>, SourceError> {
        // The gate lets a preview replace arguments that are too large to show, which this one
        // cannot.
        if arguments.as_str().len() > MAX_REVIEW_BYTES {
            return Ok(None);
        }
        Ok(Some(Preview { description: self.prompt.clone(), ..Preview::default() }))
    }
}

fn failure(error: &RunError) -> SourceError {
    match error.kind {
        RunErrorKind::NotStarted => SourceError::NeverSent(error.to_string()),
        RunErrorKind::Arguments => SourceError::Failed(format!("Invalid arguments: {error}")),
        _ => SourceError::Failed(format!("The workflow failed: {error}")),
    }
}

struct InnerCalls<'a> {
    gate: Arc<Gate>,
    outer: &'a ClearedCall,
}

impl Host for InnerCalls<'_> {
    async fn call(&self, tool: &str, arguments: Json) -> Result<Json, String> {
        let result = self.gate.call_inner(self.outer, tool, arguments).await;
        // As a result, so that the script's error names the tool and the line that called it.
        Ok(result.unwrap_or_else(|error| error.to_result()))
    }
}
