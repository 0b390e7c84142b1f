//! `toolcrib serve`

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{DONE, Outcome, clients, console, output};
use crate::admin::{self, Call, Context};
use crate::auth::{Operator, TokenHash, random};
use crate::config::ServerSpec;
use crate::config::starter::{self, DEFAULT_CLIENT};
use crate::gateway::Gateway;
use crate::home::Home;
use crate::problem::Problem;
use crate::stores::Role;
use crate::{notify, platform, web};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Listen here instead of on the config's address. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", env = "TOOLCRIB_LISTEN")]
    listen: Option<String>,
    /// Nobody reads the output, so issue no token that is shown only once
    #[arg(long)]
    unattended: bool,
}

pub(super) async fn run(
    home: Home,
    args: Args,
    json: bool,
    stop: impl Future<Output = ()>,
) -> Outcome {
    platform::raise_open_file_limit();
    create_home(&home).await?;
    let _lock = home.lock_for_gateway().await?;
    let gateway = Gateway::open(home.clone()).await?;
    let mut server = gateway.setup().definitions.config.spec.server.clone();
    server.listen = args.listen.unwrap_or(server.listen);
    let (listener, url) = listen(&server).await?;

    gateway.recover().await?;
    let sealing_key = gateway.database.sealing_key(random()?).await?;
    gateway.local_url.get_or_init(|| url.clone());
    let link = match &gateway.setup().definitions.admin_token {
        Some(token) => gateway.sign_in_link(TokenHash::of(token))?,
        None => None,
    };
    // Only now, so that a failure to start cannot lose a token that is shown once.
    let token = if args.unattended { None } else { first_token(&gateway).await? };
    let stopping = CancellationToken::new();
    let serving =
        tokio::spawn(web::serve(gateway.clone(), listener, sealing_key, stopping.clone()));
    let notifying = notify::run(gateway.clone());
    gateway.sources.start_all();
    home.publish_address(&url)?;
    greet(&server.endpoint(&url), &url, token.as_deref(), link.as_deref(), json);

    tokio::select! {
        () = gateway.clone().upkeep() => {}
        () = notifying => {}
        () = gateway.dismissed.cancelled() => {}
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
    DONE
}

async fn create_home(home: &Home) -> Result<(), Problem> {
    let here = std::env::current_dir().ok().filter(|here| !starter::is_too_wide(here, home));
    let folder = here.as_deref().and_then(std::path::Path::to_str);
    if starter::create(home, folder).await? {
        output::aside(format!("Created {}", home.config().display()));
        output::aside(match folder {
            Some(folder) => format!("The source `files` offers {folder}\n"),
            None => "No folder is offered to agents, because this one is the root or holds a home folder.\n\
                     To offer one: toolcrib source add files --root FOLDER\n"
                .to_owned(),
        });
    }
    Ok(())
}

/// The listener, and the URL at which this machine reaches it.
async fn listen(server: &ServerSpec) -> Result<(TcpListener, String), Problem> {
    let wanted = server.address()?;
    if !wanted.ip().is_loopback() && !server.allow_plain_http {
        return Err(Problem::new(format!(
            "{wanted} can be reached from other machines, and tokens would travel unencrypted"
        ))
        .hint("behind a proxy that adds TLS, set allow_plain_http = true under [server]"));
    }
    let failed = |error| {
        Problem::new(format!("cannot listen on {wanted}: {error}"))
            .hint("choose another address with --listen, or `listen` under [server]")
    };
    let listener = TcpListener::bind(wanted).await.map_err(failed)?;
    let url = local_url(listener.local_addr().map_err(failed)?);
    Ok((listener, url))
}

pub(super) fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
}

/// The token of the client `default`, if it has never had one.
async fn first_token(gateway: &std::sync::Arc<Gateway>) -> Result<Option<String>, Problem> {
    let definitions = &gateway.setup().definitions;
    let needs_one = definitions
        .config
        .spec
        .clients
        .get(DEFAULT_CLIENT)
        .is_some_and(|client| client.token.is_none())
        && definitions.tokens_of(Role::Client).all(|token| token.name != DEFAULT_CLIENT);
    if !needs_one {
        return Ok(None);
    }
    let context = Context { gateway: gateway.clone(), operator: Operator::admin() };
    let params = json!({"name": DEFAULT_CLIENT}).into();
    let issued = admin::dispatch(&context, admin::clients::Rotate::METHOD, Some(&params)).await?;
    Ok(issued.get("token").and_then(|token| token.to().ok()))
}

fn greet(endpoint: &str, url: &str, token: Option<&str>, link: Option<&str>, json: bool) {
    if json {
        return output::line(
            json!({"endpoint": endpoint, "url": url, "token": token, "link": link}),
        );
    }
    output::heading(format!("toolcrib {} is listening at {endpoint}", crate::VERSION));
    if let Some(token) = token {
        output::line("");
        clients::show_token(DEFAULT_CLIENT, token, endpoint);
    }
    if let Some(link) = link {
        output::line(format!(
            "\n{}\n\n  {link}\n\n`toolcrib console` prints another.",
            console::terms()
        ));
    }
}
