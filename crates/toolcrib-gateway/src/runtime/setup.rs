//! What follows from the definitions. A reference that leads nowhere disables only the grant, token
//! or source that holds it, and is reported.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use indexmap::IndexMap;
use toolcrib_engine::{
    ApprovalSettings, GatewayHome, Mask, Naming, Problem, TokenHash, digest, parse_url,
};
use toolcrib_policy::Client;
use toolcrib_serve::HostCheck;
use toolcrib_sources::Plan;
use toolcrib_state::config::{DurationSpec, Variables};
use toolcrib_state::definitions::Definitions;
use toolcrib_state::home::Home;
use toolcrib_state::tokens::Role;

use super::listings::{self, Listings};
use super::plans;
use crate::auth::oidc::{Console, Identity};
use crate::auth::{Operator, Sessions, TokenIndex};
use crate::login::{Logins, LogoutTarget, credentials_in};

/// Logs are masked line by line, so each line of a longer secret counts too, from this length.
const MIN_MASKED_LINE_BYTES: usize = 32;

pub struct Setup {
    pub definitions: Arc<Definitions>,
    pub(crate) listings: Listings,
    pub(crate) tokens: TokenIndex,
    pub identity: Option<Arc<Identity>>,
    pub host_check: HostCheck,
    pub logins: Logins,
    pub(crate) webhook: Option<Webhook>,
    pub(super) clients: Vec<(Client, Naming)>,
    pub(super) plans: Vec<Arc<Plan>>,
    pub(super) approvals: ApprovalSettings,
    pub(super) mask: Arc<Mask>,
    /// Of what `mask` hides. Building a mask is slow, so one that stays the same is kept.
    mask_digest: String,
    pub(super) own_home: Arc<GatewayHome>,
    /// The problems that can be found without starting a source.
    pub(super) problems: Vec<Problem>,
}

#[derive(Clone)]
pub(crate) struct Webhook {
    pub client: Arc<toolcrib_http::Client>,
    pub secret: Option<String>,
}

impl Setup {
    /// The operator who holds this token, or a session that it or the identity provider opened.
    pub(crate) fn operator(&self, sessions: &Sessions, credential: TokenHash) -> Option<Operator> {
        let operator = if let Some(session) = sessions.of_person(credential) {
            self.identity.as_ref()?.operator(session)?
        } else {
            let token = sessions.issuer(credential).unwrap_or(credential);
            self.tokens.operators.get(&token)?.clone()
        };
        Some(Operator { credential: Some(credential), ..operator })
    }

    /// The stored logins that `is_wanted` picks by their source and client.
    pub(crate) fn stored_logins(
        &self,
        is_wanted: impl Fn(&str, Option<&str>) -> bool,
    ) -> Vec<LogoutTarget> {
        LogoutTarget::all(&self.logins, &self.definitions.secrets, is_wanted)
    }

    pub(super) fn new(
        definitions: Definitions,
        home: &Home,
        before: Option<&Self>,
    ) -> Result<Self, Problem> {
        let config = &definitions.config;
        let mut problems = definitions.problems.clone();
        let (clients, listings) = listings::build(&definitions, before, &mut problems);
        let variables = Variables::new(&definitions.secrets);
        let mut builder = Builder { definitions: &definitions, variables, problems };
        let tokens = builder.tokens();
        let identity = builder.identity(before);
        let webhook = builder.webhook();
        let Builder { mut variables, mut problems, .. } = builder;
        let mut logins = Logins::new();
        let plan = |(name, spec): (&String, _)| {
            Arc::new(plans::plan(name, spec, config, home, &mut variables, &mut logins))
        };
        let plans: Vec<_> = config.spec.sources.iter().map(plan).collect();
        let all = plans.iter().flat_map(|plan| [plan].into_iter().chain(plan.own.values()));
        problems.extend(all.filter_map(|plan| plan.problem().cloned()));

        // Mask every stored login, since even an unused one holds credentials.
        let stored = definitions.secrets.logins();
        variables.credentials.extend(stored.flat_map(|(_, text)| credentials_in(text)));
        let secrets = variables.credentials.iter().chain(&definitions.admin_token);
        let secrets = secrets.chain(&definitions.store_credentials);
        let lines = secrets.clone().flat_map(|secret| secret.lines().map(str::trim));
        let lines = lines.filter(|line| line.len() >= MIN_MASKED_LINE_BYTES);
        let hidden: Vec<_> = secrets.map(String::as_str).chain(lines).collect();
        let mask_digest = digest(&hidden);
        let mask = match before.filter(|before| before.mask_digest == mask_digest) {
            Some(before) => before.mask.clone(),
            None => Mask::new(hidden)
                .map_err(|error| Problem::new(format!("the secrets cannot be masked: {error}")))?
                .into(),
        };

        let (written, default) = (&config.spec.approvals, ApprovalSettings::default());
        let approvals = ApprovalSettings {
            hold: written.hold_seconds.map_or(default.hold, DurationSpec::seconds),
            expiry: written
                .expire_minutes
                .map_or(default.expiry, |minutes| minutes.of(Duration::from_mins(1))),
            self_approval: written.self_approval.unwrap_or(default.self_approval),
        };
        let server = &config.spec.server;
        let public = server.public().ok().flatten();
        let host_check =
            HostCheck::new(public.as_ref(), &server.allowed_hosts, &server.allowed_origins);
        Ok(Self {
            own_home: Arc::new(plans::own_home(config, home)),
            definitions: Arc::new(definitions),
            listings,
            tokens,
            identity,
            host_check,
            logins,
            webhook,
            clients,
            plans,
            approvals,
            mask,
            mask_digest,
            problems,
        })
    }
}

struct Builder<'a> {
    definitions: &'a Definitions,
    variables: Variables<'a>,
    problems: Vec<Problem>,
}

impl Builder<'_> {
    fn tokens(&mut self) -> TokenIndex {
        let definitions = self.definitions;
        let mut tokens = TokenIndex::default();
        for token in definitions.tokens_of(Role::Operator) {
            let operator = Operator {
                name: token.name.clone(),
                scopes: token.scopes.clone(),
                is_subject: false,
                credential: None,
            };
            tokens.operators.insert(token.hash, operator);
        }
        let own = definitions.admin_token.as_deref().map(TokenHash::of);
        let admins = own.iter().chain(&definitions.nodes_admin_tokens);
        tokens.operators.extend(admins.map(|token| (*token, Operator::admin())));

        let issued = definitions.tokens_of(Role::Client);
        let issued: HashMap<_, _> = issued.map(|token| (token.name.as_str(), token.hash)).collect();
        let mut claims: IndexMap<TokenHash, Vec<&str>> = IndexMap::new();
        for (name, spec) in &definitions.config.spec.clients {
            let owner = spec.owner.as_deref().map(|owner| (name.as_str().into(), owner.into()));
            tokens.owners.extend(owner);
            let token = match &spec.token {
                Some(written) => {
                    let off = format!("client `{name}` is off");
                    self.secret(written, &off, &["clients", name, "token"])
                        .as_deref()
                        .map(TokenHash::of)
                }
                None => issued.get(name.as_str()).copied(),
            };
            if let Some(token) = token {
                claims.entry(token).or_default().push(name);
            }
        }
        for (token, names) in claims {
            if let ([name], false) = (names.as_slice(), tokens.operators.contains_key(&token)) {
                tokens.clients.insert(token, Arc::from(*name));
                continue;
            }
            for name in names {
                let message = format!("client `{name}` is off: its token is also someone else's");
                let problem = Problem::new(message).hint("give each client a token of its own");
                self.report(problem, &["clients", name, "token"]);
            }
        }
        tokens
    }

    fn identity(&mut self, before: Option<&Setup>) -> Option<Arc<Identity>> {
        let config = &self.definitions.config.spec;
        let spec = config.identity.as_ref()?;
        let secret = spec.console.as_ref().and_then(|console| console.client_secret.as_ref());
        let console = match secret {
            Some(written) => {
                let off = "signing in to the console through the provider is off";
                let secret = self.secret(written, off, &["identity", "console", "client_secret"]);
                secret.and_then(|secret| Console::new(spec, Some(secret)))
            }
            None => Console::new(spec, None),
        };
        let before = before.and_then(|setup| setup.identity.as_deref());
        Some(Arc::new(Identity::new(spec, &config.clients, console, before)))
    }

    fn webhook(&mut self) -> Option<Webhook> {
        const OFF: &str = "the webhook is off";
        let approvals = &self.definitions.config.spec.approvals;
        let place = ["approvals", "webhook_url"];
        // Slack's URLs are credentials themselves.
        let url = self.secret(approvals.webhook_url.as_ref()?, OFF, &place)?;
        let url =
            parse_url(&url).map_err(|problem| self.report(problem.about(OFF), &place)).ok()?;
        let secret = match &approvals.webhook_secret {
            Some(written) => Some(self.secret(written, OFF, &["approvals", "webhook_secret"])?),
            None => None,
        };
        Some(Webhook {
            client: toolcrib_http::Client::new(&url, HeaderMap::new()).ok()?.into(),
            secret,
        })
    }

    /// Expands a value that is a credential as a whole, and must not be empty.
    fn secret(&mut self, written: &str, consequence: &str, place: &[&str]) -> Option<String> {
        let empty = || Problem::new(format!("its {} is empty", place.last().unwrap_or(&"value")));
        let expanded = match self.variables.expand(written, true) {
            Ok(value) if value.trim().is_empty() => Err(empty()),
            expanded => expanded.map(|value| value.trim().to_owned()),
        };
        let secret =
            expanded.map_err(|problem| self.report(problem.about(consequence), place)).ok()?;
        self.variables.credentials.push(secret.clone());
        Some(secret)
    }

    fn report(&mut self, problem: Problem, place: &[&str]) {
        self.problems.push(self.definitions.config.locate(problem, place));
    }
}
