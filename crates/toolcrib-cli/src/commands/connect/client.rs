//! The client that stands for a connected app, and the rules that name it.

use toolcrib_engine::Problem;
use toolcrib_gateway::admin::sources::apply::remove_rules;
use toolcrib_gateway::admin::toolsets::{Changes, Create, Label, Update};
use toolcrib_gateway::admin::{clients, rules};
use toolcrib_gateway::import::{App, Baseline};
use toolcrib_policy::{AddedBy, Outcome, RuleSpec};
use toolcrib_state::config::{ClientSpec, GrantSpec};

use crate::apps::{Connection, connected_projects};
use crate::commands::Admin;

/// Creates the client if needed, and gives the app's entry its token.
pub(super) async fn register(
    admin: &Admin,
    connection: &mut Connection,
    is_new: bool,
    baseline: &Baseline,
) -> Result<(), Problem> {
    let name = connection.client().to_owned();
    let mut clients = Vec::new();
    if admin.home.config().exists() {
        clients = admin.call(clients::List {}).await?.clients;
    }
    let issued = match clients.into_iter().find(|client| client.name == name) {
        Some(_) if is_new => {
            return Err(Problem::new(format!("there is a client `{name}` already"))
                .hint("choose another name with --client, or remove that one"));
        }
        Some(client) => match connection.token(client.token_issued_at_ms)? {
            Some(token) => clients::WithToken { client, token: Some(token) },
            None => admin.call(clients::Rotate { name: name.clone() }).await?,
        },
        None => add(admin, connection, baseline).await?,
    };
    let tokenless = || Problem::new(format!("the client `{name}` cannot have a token"));
    let written = (issued.token.ok_or_else(tokenless))
        .and_then(|token| connection.write_entry(&token, issued.client.token_issued_at_ms));
    if written.is_err() && is_new {
        admin.call(clients::Remove { name }).await?;
        connection.forget()?;
    }
    written
}

async fn add(
    admin: &Admin,
    connection: &Connection,
    baseline: &Baseline,
) -> Result<clients::WithToken, Problem> {
    let name = connection.client().to_owned();
    let mut granted = Vec::new();
    for scope in connection.granted_scopes() {
        // Granted even while it is empty, so that a later import needs nothing more.
        granted.push(if let Some(held) = baseline.toolset(&scope) {
            held.name.clone()
        } else {
            let description = Some(scope.description());
            let create = Create { name: Label(scope.toolset()), description, tools: Vec::new() };
            admin.call(create).await?.toolset.name
        });
    }
    if App::of_client(&name) != Some(connection.app) {
        extend_imported_rules(admin, connection.app, &name).await?;
    }
    let settings = ClientSpec { toolsets: Some(GrantSpec(granted)), ..ClientSpec::default() };
    admin.call(clients::Add { name, settings }).await
}

/// Makes the rules that an import wrote for `app` hold for a client with another name.
async fn extend_imported_rules(admin: &Admin, app: App, client: &str) -> Result<(), Problem> {
    for (number, old) in (1..).zip(admin.call(rules::List {}).await?.rules) {
        let names = |name: &str| old.clients.iter().flatten().any(|named| named == name);
        if old.added_by == Some(AddedBy::Import) && names(app.id()) && !names(client) {
            let mut rule = old.clone();
            rule.clients.get_or_insert_default().push(client.to_owned());
            admin.call(rules::Update { number, rule, if_rule: Some(old), revision: None }).await?;
        }
    }
    Ok(())
}

pub(super) async fn allow(admin: &Admin, client: &str, sources: &[String]) -> Result<(), Problem> {
    let rule = RuleSpec {
        tools: sources.iter().map(|source| format!("{source}.*")).collect(),
        clients: Some(vec![client.to_owned()]),
        when: None,
        then: Outcome::Allow,
        reason: Some("Allowed by `toolcrib connect`: these servers give no hints.".to_owned()),
        added_by: Some(AddedBy::Connect),
    };
    admin.call(rules::Add { rule, revision: None }).await.map(drop)
}

/// Grants each connected project the servers that it has switched off, and so far got through the
/// entry of `user_wide`.
pub(super) async fn hand_over_to_projects(
    admin: &Admin,
    user_wide: &Connection,
) -> Result<(), Problem> {
    let app = user_wide.app;
    for project in connected_projects(&admin.home)?.into_iter().filter(|project| project.app == app)
    {
        let Some(connection) = Connection::load(&admin.home, app, Some(project.folder))? else {
            continue;
        };
        let baseline = Baseline::read(&admin.home).await?;
        let (Some(own), Some(usual)) =
            (baseline.toolset(&connection.scope), baseline.toolset(&user_wide.scope))
        else {
            continue;
        };
        // A project whose config is broken must not keep the app connected.
        let servers = connection.replaced_servers().unwrap_or_default();
        let sources = servers.iter().filter_map(|server| baseline.source_of(server));
        let missing = sources.filter(|source| !baseline.came_from(source, &connection.scope));
        let prefixes: Vec<_> = missing.map(|source| format!("{source}.")).collect();
        if prefixes.is_empty() {
            continue;
        }
        let handed = usual
            .tools
            .iter()
            .filter(|entry| prefixes.iter().any(|prefix| entry.tool_id.starts_with(prefix)));
        let tools = own.tools.iter().chain(handed).cloned().map(Into::into).collect();
        let update = Update {
            id: Label(own.id.clone()),
            patch: Changes { tools: Some(tools), ..Changes::default() },
            if_updated_at_ms: Some(own.updated_at_ms),
        };
        admin.call(update).await?;
    }
    Ok(())
}

/// Removes the client, and the rules that [`allow`] wrote for it.
pub(super) async fn remove(admin: &Admin, client: &str) -> Result<(), Problem> {
    let is_ours = |rule: &RuleSpec| {
        rule.clients.as_ref().is_some_and(|clients| *clients == [client])
            && rule.added_by == Some(AddedBy::Connect)
            && rule.then == Outcome::Allow
    };
    remove_rules(admin, is_ours).await?;
    admin.call(clients::Remove { name: client.to_owned() }).await.map(drop)
}
