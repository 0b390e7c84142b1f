//! What follows from the definitions. A reference that leads nowhere disables only the grant, token
//! or source that holds it, and is reported.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use toolcrib_engine::{ApprovalSettings, Mask, Naming};
use toolcrib_policy::{Client, Grant, Selection};

use super::Definitions;
use crate::auth::{Guard, Holders, Operator, TokenHash};
use crate::config::{ALL, Amount, ClientSpec, Separator, Variables, parse_url};
use crate::home::Home;
use crate::problem::Problem;
use crate::sources::Plan;
use crate::stores::sqlite::Role;

/// Logs are masked line by line, so each line of a longer secret counts too, from this length.
const TELLING_LINE: usize = 32;

pub(crate) struct Setup {
    pub definitions: Definitions,
    pub holders: Holders,
    pub guard: Guard,
    pub webhook: Option<Webhook>,
    pub(super) clients: Vec<(Client, Naming)>,
    pub(super) plans: Vec<Arc<Plan>>,
    pub(super) approvals: ApprovalSettings,
    pub(super) mask: Arc<Mask>,
    /// Those that show without starting a source.
    pub(super) problems: Vec<Problem>,
}

#[derive(Clone)]
pub(crate) struct Webhook {
    pub url: http::Uri,
    pub secret: Option<String>,
}

impl Setup {
    pub(super) fn new(definitions: Definitions, home: &Home) -> Result<Self, Problem> {
        let config = &definitions.config;
        let compile = |set: &toolcrib_policy::Toolset| {
            (set.id.clone(), Arc::new(Selection::new(&set.id, &set.tools)))
        };
        let mut builder = Builder {
            selections: definitions.toolsets.all().map(compile).collect(),
            variables: Variables::new(&definitions.secrets),
            problems: definitions.faults.clone(),
            definitions: &definitions,
        };
        let clients =
            config.spec.clients.iter().map(|(name, spec)| builder.client(name, spec)).collect();
        let holders = builder.holders();
        let webhook = builder.webhook();
        let Builder { mut variables, mut problems, .. } = builder;
        let plan = |(name, spec): (&String, _)| {
            Arc::new(Plan::new(name, spec, config, home, &mut variables))
        };
        let plans: Vec<_> = config.spec.sources.iter().map(plan).collect();
        problems.extend(plans.iter().filter_map(|plan| plan.fault().cloned()));

        let secrets = variables.credentials.iter().chain(&definitions.admin_token);
        let lines = secrets.clone().flat_map(|secret| secret.lines().map(str::trim));
        let mask = Mask::new(
            secrets.map(String::as_str).chain(lines.filter(|line| line.len() >= TELLING_LINE)),
        )
        .map_err(|error| Problem::new(format!("the secrets cannot be masked: {error}")))?;

        let (written, default) = (&config.spec.approvals, ApprovalSettings::default());
        let approvals = ApprovalSettings {
            hold: written.hold_seconds.map_or(default.hold, Amount::seconds),
            expiry: written
                .expire_minutes
                .map_or(default.expiry, |it| it.of(Duration::from_mins(1))),
        };
        let (guard, mask) = (Guard::new(&config.spec.server), Arc::new(mask));
        Ok(Self { definitions, holders, guard, webhook, clients, plans, approvals, mask, problems })
    }
}

struct Builder<'a> {
    definitions: &'a Definitions,
    selections: HashMap<String, Arc<Selection>>,
    variables: Variables<'a>,
    problems: Vec<Problem>,
}

impl Builder<'_> {
    fn client(&mut self, name: &str, spec: &ClientSpec) -> (Client, Naming) {
        let toolsets = &self.definitions.toolsets;
        let mut sets = Vec::new();
        for reference in spec.granted().iter().filter(|reference| *reference != ALL) {
            if let Some(set) = toolsets.find(reference).and_then(|set| self.selections.get(&set.id))
            {
                sets.push(set.clone());
                continue;
            }
            let problem =
                Problem::new(format!("client `{name}` is granted unknown toolset `{reference}`"))
                    .hint("`toolcrib toolset list` shows the toolsets")
                    .suggest(reference, toolsets.references());
            self.report(problem, &["clients", name, "toolsets", reference]);
        }
        let has_all = spec.granted().iter().any(|reference| reference == ALL);
        let grant = if has_all { Grant::All } else { Grant::Toolsets(sets) };
        let naming = Naming {
            dotted: spec.separator == Some(Separator::Dot),
            prefix: spec.prefix.unwrap_or(true),
        };
        (Client { name: name.into(), grant, approval: spec.approval.unwrap_or_default() }, naming)
    }

    fn holders(&mut self) -> Holders {
        let definitions = self.definitions;
        let mut holders = Holders::default();
        for token in definitions.tokens_of(Role::Operator) {
            holders.operators.insert(
                token.hash,
                Operator { name: token.name.clone(), scopes: token.scopes.clone() },
            );
        }
        holders.operators.extend(
            definitions.admin_token.iter().map(|it| (TokenHash::of(it), Operator::admin())),
        );

        let issued: HashMap<&str, TokenHash> = definitions
            .tokens_of(Role::Client)
            .map(|token| (token.name.as_str(), token.hash))
            .collect();
        let mut claims: indexmap::IndexMap<TokenHash, Vec<&str>> = indexmap::IndexMap::new();
        for (name, spec) in &definitions.config.spec.clients {
            let token = match &spec.token {
                Some(written) => self.own_token(name, written),
                None => issued.get(name.as_str()).copied(),
            };
            if let Some(token) = token {
                claims.entry(token).or_default().push(name);
            }
        }
        for (token, names) in claims {
            if let ([name], false) = (names.as_slice(), holders.operators.contains_key(&token)) {
                holders.clients.insert(token, Arc::from(*name));
                continue;
            }
            for name in names {
                let problem = Problem::new(format!(
                    "client `{name}` is off: its token is also someone else's"
                ));
                self.report(
                    problem.hint("give each client a token of its own"),
                    &["clients", name, "token"],
                );
            }
        }
        holders
    }

    fn own_token(&mut self, client: &str, written: &str) -> Option<TokenHash> {
        let place = ["clients", client, "token"];
        let token = self.secret(written, &format!("client `{client}` is off"), &place)?;
        Some(TokenHash::of(&token))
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
        Some(Webhook { url, secret })
    }

    /// Expands a value that is a credential as a whole, and must not be empty.
    fn secret(&mut self, written: &str, consequence: &str, place: &[&str]) -> Option<String> {
        let expanded =
            self.variables.expand(written, true).map(|it| it.trim().to_owned()).and_then(|it| {
                if it.is_empty() {
                    Err(Problem::new(format!("its {} is empty", place.last().unwrap_or(&"value"))))
                } else {
                    Ok(it)
                }
            });
        let secret =
            expanded.map_err(|problem| self.report(problem.about(consequence), place)).ok()?;
        self.variables.credentials.push(secret.clone());
        Some(secret)
    }

    fn report(&mut self, problem: Problem, place: &[&str]) {
        self.problems.push(self.definitions.config.locate(problem, place));
    }
}
