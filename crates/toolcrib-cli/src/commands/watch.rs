//! `toolcrib approvals watch`

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;
use toolcrib_engine::{Decision, Problem, State};
use toolcrib_gateway::admin::approvals::{Approval, Get, Resolve};
use toolcrib_json::Json;

use super::approvals::{list, resolve, show};
use super::{Admin, DONE, Outcome, input, output};

const INTERVAL: Duration = Duration::from_millis(250);
/// After a question is taken away, so that an answer on its way does not meet the next one.
const BREATH: Duration = Duration::from_secs(2);
/// Lines that are read ahead of the questions.
const MOST_LINES: usize = 4096;

/// With `--json` it asks nothing, and prints a line for each new approval.
pub(super) async fn run(admin: &Admin) -> Outcome {
    let mut pending = list(admin, false).await?.approvals;
    output::aside("Waiting for calls. Ctrl-C ends this.");
    let mut keyboard = (!admin.json).then(Keyboard::new);
    let (mut seen, mut outage) = (HashSet::new(), Outage::default());
    loop {
        let waiting: HashSet<_> = pending.iter().map(|approval| &approval.id).collect();
        seen.retain(|id| waiting.contains(id));
        match (pending.iter().find(|approval| seen.insert(approval.id.clone())), &mut keyboard) {
            (None, _) => sleep(INTERVAL).await,
            (Some(approval), None) => {
                output::line(Json::of(approval));
                continue;
            }
            (Some(approval), Some(keyboard)) => {
                output::line("");
                // The list leaves out the edits.
                let whole = admin.call(Get { id: approval.id.clone() }).await;
                show(whole.as_ref().map_or(approval, |it| &it.approval));
                let is_live = keyboard.is_live;
                tokio::select! {
                    verdict = ask(keyboard, approval) => match verdict {
                        Ok(Some(it)) => drop(resolve(admin, it).await.inspect_err(output::report)),
                        Ok(None) => {}
                        Err(EndOfInput) => return DONE,
                    },
                    state = settled(admin, &approval.id), if is_live => {
                        output::aside(format!("\nIt no longer waits: {}.", output::word(&state)));
                        sleep(BREATH).await;
                    }
                }
            }
        }
        match outage.weather(list(admin, false).await) {
            Some(listed) => pending = listed.approvals,
            None => pending.retain(|approval| seen.contains(&approval.id)),
        }
    }
}

/// Lets a command that keeps asking outlast a restart of the gateway.
#[derive(Default)]
pub(super) struct Outage(Option<Problem>);

impl Outage {
    /// Reports a failure only when it begins.
    pub(super) fn weather<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        let problem = result.as_ref().err().map(|it| Problem { hint: None, ..it.clone() });
        problem.iter().filter(|_| problem != self.0).for_each(output::warn);
        self.0 = problem;
        result.ok()
    }
}

/// Waits until someone else has decided, or the approval has ended.
async fn settled(admin: &Admin, id: &str) -> State {
    loop {
        sleep(INTERVAL).await;
        match admin.call(Get { id: id.to_owned() }).await {
            Ok(it) if it.approval.state != State::Pending => return it.approval.state,
            _ => {}
        }
    }
}

struct EndOfInput;

/// Standard input, read by a thread, since a question can be taken away and a read cannot.
struct Keyboard {
    lines: mpsc::Receiver<String>,
    /// Whether a person types, as opposed to a script.
    is_live: bool,
}

impl Keyboard {
    fn new() -> Self {
        let (typed, lines) = mpsc::channel(MOST_LINES);
        std::thread::spawn(move || {
            std::io::stdin()
                .lines()
                .map_while(Result::ok)
                .try_for_each(|it| typed.blocking_send(it))
        });
        Self { lines, is_live: input::is_interactive() }
    }

    /// What a person typed before the question was on the screen is no answer to it.
    async fn answer(&mut self, prompt: &str) -> Result<String, EndOfInput> {
        while self.is_live && self.lines.try_recv().is_ok() {}
        let _ = console::Term::stderr().write_str(prompt);
        self.lines.recv().await.map(|line| line.trim().to_owned()).ok_or(EndOfInput)
    }
}

/// `None` leaves the approval pending.
async fn ask(keyboard: &mut Keyboard, approval: &Approval) -> Result<Option<Resolve>, EndOfInput> {
    let (id, has_hosts) = (&approval.id, !approval.hosts.is_empty());
    let host = if has_hosts {
        format!("  [h] always {}", output::list(&approval.hosts))
    } else {
        String::new()
    };
    let choices =
        format!("[y] allow once  [a] always{host}  [t] this tool for a time  [n] deny  [s] skip: ");
    let verdict = |decision, note, duration: Option<Duration>| {
        let for_seconds = duration.map(|it| it.as_secs());
        Ok(Some(Resolve { id: id.clone(), decision, note, for_seconds }))
    };
    loop {
        match keyboard.answer(&choices).await?.to_lowercase().as_str() {
            "y" | "yes" => return verdict(Decision::AllowOnce, None, None),
            "a" | "always" => return verdict(Decision::AllowAlways, None, None),
            "h" | "host" if has_hosts => return verdict(Decision::AllowHost, None, None),
            "t" => match input::duration(&keyboard.answer("For how long (such as 15m)? ").await?) {
                Ok(duration) => return verdict(Decision::AllowTool, None, Some(duration)),
                Err(cause) => output::report(&Problem::new(cause)),
            },
            "n" | "no" => {
                let note = keyboard.answer("A note for the model, if any: ").await.ok();
                return verdict(Decision::Deny, note, None);
            }
            "s" | "skip" => return Ok(None),
            _ => {}
        }
    }
}
