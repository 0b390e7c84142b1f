//! The command line. Each of the managing commands is a thin layer over the admin methods,
//! and so works the same with or without a running gateway.

mod admin;
mod api;
mod approvals;
mod check;
mod clients;
mod config;
mod connect;
mod console;
mod grants;
mod impact;
mod import;
mod input;
mod log;
mod login;
mod operators;
mod output;
mod reviews;
mod rules;
mod secrets;
mod serve;
mod sources;
mod status;
mod stdio;
mod store;
mod tools;
mod toolset_entries;
mod toolsets;
mod workflows;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use toolcrib_engine::Problem;
use toolcrib_gateway::import::App;
use toolcrib_gateway::runtime::workflows::WORKER_ARGUMENT;
use toolcrib_state::home::Home;
use tracing::Level;

use self::admin::Admin;
use crate::{logging, platform, runtime};

/// The code with which shells report Ctrl-C.
const INTERRUPTED: u8 = 130;

/// A gateway between AI agents and their tools.
#[derive(Parser)]
#[command(name = "toolcrib", version, max_term_width = 100)]
struct Cli {
    /// The folder that holds the config and the state [default: ~/.toolcrib]
    #[arg(
        long,
        global = true,
        env = "TOOLCRIB_HOME",
        value_name = "FOLDER",
        help_heading = "Global options"
    )]
    home: Option<PathBuf>,
    /// Print data as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway. The first run creates a home
    Serve(serve::Args),
    /// Print a one-time link that signs a browser in to the console
    Console,
    /// Relay to the gateway, for clients that can only start a command
    Stdio(stdio::Args),
    /// Validate the config, start each source, and report what is wrong
    Check,
    #[command(flatten)]
    Managing(Managing),
    /// Move, back up or recover all that a gateway keeps
    #[command(subcommand)]
    Store(store::Command),
    /// Call an admin method by name, or print the API's reference
    Api(api::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum Managing {
    /// Bring in the MCP servers of Claude, Cursor, VS Code, Codex and other apps
    Import(import::Args),
    /// Make a client for an app, and write its entry into the app's config
    Connect(connect::Args),
    /// Undo `connect`
    Disconnect {
        #[arg(value_parser = crate::apps::app_parser())]
        app: App,
        /// Undo `connect --project` for this folder
        #[arg(long)]
        project: bool,
    },
    /// Tell whether the gateway runs, and how its sources are
    Status,
    /// Stop the gateway, once its calls in flight have finished
    Stop,
    /// List the tools, or those that one client sees
    Tools(tools::ListArgs),
    /// Call a tool as a client would
    Call(tools::CallArgs),
    /// Tell what would happen to a call and why, without running it
    Explain(tools::ExplainArgs),
    /// See and decide the calls that wait for a person
    Approvals(approvals::Args),
    /// Search, follow or export the audit log
    Log(log::Args),
    /// Manage where tools come from
    #[command(subcommand)]
    Source(sources::Command),
    /// Manage named selections of tools
    #[command(subcommand)]
    Toolset(toolsets::Command),
    /// Manage agents' identities, grants and tokens
    #[command(subcommand)]
    Client(clients::Command),
    /// Manage the rules that allow, ask about or block calls
    #[command(subcommand)]
    Rule(rules::Command),
    /// Manage the tools that are built as graphs
    #[command(subcommand)]
    Workflow(workflows::Command),
    /// Manage the keys that sources need
    #[command(subcommand)]
    Secret(secrets::Command),
    /// Manage who else may operate the gateway
    #[command(subcommand)]
    Operator(operators::Command),
    /// Show or replace the config as text, also one that several nodes share
    #[command(subcommand)]
    Config(config::Command),
}

/// A command that has already reported its failure returns `Ok` with an exit code.
type Outcome = Result<ExitCode, Problem>;

const DONE: Outcome = Ok(ExitCode::SUCCESS);
const FAILED: Outcome = Ok(ExitCode::FAILURE);

/// Runs the `toolcrib` command.
pub fn main() -> ExitCode {
    // Before any thread exists: a worker confines only its own and those that it starts.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == WORKER_ARGUMENT) {
        return toolcrib_workflow::worker_main();
    }
    let cli = Cli::parse();
    let (format, level, threads) = match &cli.command {
        Command::Serve(args) => (args.log_format, Level::INFO, Some(args.threads)),
        _ => (logging::Format::Text, Level::ERROR, None),
    };
    logging::start(format, level);

    let command = Box::pin(run(cli));
    let outcome = if let Some(threads) = threads {
        platform::tune_allocator(threads);
        runtime::run_with_workers(threads, command)
    } else {
        runtime::run(command)
    };
    let outcome = outcome.unwrap_or_else(|error| Err(Problem::new(error.to_string())));
    outcome.unwrap_or_else(|problem| {
        match format {
            logging::Format::Text => output::report(&problem),
            logging::Format::Json => tracing::error!("{problem}"),
        }
        ExitCode::FAILURE
    })
}

async fn run(Cli { home, json, command }: Cli) -> Outcome {
    let home = Home::locate(home)?;
    // Children have their own process groups and do not get Ctrl-C, so catch it and stop them.
    let stop = platform::stop_requested()
        .map_err(|error| Problem::new(format!("cannot listen for signals: {error}")))?;
    match command {
        Command::Serve(args) => serve::run(home, args, json, stop).await,
        Command::Console => until(stop, console::run(&home, json)).await,
        Command::Stdio(args) => until(stop, stdio::run(&home, args)).await,
        Command::Check => until(stop, check::run(home, json)).await,
        Command::Managing(command) => {
            let work = Admin::with(home, json, async |admin| manage(admin, command).await);
            until(stop, Box::pin(work)).await
        }
        Command::Store(command) => until(stop, store::run(&home, command, json)).await,
        Command::Api(args) => until(stop, api::run(home, args)).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "toolcrib", &mut script);
            output::line(String::from_utf8_lossy(&script).trim_end());
            DONE
        }
    }
}

async fn until(stop: impl Future<Output = ()>, work: impl Future<Output = Outcome>) -> Outcome {
    tokio::select! {
        outcome = work => outcome,
        () = stop => Ok(INTERRUPTED.into()),
    }
}

async fn manage(admin: &Admin, command: Managing) -> Outcome {
    match command {
        Managing::Import(args) => import::run(admin, args).await,
        Managing::Connect(args) => connect::connect(admin, args).await,
        Managing::Disconnect { app, project } => connect::disconnect(admin, app, project).await,
        Managing::Status => status::status(admin).await,
        Managing::Stop => status::stop(admin).await,
        Managing::Tools(args) => tools::list(admin, args).await,
        Managing::Call(args) => tools::call(admin, args).await,
        Managing::Explain(args) => tools::explain(admin, args).await,
        Managing::Approvals(args) => approvals::run(admin, args).await,
        Managing::Log(args) => log::run(admin, args).await,
        Managing::Source(command) => sources::run(admin, command).await,
        Managing::Toolset(command) => toolsets::run(admin, command).await,
        Managing::Client(command) => clients::run(admin, command).await,
        Managing::Rule(command) => rules::run(admin, command).await,
        Managing::Workflow(command) => workflows::run(admin, command).await,
        Managing::Secret(command) => secrets::run(admin, command).await,
        Managing::Operator(command) => operators::run(admin, command).await,
        Managing::Config(command) => config::run(admin, command).await,
    }
}
