//! `toolcrib api`

use toolcrib_gateway::admin::reference;
use toolcrib_state::home::Home;

use super::{Admin, DONE, Outcome, input, output};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Such as toolset.list
    #[arg(required_unless_present_any = ["reference", "schema"])]
    method: Option<String>,
    /// The params as a JSON object, or - to read them from standard input
    params: Option<String>,
    /// Print the reference of all methods, as Markdown
    #[arg(long, conflicts_with_all = ["method", "schema"])]
    reference: bool,
    /// Print all methods and events, as JSON Schema
    #[arg(long, conflicts_with = "method")]
    schema: bool,
}

pub(super) async fn run(home: Home, args: Args) -> Outcome {
    let Some(method) = args.method else {
        if args.schema {
            output::json(&reference::schema());
        } else {
            output::line(reference::markdown().trim_end());
        }
        return DONE;
    };
    let params = input::object(args.params).await?;
    Admin::with(home, true, async |admin| admin.show(admin.call_raw(&method, params).await?, drop))
        .await
}
