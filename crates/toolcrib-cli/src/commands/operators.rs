//! `toolcrib operator`

use toolcrib_gateway::admin::operators::{Add, List, Operator, Remove, Rotate, WithToken};
use toolcrib_state::tokens::{ADMIN_TOKEN_VARIABLE, Scope};

use super::{Admin, Outcome, input, output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the named operators
    List,
    /// Add an operator, and show its token once
    Add {
        name: String,
        /// read, write, approvals or admin. Repeat for several
        #[arg(long = "scope", value_name = "SCOPE", required = true, value_delimiter = ',', value_parser = scope)]
        scopes: Vec<Scope>,
    },
    /// Issue a new token. The old one stops working at once
    Rotate { name: String },
    /// Remove an operator
    Remove { name: String },
}

fn scope(typed: &str) -> Result<Scope, String> {
    input::variant(&format!("operator.{}", typed.trim_start_matches("operator.")))
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    match command {
        Command::List => admin.show(admin.call(List {}).await?, |listed| {
            let row = |Operator { name, token_issued_at_ms, scopes, .. }| {
                [name, output::time(token_issued_at_ms), output::list(&scopes)]
            };
            let empty = "No operators besides the holder of admin.token.";
            let header = ["NAME", "TOKEN ISSUED", "SCOPES"];
            output::table(header, listed.operators.into_iter().map(row), empty);
        }),
        Command::Add { name, scopes } => {
            admin.show(admin.call(Add { name, scopes }).await?, show_token)
        }
        Command::Rotate { name } => admin.show(admin.call(Rotate { name }).await?, show_token),
        Command::Remove { name } => {
            admin.show_removal("operator", &name, admin.call(Remove { name: name.clone() }).await?)
        }
    }
}

fn show_token(WithToken { operator, token }: WithToken) {
    output::line(format!(
        "The token of operator `{}` ({}), which is shown only this once:\n\n  {token}\n\n\
         It opens the console, /ws, /rpc and /metrics. \
         Commands use it when it is in {ADMIN_TOKEN_VARIABLE}.",
        operator.name,
        output::list(&operator.scopes),
    ));
}
