//! `toolcrib secret`

use std::path::Path;

use toolcrib_engine::{Problem, blocking};
use toolcrib_gateway::admin::secrets::{List, Remove, Set};

use super::{Admin, Outcome, input, output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the secrets' names, and what uses them. Values are never shown
    List,
    /// Store a secret. Its value is asked for or piped in, so that no shell history has it
    Set { name: String },
    /// Remove a secret
    Remove { name: String },
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    match command {
        Command::List => admin.show(admin.call(List {}).await?, |listed| {
            let empty = "No secrets. Store one with `toolcrib secret set NAME`.";
            let row = |secret: &String| {
                let uses = listed.uses.iter().filter(|used| used.secret == *secret);
                let names: Vec<_> = uses.map(|used| used.name.as_str()).collect();
                [secret.clone(), names.join(", ")]
            };
            output::table(["NAME", "USED BY"], listed.secrets.iter().map(row), empty);
        }),
        Command::Set { name } => {
            let value = read_value(&name).await?.into();
            admin.show(admin.call(Set { name: name.clone(), value }).await?, |_| {
                output::line(format!("Stored. Refer to it as ${{secret:{name}}}."));
            })
        }
        Command::Remove { name } => {
            let removal = admin.call(Remove { name: name.clone() }).await?;
            let uses = if removal.removed { admin.call(List {}).await?.uses } else { Vec::new() };
            for used in uses.iter().filter(|used| used.secret == name) {
                let (kind, owner) = (output::variant_name(&used.kind), &used.name);
                output::warn(&Problem::new(format!("the {kind} `{owner}` needs it")));
            }
            admin.show_removal("secret", &name, removal)
        }
    }
}

async fn read_value(name: &str) -> Result<String, Problem> {
    let value = if input::is_interactive() {
        let terminal = console::Term::stderr();
        let _ = terminal.write_str(&format!("Value of {name}: "));
        blocking(move || terminal.read_secure_line())
            .await
            .map_err(|error| Problem::new(error.to_string()))?
    } else {
        input::file(Path::new("-")).await?
    };
    // Copying and Windows' `echo` add spaces, which nobody sees and a server refuses.
    match value.trim() {
        "" => Err(Problem::new("the value is empty").hint("type it at the prompt, or pipe it in")),
        value => Ok(value.to_owned()),
    }
}
