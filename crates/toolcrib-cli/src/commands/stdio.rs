//! `toolcrib stdio`

use toolcrib_engine::{Problem, parse_url};
use toolcrib_gateway::import::TOKEN_VARIABLE;
use toolcrib_mcp::relay::{self, Launcher};
use toolcrib_state::home::Home;

use super::admin::bearer;
use super::shared_gateway::SharedGateway;
use super::{DONE, Outcome};

#[derive(clap::Args)]
#[command(after_help = "The client's token is taken from TOOLCRIB_TOKEN.")]
pub(super) struct Args {
    /// The gateway's MCP endpoint [default: that of the home's gateway, which is started if need be]
    #[arg(long, env = "TOOLCRIB_URL")]
    url: Option<String>,
}

pub(super) async fn run(home: &Home, args: Args) -> Outcome {
    let (url, launcher): (_, Option<Box<dyn Launcher>>) = if let Some(url) = args.url {
        (parse_url(&url)?, None)
    } else {
        let shared = SharedGateway(home.clone());
        (shared.start().await?, Some(Box::new(shared)))
    };
    // Without a token it may still be served, as `anonymous`.
    let token = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty());
    let headers = token.as_deref().map(bearer).transpose()?.unwrap_or_default();
    let relay = relay::run(tokio::io::stdin(), tokio::io::stdout(), url, headers, launcher);
    relay.await.map_err(|error| Problem::new(error.to_string()))?;
    DONE
}
