//! `toolcrib approvals`

mod actions;
mod watch;

use std::time::Duration;

use toolcrib_engine::{Decision, SimilarScope, State, caller};
use toolcrib_gateway::admin::approvals::standing::{self, Revoke, Standing};
use toolcrib_gateway::admin::approvals::{Approval, Get, One, Resolve};

use self::actions::{list, list_scopes, resolve, show, state};
use super::{Admin, Outcome, input, output};

/// `approvals show` prints the whole call.
const MAX_CELL_CHARS: usize = 200;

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
        /// Also any call of this tool by this client, for this long, such as 15m. With --similar, how long that lasts
        #[arg(long = "for", value_name = "TIME", value_parser = input::duration, conflicts_with = "always")]
        duration: Option<Duration>,
        /// Also let this client reach the call's new hosts with any tool, until revoked
        #[arg(long, conflicts_with_all = ["always", "duration"])]
        host: bool,
        /// Also similar calls: folder, recipient, source or tool. Without a scope, list those on offer
        #[arg(long, value_name = "SCOPE", value_parser = input::variant::<SimilarScope>, conflicts_with_all = ["always", "host"])]
        #[expect(clippy::option_option, reason = "the option's value is optional")]
        similar: Option<Option<SimilarScope>>,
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
    match command.unwrap_or(Command::List { all }) {
        Command::List { all: own } => admin.show(list(admin, all || own).await?, |listed| {
            let row = |approval: Approval| {
                let state = state(&approval);
                let what = if approval.has_preview {
                    approval.description
                } else {
                    format!("{} {}", approval.tool, approval.arguments)
                };
                [
                    approval.id,
                    output::time(approval.created_at_ms),
                    caller(&approval.client, approval.subject.as_deref()),
                    state,
                    output::truncated(&what, MAX_CELL_CHARS),
                ]
            };
            let header = ["ID", "ASKED", "CLIENT", "STATE", "CALL"];
            output::table(header, listed.approvals.into_iter().map(row), "No call is waiting.");
        }),
        Command::Show { id } => admin.show(admin.call(Get { id }).await?, |One { approval }| {
            show(&approval);
            for similar in approval.similar.iter().filter(|_| approval.state == State::Pending) {
                output::line(format!("--similar {}: {}", similar.scope, similar.description));
            }
        }),
        Command::Allow { id, similar: Some(None), .. } => list_scopes(admin, id).await,
        Command::Allow { id, always, duration, host, similar, note } => {
            let scope = similar.flatten();
            let decision = match (always, duration) {
                _ if scope.is_some() => Decision::AllowSimilar,
                (true, _) => Decision::AllowAlways,
                (_, Some(_)) => Decision::AllowTool,
                _ if host => Decision::AllowHost,
                _ => Decision::AllowOnce,
            };
            let for_seconds = duration.map(|duration| duration.as_secs());
            resolve(admin, Resolve { id, decision, note, scope, for_seconds }).await
        }
        Command::Deny { id, note } => {
            resolve(
                admin,
                Resolve { id, decision: Decision::Deny, note, scope: None, for_seconds: None },
            )
            .await
        }
        Command::Watch => watch::run(admin).await,
        Command::Standing => admin.show(admin.call(standing::List::default()).await?, |listed| {
            let row = |standing: Standing| {
                let arguments = standing.arguments.map_or("any".to_owned(), |json| {
                    output::truncated(json.as_str(), MAX_CELL_CHARS)
                });
                let (tool, arguments) = match (standing.host, standing.similar) {
                    (Some(host), _) => ("any".to_owned(), format!("the host {host}")),
                    (_, Some(similar)) => ("similar".to_owned(), similar),
                    _ => {
                        (standing.tool, arguments + &output::in_folder(standing.folder.as_deref()))
                    }
                };
                [
                    standing.id,
                    caller(&standing.client, standing.subject.as_deref()),
                    tool,
                    standing.answer.by,
                    standing.expires_at_ms.map_or("no end".to_owned(), output::time),
                    arguments,
                ]
            };
            let header = ["ID", "CLIENT", "TOOL", "BY", "UNTIL", "ARGUMENTS"];
            output::table(header, listed.standing.into_iter().map(row), "No standing approvals.");
        }),
        Command::Revoke { id } => {
            admin.show_removal("approval", &id, admin.call(Revoke { id: id.clone() }).await?)
        }
    }
}
