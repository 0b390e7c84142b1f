//! What a config must satisfy beyond its shape.

use http::uri::Authority;
use toolcrib_engine::Problem;
use toolcrib_policy::{Effect, Pattern};

use super::{Config, DurationSpec, SourceKind, SourceSpec, shape};

const MAX_NAME_LEN: usize = 64;
/// These must not get the effect `read`, which would put them in every read-only toolset.
const FILE_WRITERS: [&str; 2] = ["write_file", "edit_file"];

/// For the names of clients, operators and secrets.
pub fn check_name(what: &str, name: &str) -> Result<(), Problem> {
    check(what, name, "_-.@")
}

/// A source's name starts its tools' ids, so it has no dot.
pub fn check_source_name(name: &str) -> Result<(), Problem> {
    if name == "workflow" {
        return Err(Problem::new("the source name `workflow` is reserved").hint("choose another"));
    }
    check("source", name, "_-")
}

fn check(what: &str, name: &str, punctuation: &str) -> Result<(), Problem> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if (1..=MAX_NAME_LEN).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(());
    }
    let shown: String = name.chars().take(MAX_NAME_LEN + 1).flat_map(char::escape_debug).collect();
    Err(Problem::new(format!("`{shown}` cannot name a {what}")).hint(format!(
        "use up to {MAX_NAME_LEN} characters: letters a to z, digits, and any of {punctuation}"
    )))
}

impl Config {
    pub(super) fn validate(&self) -> Result<(), Problem> {
        let spec = &self.spec;
        spec.server.address().map_err(|problem| self.locate(problem, &["server", "listen"]))?;
        spec.server.public().map_err(|problem| self.locate(problem, &["server", "public_url"]))?;
        self.check_allowed()?;
        if spec.server.tls_certificate.is_some() != spec.server.tls_key.is_some() {
            let problem = Problem::new("TLS needs both `tls_certificate` and `tls_key`")
                .hint("they can name the same file");
            let set = if spec.server.tls_key.is_some() { "tls_key" } else { "tls_certificate" };
            return Err(self.locate(problem, &["server", set]));
        }
        for (path, is_zero) in [
            (["approvals", "expire_minutes"], is_zero(spec.approvals.expire_minutes)),
            (["audit", "retention_days"], is_zero(Some(spec.audit.retention_days))),
            (["audit", "max_megabytes"], spec.audit.max_megabytes == 0),
        ] {
            if is_zero {
                return Err(self.locate(must_be_positive(path[1]), &path));
            }
        }
        for (name, source) in &spec.sources {
            check_source_name(name).map_err(|problem| self.locate(problem, &["sources", name]))?;
            check_source(source).map_err(|(key, problem)| {
                self.locate(problem.about(&format!("source `{name}`")), &["sources", name, key])
            })?;
            if let Some((keys, problem)) = shape::fault(source) {
                let place = [&["sources", name.as_str()], keys.as_slice()].concat();
                return Err(self.locate(problem.about(&format!("source `{name}`")), &place));
            }
        }
        for (name, client) in &spec.clients {
            check_name("client", name)
                .map_err(|problem| self.locate(problem, &["clients", name]))?;
            if name == toolcrib_engine::ANONYMOUS && client.token.is_some() {
                let problem = Problem::new("the client `anonymous` cannot have a token")
                    .hint("it serves requests without credentials; give this client another name");
                return Err(self.locate(problem, &["clients", name, "token"]));
            }
        }
        Ok(())
    }

    /// An entry in the wrong form would match nothing, and leave its owner guessing at a 403.
    fn check_allowed(&self) -> Result<(), Problem> {
        let is_host = |host: &str| host.parse::<Authority>().is_ok() && !host.contains(['*', '@']);
        let is_origin = |origin: &str| {
            origin.trim_end_matches('/').split_once("://").is_some_and(|(_, host)| is_host(host))
        };
        let server = &self.spec.server;
        let host = server.allowed_hosts.iter().find(|host| !is_host(host));
        let origin = server.allowed_origins.iter().find(|origin| !is_origin(origin));
        let (key, entry, example) = match (host, origin) {
            (Some(host), _) => ("allowed_hosts", host, "tools.example.com"),
            (_, Some(origin)) => ("allowed_origins", origin, "https://app.example.com"),
            (None, None) => return Ok(()),
        };
        let problem = Problem::new(format!("`{entry}` cannot stand in `{key}`"))
            .hint(format!("write each like {example}, without a path or a wildcard"));
        Err(self.locate(problem, &["server", key, entry]))
    }
}

fn check_source(source: &SourceSpec) -> Result<(), (&'static str, Problem)> {
    let kinds = [&source.command, &source.url, &source.root];
    if kinds.iter().filter(|kind| kind.is_some()).count() != 1 {
        let problem = Problem::new("exactly one of `command`, `url` and `root` must be set");
        let hint = "`command` starts a server, `url` reaches one, `root` offers a folder";
        return Err(("", problem.hint(hint)));
    }
    for (key, is_set, kind, owner) in [
        ("args", !source.args.is_empty(), SourceKind::Stdio, "command"),
        ("env", !source.env.is_empty(), SourceKind::Stdio, "command"),
        ("cwd", source.cwd.is_some(), SourceKind::Stdio, "command"),
        ("sandbox", source.sandbox.is_some(), SourceKind::Stdio, "command"),
        ("headers", !source.headers.is_empty(), SourceKind::Http, "url"),
        ("oauth", source.oauth.is_some(), SourceKind::Http, "url"),
        ("deny", source.deny.is_some(), SourceKind::Files, "root"),
    ] {
        if is_set && source.kind() != kind {
            return Err((key, Problem::new(format!("`{key}` goes only with `{owner}`"))));
        }
    }
    if let Some(oauth) = &source.oauth {
        let clash = "it cannot have both `oauth` and an `Authorization` header";
        if let Some(error) = source.sends_authorization().then_some(clash).or(oauth.error()) {
            return Err(("oauth", Problem::new(error)));
        }
    }
    check_client_settings(source)?;
    let writes = |glob: &str| FILE_WRITERS.iter().any(|tool| Pattern::new(glob).matches(tool));
    if source.kind() == SourceKind::Files
        && source.effects.iter().any(|(glob, effect)| *effect == Effect::Read && writes(glob))
    {
        let problem = Problem::new("a tool that writes files cannot have the effect `read`");
        let hint = "to let it run unasked, switch the source's write approval off";
        return Err(("effects", problem.hint(hint)));
    }
    for (key, amount) in [
        ("timeout_seconds", source.timeout_seconds),
        ("start_timeout_seconds", source.start_timeout_seconds),
    ] {
        if is_zero(amount) {
            return Err((key, must_be_positive(key)));
        }
    }
    Ok(())
}

fn check_client_settings(source: &SourceSpec) -> Result<(), (&'static str, Problem)> {
    for (key, is_set) in [
        ("clients", !source.clients.is_empty()),
        ("shared", source.shared.is_some()),
        ("per_client", source.per_client.is_some()),
    ] {
        if is_set && source.kind() == SourceKind::Files {
            return Err((key, Problem::new(format!("`{key}` goes only with `command` or `url`"))));
        }
    }
    for (client, own) in &source.clients {
        check_name("client", client).map_err(|problem| ("clients", problem))?;
        check_source(&source.merged_with(own))
            .map_err(|(_, problem)| ("clients", problem.about(&format!("for `{client}`"))))?;
    }
    Ok(())
}

fn is_zero(amount: Option<DurationSpec>) -> bool {
    amount.is_some_and(|amount| amount.seconds().is_zero())
}

fn must_be_positive(key: &str) -> Problem {
    Problem::new(format!("`{key}` must be more than 0")).hint("leave it out for the default")
}
