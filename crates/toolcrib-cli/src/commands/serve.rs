//! `toolcrib serve`

use std::io::IsTerminal;

use serde_json::json;
use tokio_util::sync::CancellationToken;
use toolcrib_engine::{Problem, TokenHash, random};
use toolcrib_gateway::admin::Context;
use toolcrib_gateway::admin::clients::issue_first_token;
use toolcrib_gateway::runtime::{Gateway, links, maintenance};
use toolcrib_gateway::telemetry::Traces;
use toolcrib_gateway::web::Ports;
use toolcrib_gateway::{notify, web};
use toolcrib_state::definitions::starter::{self, DEFAULT_CLIENT};
use toolcrib_state::home::{Address, Home};

use super::{DONE, Outcome, clients, console, output};
use crate::{logging, platform};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Listen here instead of on the config's address. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", env = "TOOLCRIB_LISTEN")]
    listen: Option<String>,
    /// For a service: print no token, and start each source in a folder of its own
    #[arg(long)]
    unattended: bool,
    /// How the log on standard error is written
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT", env = "TOOLCRIB_LOG_FORMAT")]
    pub log_format: logging::Format,
    /// How many threads carry calls. One costs the least CPU for each; more use more cores
    #[arg(long, default_value_t = 1, value_name = "COUNT", env = "TOOLCRIB_THREADS")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: u16,
}

pub(super) async fn run(
    home: Home,
    args: Args,
    json: bool,
    stop: impl Future<Output = ()>,
) -> Outcome {
    platform::raise_open_file_limit();
    let export = Traces::start()?;
    create_home(&home, args.log_format).await?;
    let lock = home.lock_for_gateway().await?;
    let home = if args.unattended { home.with_source_folders()? } else { home };
    let gateway = Gateway::open_to_serve(home.clone(), &lock).await?;
    let mut server = gateway.setup().definitions.config.spec.server.clone();
    server.listen = args.listen.unwrap_or(server.listen);
    let ports = Ports::open(&server, &home).await?;
    let (url, command_url) = (ports.url.clone(), ports.command_url.clone());

    maintenance::recover(&gateway).await?;
    let sealing_key = gateway.database.sealing_key(random()?).await?;
    gateway.local_url.get_or_init(|| url.clone());
    ports.listeners().for_each(|address| gateway.gate.add_listener(&format!("http://{address}")));
    // The link grants admin access, and an agent can read a log or a pipe.
    let is_attended = !args.unattended && std::io::stdout().is_terminal();
    let link = match &gateway.setup().definitions.admin_token {
        Some(token) if is_attended => links::sign_in(&gateway, TokenHash::of(token)).await?,
        _ => None,
    };
    // Issue the token last, so that a failed start cannot lose it before it is shown.
    let token = if args.unattended {
        None
    } else {
        issue_first_token(&Context::admin(gateway.clone()), DEFAULT_CLIENT).await?
    };
    let stopping = CancellationToken::new();
    let tracer = export.as_ref().map(Traces::tracer);
    let serving = web::serve(gateway.clone(), ports, sealing_key, tracer, stopping.clone());
    let notifying = notify::run(gateway.clone());
    // Before the first request, which would start them without their last known tools.
    gateway.sources.start_all();
    let serving = tokio::spawn(serving);
    let local_key = Some(web::local_key(&sealing_key));
    home.publish_address(&Address {
        url: url.clone(),
        command_url,
        pid: std::process::id(),
        local_key,
    })?;
    if args.log_format == logging::Format::Json {
        tracing::info!(version = toolcrib_gateway::VERSION, url, "listening");
    }
    // With JSON logs the banner is JSON too, since both streams often go to one collector.
    let json = json || args.log_format == logging::Format::Json;
    print_banner(&server.endpoint(&url), &url, token.as_deref(), link.as_deref(), json);

    tokio::select! {
        () = maintenance::run(gateway.clone()) => {}
        () = notifying => {}
        _ = platform::release_memory() => {}
        () = gateway.stop_requested.cancelled() => {}
        () = stop => {}
    }
    tracing::info!("stopping; calls in flight may finish");
    stopping.cancel();
    if let Ok(stop_again) = platform::stop_requested() {
        tokio::select! {
            _ = serving => {}
            () = stop_again => {}
        }
    }
    gateway.close().await;
    if let Some(export) = export {
        export.close().await;
    }
    DONE
}

async fn create_home(home: &Home, format: logging::Format) -> Result<(), Problem> {
    let here = std::env::current_dir().ok().filter(|here| !starter::is_too_wide(here, home));
    let folder = here.as_deref().and_then(std::path::Path::to_str);
    let is_new = starter::create(home, folder).await?;
    if is_new && format == logging::Format::Json {
        tracing::info!(folder, "created {}", home.config().display());
    } else if is_new {
        output::note(format!("Created {}", home.config().display()));
        output::note(match folder {
            Some(folder) => format!("The source `files` offers {folder}\n"),
            None => "No folder is offered to agents, because this one is the root or holds a home folder.\n\
                     To offer one: toolcrib source add files --root FOLDER\n"
                .to_owned(),
        });
    }
    Ok(())
}

fn print_banner(endpoint: &str, url: &str, token: Option<&str>, link: Option<&str>, json: bool) {
    if json {
        return output::line(
            json!({"endpoint": endpoint, "url": url, "token": token, "link": link}),
        );
    }
    output::heading(format!("toolcrib {} is listening at {endpoint}", toolcrib_gateway::VERSION));
    if let Some(token) = token {
        output::line("");
        clients::show_token(DEFAULT_CLIENT, token, endpoint);
    }
    if let Some(link) = link {
        let link_notice = console::link_notice();
        output::line(format!("\n{link_notice}\n\n  {link}\n\n`toolcrib console` prints another."));
    } else {
        output::line("\n`toolcrib console` prints a link that signs in to the console.");
    }
}
