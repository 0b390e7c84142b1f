//! `toolcrib stdio`

use super::admin::bearer;
use super::serve::local_url;
use super::{DONE, Outcome};
use crate::config::{Config, ServerSpec, parse_url};
use crate::disk;
use crate::home::Home;
use crate::problem::Problem;

#[derive(clap::Args)]
#[command(after_help = "The client's token is taken from TOOLCRIB_TOKEN.")]
pub(super) struct Args {
    /// The gateway's MCP endpoint [default: that of the home's gateway]
    #[arg(long, env = "TOOLCRIB_URL")]
    url: Option<String>,
}

pub(super) async fn run(home: &Home, args: Args) -> Outcome {
    let url = match args.url {
        Some(url) => url,
        None => format!("{}/mcp", locate(home).await?.1),
    };
    // Without a token it may still be served, as `anonymous`.
    let token = std::env::var("TOOLCRIB_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let headers = token.as_deref().map(bearer).transpose()?.unwrap_or_default();
    let relay = toolcrib_mcp::relay::run(
        tokio::io::stdin(),
        tokio::io::stdout(),
        parse_url(&url)?,
        headers,
    );
    relay.await.map_err(|error| Problem::new(error.to_string()))?;
    DONE
}

/// The home's server settings, and where its gateway runs or would run.
pub(super) async fn locate(home: &Home) -> Result<(ServerSpec, String), Problem> {
    let path = home.config();
    let server =
        disk::read(&path).and_then(|text| Config::parse(&text.unwrap_or_default().clean, &path));
    let server = server.map(|config| config.spec.server);
    if let Some(address) = home.running_gateway().await {
        return Ok((server.unwrap_or_default(), address.url));
    }
    let server = server?;
    let url = local_url(server.address()?);
    Ok((server, url))
}
