//! `toolcrib approvals`

use std::time::Duration;

use toolcrib_engine::{Decision, Problem, State, Status, caller};
use toolcrib_gateway::admin::approvals::standing::{Revoke, Standing};
use toolcrib_gateway::admin::approvals::{Approval, Get, List, Many, One, Resolve, standing};

use super::{Admin, Outcome, input, output, watch};

/// In characters. `show` has the rest.
const LONGEST_CELL: usize = 200;

#[derive(clap::Args)]
pub(super) struct Args {
    /// List also the calls that are decided or over
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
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
        /// Also let this client reach the call's new hosts with any tool, until revoked
        #[arg(long, conflicts_with_all = ["always", "duration"])]
        host: bool,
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

pub(super) async fn run(admin: &Admin, Args { all, command }: Args) -> Outcome {
    let all = all || matches!(command, Some(Command::List { all: true }));
    match command.unwrap_or(Command::List { all: false }) {
        Command::List { .. } => admin.show(list(admin, all).await?, |listed| {
            let row = |it: Approval| {
                let state = state(&it);
                let what = if it.description.starts_with("Call ") {
                    format!("{} {}", it.tool, it.arguments)
                } else {
                    it.description
                };
                [
                    it.id,
                    output::time(it.created_at_ms),
                    caller(&it.client, it.subject.as_deref()),
                    state,
                    shortened(&what),
                ]
            };
            output::table(
                ["ID", "ASKED", "CLIENT", "STATE", "CALL"],
                listed.approvals.into_iter().map(row),
                "No call is waiting.",
            );
        }),
        Command::Show { id } => admin.show(admin.call(Get { id }).await?, |it| show(&it.approval)),
        Command::Allow { id, always, duration, host, note } => {
            let decision = match (always, duration) {
                (true, _) => Decision::AllowAlways,
                (_, Some(_)) => Decision::AllowTool,
                _ if host => Decision::AllowHost,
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
        Command::Watch => watch::run(admin).await,
        Command::Standing => admin.show(admin.call(standing::List::default()).await?, |listed| {
            let row = |it: Standing| {
                let arguments = it.arguments.map_or("any".to_owned(), |it| shortened(it.as_str()));
                let (tool, arguments) = match it.host {
                    Some(host) => ("any".to_owned(), format!("the host {host}")),
                    None => (it.tool, arguments),
                };
                [
                    it.id,
                    caller(&it.client, it.subject.as_deref()),
                    tool,
                    it.answer.by,
                    it.expires_at_ms.map_or("no end".to_owned(), output::time),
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

/// Every page, as one.
pub(super) async fn list(admin: &Admin, all: bool) -> Result<Many, Problem> {
    let page = |after| admin.call(List { all: Some(all), after: Some(after), ..List::default() });
    let mut listed = page(0).await?;
    while let Some(after) = listed.next {
        let mut more = page(after).await?;
        listed.approvals.append(&mut more.approvals);
        listed = Many { approvals: listed.approvals, ..more };
    }
    Ok(listed)
}

pub(super) async fn resolve(admin: &Admin, verdict: Resolve) -> Outcome {
    let done = if verdict.decision == Decision::Deny { "Denied" } else { "Allowed" };
    admin.show(admin.call(verdict).await?, |One { approval }| {
        let caller = caller(&approval.client, approval.subject.as_deref());
        output::line(format!("{done} for {caller}: {}", approval.description));
        if approval.answer.is_some_and(|answer| answer.decision == Decision::AllowHost) {
            output::line(format!("From now on it may reach {}.", output::list(&approval.hosts)));
        }
    })
}

pub(super) fn show(approval: &Approval) {
    let caller = caller(&approval.client, approval.subject.as_deref());
    output::heading(format!("{caller}: {}", approval.description));
    match &approval.diff {
        Some(diff) => output::diff(diff),
        None => output::line(approval.arguments.pretty()),
    }
    for edit in &approval.edits {
        output::heading(format!("From {}, not from a file:", edit.pointers.join(" and ")));
        output::diff(&edit.diff);
    }
    output::line(format!("Tool: {}", approval.tool));
    approval.reasons.iter().for_each(|reason| output::line(format!("Why: {reason}")));
    let standing = match (&approval.answer, approval.state) {
        (Some(answer), _) => {
            format!("{} ({} by {})", state(approval), output::word(&answer.decision), answer.by)
        }
        (None, State::Pending) => format!("pending until {}", output::time(approval.expires_at_ms)),
        (None, _) => state(approval),
    };
    output::line(format!("Approval {}: {standing}", approval.id));
}

/// `finished` is said only of a call that succeeded.
fn state(approval: &Approval) -> String {
    match approval.status {
        None | Some(Status::Ok) => output::word(&approval.state),
        Some(Status::Error) => "failed".to_owned(),
        Some(status) => output::word(&status),
    }
}

/// Marked where it is cut, so that nobody takes a part of a call for all of it.
fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_CELL).and_then(|(end, _)| text.get(..end)) {
        Some(start) => format!("{start}…"),
        None => text.to_owned(),
    }
}
