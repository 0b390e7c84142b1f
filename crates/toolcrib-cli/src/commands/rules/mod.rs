//! `toolcrib rule`

mod history;
mod test;

use toolcrib_gateway::admin::rules::{Add, List, Many, Remove};
use toolcrib_policy::RuleSpec;

use super::{Admin, Outcome, input, output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the rules
    List,
    /// Add a rule. Of the rules that match a call, the strictest wins
    Add {
        /// allow, ask or block
        #[arg(value_parser = input::variant::<toolcrib_policy::Outcome>)]
        then: toolcrib_policy::Outcome,
        /// Tool ids, globs or tags
        #[arg(required = true)]
        tools: Vec<String>,
        /// Only for this client. Repeat for several
        #[arg(long = "client", value_name = "CLIENT")]
        clients: Option<Vec<String>>,
        /// A CEL condition over args, tool, client, subject and folder
        #[arg(long, value_name = "CONDITION")]
        when: Option<String>,
        /// Shown to approvers, to refused agents and in the log
        #[arg(long)]
        reason: Option<String>,
    },
    /// Remove a rule by its number
    Remove { number: usize },
    /// Check expected outcomes, with no server, secret or gateway
    Test(test::Args),
    /// Show what a config would decide differently for the calls in the log
    Replay(history::ReplayArgs),
    /// Suggest the rules that would have saved the most questions
    Suggest(history::SuggestArgs),
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    let rules = match command {
        Command::Test(args) => return test::run(&admin.home, args, admin.json).await,
        Command::Replay(args) => return history::replay(admin, args).await,
        Command::Suggest(args) => return history::suggest(admin, args).await,
        Command::List => admin.call(List {}).await?,
        Command::Remove { number } => {
            admin.call(Remove { number, if_rule: None, revision: None }).await?
        }
        Command::Add { then, tools, clients, when, reason } => {
            let rule = RuleSpec { tools, clients, when, then, reason, added_by: None };
            admin.call(Add { rule, revision: None }).await?
        }
    };
    rules.warnings.iter().for_each(output::warn);
    admin.show(rules, |Many { rules, .. }| {
        let row = |(number, rule): (usize, RuleSpec)| {
            let clients = rule.clients.as_deref().map_or("all".to_owned(), output::list);
            let tools = output::list(&rule.tools);
            let when = rule.when.unwrap_or("always".to_owned());
            let reason = rule.reason.unwrap_or_default();
            [number.to_string(), rule.then.to_string(), tools, clients, when, reason]
        };
        let header = ["#", "THEN", "TOOLS", "CLIENTS", "WHEN", "REASON"];
        output::table(header, (1..).zip(rules).map(row), "No rules.");
    })
}
