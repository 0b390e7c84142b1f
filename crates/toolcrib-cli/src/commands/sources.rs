//! `toolcrib source`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolcrib_engine::Problem;
use toolcrib_engine::credentials::Mark;
use toolcrib_gateway::admin::sources::{
    Add, GetLog, GetStatus, List, Remove, Restart, Source, Update, login_status, profiles,
};
use toolcrib_gateway::admin::{self, Patch, status};
use toolcrib_state::config::{ProfileSpec, SourceSpec};

use super::{Admin, Outcome, grants, input, login, output, reviews, tools};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the sources and their health
    List,
    /// Add an MCP server or a folder, start it, and show its tools
    #[command(after_help = "Examples:\n  toolcrib source add git -- uvx mcp-server-git\n  \
        toolcrib source add tracker --url https://example.com/mcp --header 'Authorization: Bearer ${secret:tracker}'\n  \
        toolcrib source add notes --root ~/notes --read-only")]
    // The generated line would put the name last, where it counts as part of the command.
    #[command(
        override_usage = "toolcrib source add [OPTIONS] <NAME> <--url <URL>|--root <FOLDER>|-- <COMMAND>...>"
    )]
    Add(AddArgs),
    /// Start a source if need be, and show its health and tools
    Show { name: String },
    /// Show what a source has written lately, and why it failed
    Log { name: String },
    /// Change a source's settings
    #[command(
        after_help = "Examples:\n  toolcrib source update git --set timeout_seconds=60 --set env.LANG=C --unset pin\n  \
        toolcrib source update git --set tools.git_log.name=history --set tools.git_log.fixed.max_count=20\n  \
        toolcrib source update tracker --secret headers.X-Team"
    )]
    Update {
        name: String,
        /// A key of the config and its value. Repeat for several
        #[arg(long, value_name = "KEY=VALUE", value_parser = input::pair, required_unless_present_any = ["unset", "secrets"])]
        set: Vec<(String, String)>,
        /// A key to remove. Repeat for several
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
        #[command(flatten)]
        secret_args: SecretArgs,
    },
    /// List the profiles of well-known servers
    Profiles,
    /// Start a source afresh
    Restart { name: String },
    /// Log in to a server that wants OAuth, in a browser
    Login(login::Args),
    /// Forget a login, and revoke it
    Logout(login::Target),
    /// See and accept tools, prompts and instructions that are new or have changed
    Review(reviews::Args),
    /// Remove a source
    Remove { name: String },
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("kind").required(true).args(["command", "url", "root"])))]
pub(super) struct AddArgs {
    name: String,
    /// The server's command and arguments, after --
    #[arg(last = true)]
    command: Vec<String>,
    /// A variable for the command. Repeat for several
    #[arg(long, value_name = "KEY=VALUE", value_parser = input::pair)]
    env: Vec<(String, String)>,
    /// The command's working folder
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<PathBuf>,
    /// The endpoint of a server that speaks HTTP
    #[arg(long)]
    url: Option<String>,
    /// A header for that endpoint. Repeat for several
    #[arg(long = "header", value_name = "NAME: VALUE", value_parser = input::header)]
    headers: Vec<(String, String)>,
    /// A folder to offer through the file tools
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// A profile's name, or false for none. By default that of its package or URL
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Hide and block every tool that is not a read
    #[arg(long)]
    read_only: bool,
    /// Start it for each running agent, in that agent's folder
    #[arg(long)]
    per_session: bool,
    #[command(flatten)]
    secret_args: SecretArgs,
}

#[derive(clap::Args)]
pub(super) struct SecretArgs {
    /// Move a value, or that part of it, to the secret store: env.NAME, headers.NAME, args.N (from
    /// 0) or url. Repeat for several
    #[arg(long = "secret", value_name = "SETTING[=PART]")]
    secrets: Vec<String>,
}

impl SecretArgs {
    fn parsed(&self) -> Vec<Mark> {
        let mark = |typed: &String| match typed.split_once('=') {
            Some((setting, part)) => Mark { setting: setting.into(), part: Some(part.into()) },
            None => Mark { setting: typed.clone(), part: None },
        };
        self.secrets.iter().map(mark).collect()
    }
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    match command {
        Command::List => admin.show(admin.call(List { wait: None }).await?, |listed| {
            let row = |source: Source| {
                let target = output::shortened(&source.settings.target(), 60);
                [source.name.clone(), target, output::health(&source)]
            };
            let empty = "No sources. Add one with `toolcrib source add`.";
            output::table(["NAME", "FROM", "STATE"], listed.sources.into_iter().map(row), empty);
        }),
        Command::Add(args) => {
            let (name, secrets) = (args.name.clone(), args.secret_args.parsed());
            admin.call(Add { name: name.clone(), settings: settings(args)?, secrets }).await?;
            output::note(format!("Added source `{name}`."));
            let outcome = show(admin, name.clone()).await?;
            grants::note_if_no_app_has(admin, &name, &format!("{name}.*")).await?;
            Ok(outcome)
        }
        Command::Show { name } => show(admin, name).await,
        Command::Log { name } => {
            // A running gateway's log is wanted most while a start hangs.
            let wait = Some(admin.home.running_gateway().await.is_none());
            admin.call(GetStatus { name: name.clone(), wait }).await?;
            admin.show(admin.call(GetLog { name }).await?, |log| {
                if log.lines.is_empty() {
                    output::note("It has written nothing.");
                }
                for line in log.lines {
                    output::line(format!("{}  {}", output::time(line.time_ms), line.text));
                }
            })
        }
        Command::Update { name, set, unset, secret_args } => {
            let (patch, secrets) = (patch(set, unset)?, secret_args.parsed());
            let problems = async || {
                admin.call(status::Get { section: None }).await.map(|status| status.problems)
            };
            let before = problems().await?;
            admin.call(Update { name: name.clone(), patch, secrets, revision: None }).await?;
            let shown = show(admin, name).await?;
            // A fixed argument can be misspelt, or break a workflow that passes it.
            let is_new =
                |problem: &&Problem| before.iter().all(|old| old.message != problem.message);
            problems().await?.iter().filter(is_new).for_each(output::warn);
            Ok(shown)
        }
        Command::Profiles => admin.show(admin.call(profiles::List {}).await?, |listed| {
            let row = |profile: profiles::Profile| {
                let sharing = if profile.stateless { "shared" } else { "per session" };
                [profile.name, sharing.to_owned(), profile.checked]
            };
            output::table(
                ["NAME", "RUNS", "CHECKED AGAINST"],
                listed.profiles.into_iter().map(row),
                "",
            );
        }),
        Command::Restart { name } => {
            admin.call(Restart { name: name.clone() }).await?;
            show(admin, name).await
        }
        Command::Login(args) => match login::login(admin, args).await? {
            login::Target { name, client: None } => show(admin, name).await,
            target => admin.show(target.current(admin).await?, drop),
        },
        Command::Logout(target) => login::logout(admin, target).await,
        Command::Review(args) => reviews::run(admin, args).await,
        Command::Remove { name } => {
            admin.show_removal("source", &name, admin.call(Remove { name: name.clone() }).await?)
        }
    }
}

async fn show(admin: &Admin, name: String) -> Outcome {
    let status = admin.call(GetStatus { name: name.clone(), wait: Some(true) });
    let source = output::with_progress(&format!("Waiting for `{name}`…"), status).await?.source;
    if let Some(problem) = source.problem {
        return Err(problem);
    }
    if let Some(cause) = &source.cause {
        let failed = Problem::new(format!("source `{name}` failed: {cause}"));
        // The message about a missing login already says what to do.
        if source.logins.iter().any(|login| matches!(login.state, login_status::State::Needed)) {
            return Err(failed);
        }
        return Err(failed.hint(format!(
            "it stays in the config; see `toolcrib source log {name}`, then `update` or `remove` it"
        )));
    }
    let found =
        admin.call(admin::tools::List { source: Some(name), ..Default::default() }).await?.tools;
    admin.show(json!({"source": source, "tools": found}), |_| {
        output::heading(format!("{}: {}", source.name, output::health(&source)));
        if let Some(profile) = source.settings.profile() {
            output::line(format!(
                "Profile: {}, checked against {}",
                profile.title, profile.checked
            ));
        }
        output::note_profile(&source);
        for own in &source.clients {
            let state = output::variant_name(&own.state);
            output::line(own.cause.clone().unwrap_or(format!("for {}: {state}", own.client)));
        }
        tools::show(found);
    })
}

/// Makes `path` absolute, because the gateway has a different working directory.
fn absolute(path: &Path) -> Result<String, Problem> {
    let keeps_meaning = path.starts_with("~") || path.to_string_lossy().starts_with("${");
    let absolute = if keeps_meaning { Ok(path.to_owned()) } else { path.canonicalize() };
    Ok(absolute.map_err(|error| Problem::io("use", path, &error))?.display().to_string())
}

fn settings(args: AddArgs) -> Result<SourceSpec, Problem> {
    let is_local_path = |word: &String| {
        word.contains(['/', '\\', '.']) && Path::new(word).is_relative() && Path::new(word).exists()
    };
    let is_here = !args.per_session && args.command.iter().any(is_local_path);
    let cwd = args.cwd.or_else(|| is_here.then(|| ".".into()));
    let mut command = args.command.into_iter();
    Ok(SourceSpec {
        command: command.next(),
        args: command.collect(),
        env: args.env.into_iter().collect(),
        cwd: cwd.as_deref().map(absolute).transpose()?,
        url: args.url,
        headers: args.headers.into_iter().collect(),
        root: args.root.as_deref().map(absolute).transpose()?,
        profile: args
            .profile
            .map(|name| name.parse().map_or(ProfileSpec::Named(name), ProfileSpec::Switch)),
        read_only: args.read_only.then_some(true),
        per_session: args.per_session.then_some(true),
        ..SourceSpec::default()
    })
}

/// `env.NAME` and `clients.CLIENT.env.NAME` reach into maps. A value is JSON where it can be, except a
/// variable's, a header's or a parameter's.
fn patch(set: Vec<(String, String)>, unset: Vec<String>) -> Result<Patch<SourceSpec>, Problem> {
    let mut changes = json!({});
    let unset = unset.into_iter().map(|key| (key, None));
    for (key, text) in set.into_iter().map(|(key, text)| (key, Some(text))).chain(unset) {
        let path = path_of(&key);
        let value = match (path.as_slice(), text) {
            (_, None) => Value::Null,
            (["root" | "cwd"], Some(text)) => absolute(Path::new(&text))?.into(),
            // Many client ids are all digits.
            (
                [.., "env" | "headers" | "extra_params", _]
                | [.., "client_id" | "client_secret"]
                | ["tools", _, "name" | "description"],
                Some(text),
            ) => text.into(),
            (_, Some(text)) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        };
        let place = path.into_iter().try_fold(&mut changes, |map, key| {
            Some(map.as_object_mut()?.entry(key).or_insert_with(|| json!({})))
        });
        *place.ok_or_else(|| {
            Problem::new(format!("`{key}` lies inside a value that is also given"))
        })? = value;
    }
    Ok(Patch::new(&changes))
}

/// Splits a dotted key. The names of clients, variables and headers can contain dots themselves.
fn path_of(key: &str) -> Vec<&str> {
    let Some((map, inner)) = key.split_once('.') else { return vec![key] };
    let own =
        ["env", "headers", "oauth"].into_iter().filter(|_| map == "clients").find_map(|kind| {
            let (client, name) = inner.split_once(&format!(".{kind}."))?;
            Some(vec![map, client, kind, name])
        });
    let shape = || match inner.split_once(".fixed.") {
        Some((tool, name)) => Some(vec![map, tool, "fixed", name]),
        None => inner
            .rsplit_once('.')
            .filter(|(_, key)| ["name", "description", "fixed"].contains(key))
            .map(|(tool, key)| vec![map, tool, key]),
    };
    let own = own.or_else(|| (map == "tools").then(shape).flatten());
    let mut path = own.unwrap_or_else(|| vec![map, inner]);
    if let [.., "oauth", last] = path.as_mut_slice()
        && let Some(name) = last.strip_prefix("extra_params.")
    {
        *last = "extra_params";
        path.push(name);
    }
    path
}
