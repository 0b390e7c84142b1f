//! What is wrong with the saved workflows, for `check`, the log and the console.

use toolcrib_engine::Problem;
use toolcrib_sources::{Health, InForce};
use toolcrib_workflow::{Compiled, Confinement, Fault, FaultKind};

use crate::runtime::workflows::SOURCE;
use crate::runtime::{Gateway, Setup};

/// At most one error for each workflow.
pub(super) fn find(gateway: &Gateway) -> Vec<Problem> {
    let InForce { setup, snapshot, derived: linked } = &*gateway.in_force();
    let mut found: Vec<_> = linked.folder.problem.iter().cloned().collect();
    for (id, workflow) in linked.folder.iter() {
        let problems = match (workflow, linked.readiness(id)) {
            (Err(unreadable), _) => {
                vec![unreadable.clone().about(&format!("workflow `{id}` is off"))]
            }
            (Ok(_), Some(Err(faults))) => draft(gateway, id, faults).into_iter().collect(),
            (Ok(workflow), _) => secret_problems(setup, id, workflow),
        };
        found.extend(problems.into_iter().map(|problem| {
            let message = snapshot.mask().text(&problem.message).into_owned();
            linked.folder.locate(Problem { message, ..problem }, id)
        }));
    }
    found
}

fn draft(gateway: &Gateway, id: &str, faults: &[Fault]) -> Option<Problem> {
    // A tool that is missing now may be there once every source has started.
    let mut healths = gateway.sources.all().into_iter().map(|source| source.health());
    let is_early = healths.any(|health| matches!(health, Health::Idle | Health::Starting));
    let first = faults.iter().find(|fault| !is_early || fault.kind != FaultKind::UnknownTool)?;
    let problem = Problem::new(format!("workflow `{id}` is not offered as a tool: {first}"));
    Some(problem.terminal_hint(format!("`toolcrib {SOURCE} check {id}` lists its faults")))
}

fn secret_problems(setup: &Setup, id: &str, workflow: &Compiled) -> Vec<Problem> {
    let declared = workflow.program.iter().flat_map(|program| &program.declared.secrets);
    let unset = declared.filter(|name| setup.definitions.secrets.get(name).is_none()).map(|name| {
        Problem::new(format!("workflow `{id}` cannot run: the secret `{name}` is not set"))
            .hint(format!("store it with `toolcrib secret set {name}`"))
    });
    let written = workflow.definition.json();
    let pasted = (setup.mask.json(written.clone()) != written).then(|| {
        Problem::warning(format!("workflow `{id}` holds a secret's value in plain text"))
            .hint("list the secret in `secrets`, and read it as `secrets[\"NAME\"]`")
    });
    unset.chain(pasted).collect()
}

/// Starts a worker, if there are workflows, and reports what this system cannot deny it.
pub async fn in_sandbox(gateway: &Gateway) -> Option<Problem> {
    gateway.in_force().derived.folder.iter().next().map(drop)?;
    let Confinement { files, tcp, udp } = match gateway.run_context.sandbox.confinement().await {
        Ok(confinement) => confinement,
        Err(error) => return Some(Problem::new(format!("no workflow can run: {error}"))),
    };
    let abilities = [(files, "files"), (tcp, "TCP"), (udp, "UDP")];
    let open: Vec<_> =
        abilities.into_iter().filter(|(is_denied, _)| !is_denied).map(|(_, what)| what).collect();
    open.first()?;
    let problem = Problem::warning(format!(
        "this system does not keep workflows' worker processes from using {}",
        open.join(", ")
    ));
    Some(problem.hint("scripts cannot reach these unless the JavaScript engine has a flaw; see docs/reference/workflow-sandbox.md"))
}
