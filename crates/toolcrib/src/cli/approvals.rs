//! `toolcrib approvals`

use std::collections::HashSet;
use std::time::Duration;

use toolcrib_engine::{Decision, State};
use toolcrib_json::Json;

use super::{Admin, DONE, Outcome, input, output};
use crate::admin::approvals::{Approval, Get, List, ListStanding, One, Resolve, Revoke, Standing};
use crate::problem::Problem;

const WATCH_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the calls that wait. This is the default
    List {
        /// Also those that are decided or over
        #[arg(long)]
        all: bool,
    },
    /// Show what a call would do, and why it was held
    Show { id: String },
    /// Let a call run, once
    Allow {
        id: String,
        /// Also whenever this client repeats it with the same arguments, until revoked
        #[arg(long)]
        always: bool,
        /// Also any call of this tool by this client, for this long, such as 15m
        #[arg(long = "for", value_name = "TIME", value_parser = input::duration, conflicts_with = "always")]
        duration: Option<Duration>,
        /// For the record
        #[arg(long)]
        note: Option<String>,
    },
    /// Refuse a call
    Deny {
        id: String,
        /// Tells the model why, or what to do instead
        #[arg(long)]
        note: Option<String>,
    },
    /// Show each call as it arrives, and ask what to do with it
    Watch,
    /// List the answers that also cover later calls
    Standing,
    /// Take back a standing approval, or one that has not been used yet
    Revoke { id: String },
}

pub(super) async fn run(admin: &Admin, command: Option<Command>) -> Outcome {
    match command.unwrap_or(Command::List { all: false }) {
        Command::List { all } => admin.show(admin.call(List { all: Some(all) }).await?, |listed| {
            let row = |it: Approval| {
                let what = if it.description.starts_with("Call ") {
                    format!("{} {}", it.tool, it.arguments)
                } else {
                    it.description
                };
                [
                    it.id,
                    output::time(it.created_at_ms),
                    it.client,
                    output::word(&it.state),
                    what.chars().take(200).collect(),
                ]
            };
            output::table(
                ["ID", "ASKED", "CLIENT", "STATE", "CALL"],
                listed.approvals.into_iter().map(row),
                "No call is waiting.",
            );
            listed.truncated.iter().for_each(|_| output::aside("Older ones are left out."));
        }),
        Command::Show { id } => admin.show(admin.call(Get { id }).await?, |it| show(&it.approval)),
        Command::Allow { id, always, duration, note } => {
            let decision = match (always, duration) {
                (true, _) => Decision::AllowAlways,
                (_, Some(_)) => Decision::AllowTool,
                _ => Decision::AllowOnce,
            };
            resolve(
                admin,
                Resolve { id, decision, note, for_seconds: duration.map(|it| it.as_secs()) },
            )
            .await
        }
        Command::Deny { id, note } => {
            resolve(admin, Resolve { id, decision: Decision::Deny, note, for_seconds: None }).await
        }
        Command::Watch => watch(admin).await,
        Command::Standing => admin.show(admin.call(ListStanding {}).await?, |listed| {
            let row = |it: Standing| {
                let arguments = it
                    .arguments
                    .map_or("any".to_owned(), |it| it.as_str().chars().take(200).collect());
                [
                    it.id,
                    it.client,
                    it.tool,
                    it.answer.by,
                    it.expires_at_ms.map_or("revoked".to_owned(), output::time),
                    arguments,
                ]
            };
            output::table(
                ["ID", "CLIENT", "TOOL", "BY", "UNTIL", "ARGUMENTS"],
                listed.standing.into_iter().map(row),
                "No standing approvals.",
            );
        }),
        Command::Revoke { id } => {
            output::removal(admin, "approval", &id, admin.call(Revoke { id: id.clone() }).await?)
        }
    }
}

async fn resolve(admin: &Admin, verdict: Resolve) -> Outcome {
    let done = if verdict.decision == Decision::Deny { "Denied" } else { "Allowed" };
    admin.show(admin.call(verdict).await?, |One { approval }| {
        output::line(format!("{done} for {}: {}", approval.client, approval.description));
    })
}

fn show(approval: &Approval) {
    output::heading(format!("{}: {}", approval.client, approval.description));
    match &approval.diff {
        Some(diff) => output::diff(diff),
        None => output::line(approval.arguments.pretty()),
    }
    output::line(format!("Tool: {}", approval.tool));
    approval.reasons.iter().for_each(|reason| output::line(format!("Why: {reason}")));
    let standing = match (&approval.answer, approval.state) {
        (Some(answer), state) => format!(
            "{} ({} by {})",
            output::word(&state),
            output::word(&answer.decision),
            answer.by
        ),
        (None, State::Pending) => format!("pending until {}", output::time(approval.expires_at_ms)),
        (None, state) => output::word(&state),
    };
    output::line(format!("Approval {}: {standing}", approval.id));
}

/// With `--json` it asks nothing, and prints a line for each new approval.
async fn watch(admin: &Admin) -> Outcome {
    output::aside("Waiting for calls. Ctrl-C ends this.");
    let mut seen = HashSet::new();
    loop {
        let pending = admin.call(List::default()).await?.approvals;
        seen.retain(|id| pending.iter().any(|approval| approval.id == *id));
        let Some(approval) = pending.iter().find(|approval| seen.insert(approval.id.clone()))
        else {
            tokio::time::sleep(WATCH_INTERVAL).await;
            continue;
        };
        if admin.json {
            output::line(Json::of(approval));
            continue;
        }
        output::line("");
        show(approval);
        match ask(&approval.id).await {
            Ok(Some(verdict)) => drop(resolve(admin, verdict).await.inspect_err(output::report)),
            Ok(None) => {}
            Err(EndOfInput) => return DONE,
        }
    }
}

struct EndOfInput;

/// `None` leaves the approval pending.
async fn ask(id: &str) -> Result<Option<Resolve>, EndOfInput> {
    let answer = async |prompt| input::answer(prompt).await.ok_or(EndOfInput);
    let verdict = |decision| Resolve { id: id.to_owned(), decision, note: None, for_seconds: None };
    loop {
        return Ok(Some(
            match answer(
                "[y] allow once  [a] always  [t] this tool for a time  [n] deny  [s] skip: ",
            )
            .await?
            .to_lowercase()
            .as_str()
            {
                "y" | "yes" => verdict(Decision::AllowOnce),
                "a" | "always" => verdict(Decision::AllowAlways),
                "t" => match input::duration(&answer("For how long (such as 15m)? ").await?) {
                    Ok(duration) => Resolve {
                        for_seconds: Some(duration.as_secs()),
                        ..verdict(Decision::AllowTool)
                    },
                    Err(cause) => {
                        output::report(&Problem::new(cause));
                        continue;
                    }
                },
                "n" | "no" => Resolve {
                    note: input::answer("A note for the model, if any: ").await,
                    ..verdict(Decision::Deny)
                },
                "s" | "skip" => return Ok(None),
                _ => continue,
            },
        ));
    }
}
