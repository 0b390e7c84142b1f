//! `toolcrib approvals watch`

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;
use toolcrib_engine::{Decision, Problem, State};
use toolcrib_gateway::admin::approvals::{Approval, Get, Resolve};
use toolcrib_json::Json;

use super::actions::{lifetime, list, resolve, show};
use crate::commands::admin::Outage;
use crate::commands::{Admin, DONE, Outcome, input, output};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// So that a late answer to a withdrawn question is not applied to the next one.
const PAUSE_AFTER_WITHDRAWAL: Duration = Duration::from_secs(2);
/// Lines that are read ahead of the questions.
const MAX_BUFFERED_LINES: usize = 4096;

/// With `--json` it asks nothing, and prints a line for each new approval.
pub(super) async fn run(admin: &Admin) -> Outcome {
    let mut pending = list(admin, false).await?.approvals;
    output::note("Waiting for calls. Ctrl-C ends this.");
    let mut reader = (!admin.json).then(LineReader::new);
    let (mut seen, mut outage) = (HashSet::new(), Outage::default());
    loop {
        let waiting: HashSet<_> = pending.iter().map(|approval| &approval.id).collect();
        seen.retain(|id| waiting.contains(id));
        match (pending.iter().find(|approval| seen.insert(approval.id.clone())), &mut reader) {
            (None, _) => sleep(POLL_INTERVAL).await,
            (Some(approval), None) => {
                output::line(Json::of(approval));
                continue;
            }
            (Some(approval), Some(reader)) => {
                output::line("");
                // The list leaves out the edits.
                let whole = admin.call(Get { id: approval.id.clone() }).await;
                show(whole.as_ref().map_or(approval, |one| &one.approval));
                let is_interactive = reader.is_interactive;
                tokio::select! {
                    resolution = ask(reader, approval) => match resolution {
                        Ok(Some(resolution)) => drop(resolve(admin, resolution).await.inspect_err(output::report)),
                        Ok(None) => {}
                        Err(EndOfInput) => return DONE,
                    },
                    state = settled(admin, &approval.id), if is_interactive => {
                        output::note(format!("\nIt no longer waits: {}.", output::variant_name(&state)));
                        sleep(PAUSE_AFTER_WITHDRAWAL).await;
                    }
                }
            }
        }
        match outage.observe(list(admin, false).await) {
            Some(listed) => pending = listed.approvals,
            None => pending.retain(|approval| seen.contains(&approval.id)),
        }
    }
}

/// Waits until someone else has decided, or the approval has ended.
async fn settled(admin: &Admin, id: &str) -> State {
    loop {
        sleep(POLL_INTERVAL).await;
        match admin.call(Get { id: id.to_owned() }).await {
            Ok(one) if one.approval.state != State::Pending => return one.approval.state,
            _ => {}
        }
    }
}

struct EndOfInput;

/// Reads standard input on a thread, because a prompt can be cancelled and a read cannot.
struct LineReader {
    lines: mpsc::Receiver<String>,
    /// Whether a person types, as opposed to a script.
    is_interactive: bool,
}

impl LineReader {
    fn new() -> Self {
        let (typed, lines) = mpsc::channel(MAX_BUFFERED_LINES);
        std::thread::spawn(move || {
            let mut stdin = std::io::stdin().lines().map_while(Result::ok);
            stdin.try_for_each(|line| typed.blocking_send(line))
        });
        Self { lines, is_interactive: input::is_interactive() }
    }

    /// Prompts for a line. On a terminal, it first discards what was typed before the prompt.
    async fn answer(&mut self, prompt: &str) -> Result<String, EndOfInput> {
        while self.is_interactive && self.lines.try_recv().is_ok() {}
        let _ = console::Term::stderr().write_str(prompt);
        self.lines.recv().await.map(|line| line.trim().to_owned()).ok_or(EndOfInput)
    }
}

/// `None` leaves the approval pending.
async fn ask(reader: &mut LineReader, approval: &Approval) -> Result<Option<Resolve>, EndOfInput> {
    let (id, has_hosts) = (&approval.id, !approval.hosts.is_empty());
    let host = if has_hosts {
        format!("  [h] always {}", output::list(&approval.hosts))
    } else {
        String::new()
    };
    let scopes = (1..).zip(&approval.similar).map(|(key, similar): (usize, _)| {
        let (lifetime, covered) = (lifetime(similar), &similar.description);
        format!("[{key}] allow, and for up to {lifetime}: {covered}\n")
    });
    let scopes: String = scopes.collect();
    let choices = format!(
        "{scopes}[y] allow once  [a] always{host}  [t] this tool for a time  [n] deny  [s] skip: "
    );
    let resolution = |decision, note, duration: Option<Duration>| {
        let for_seconds = duration.map(|duration| duration.as_secs());
        Ok(Some(Resolve { id: id.clone(), decision, note, scope: None, for_seconds }))
    };
    loop {
        match reader.answer(&choices).await?.to_lowercase().as_str() {
            "y" | "yes" => return resolution(Decision::AllowOnce, None, None),
            "a" | "always" => return resolution(Decision::AllowAlways, None, None),
            "h" | "host" if has_hosts => return resolution(Decision::AllowHost, None, None),
            "t" => match input::duration(&reader.answer("For how long (such as 15m)? ").await?) {
                Ok(duration) => return resolution(Decision::AllowTool, None, Some(duration)),
                Err(cause) => output::report(&Problem::new(cause)),
            },
            "n" | "no" => {
                let note = reader.answer("A note for the model, if any: ").await.ok();
                return resolution(Decision::Deny, note, None);
            }
            "s" | "skip" => return Ok(None),
            typed => {
                let index = typed.parse::<usize>().ok().and_then(|key| key.checked_sub(1));
                if let Some(similar) = index.and_then(|index| approval.similar.get(index)) {
                    let (decision, scope) = (Decision::AllowSimilar, Some(similar.scope));
                    return Ok(Some(Resolve {
                        id: id.clone(),
                        decision,
                        note: None,
                        scope,
                        for_seconds: None,
                    }));
                }
            }
        }
    }
}
