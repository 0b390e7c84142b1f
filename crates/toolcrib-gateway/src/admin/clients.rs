//! `client.*`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{ANONYMOUS, Approval, ClientAccess, Mask, Snapshot, now_ms};
use toolcrib_json::Json;
use toolcrib_state::config::{ALL, ClientSpec, Config, GrantSpec, check_name};
use toolcrib_state::definitions::{Edit, Loaded};
use toolcrib_state::tokens::Role;
use toolcrib_state::toolsets::Toolsets;

use super::params::Removed;
use super::{AdminError, Call, Code, Context, Patch, Result, operators, revision, settings};
use crate::login;
use crate::runtime::Setup;

/// An agent's identity.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Client {
    pub name: String,
    /// As in `toolcrib.toml`, with a token that is typed there hidden.
    pub settings: ClientSpec,
    /// Changes with `settings`.
    pub revision: String,
    /// The ids of the granted toolsets that exist, or `ALL`.
    pub toolset_ids: Vec<String>,
    /// Granted toolsets that do not exist, and so grant nothing.
    pub unknown_toolsets: Vec<String>,
    /// `allowlist`, with the id of each toolset that exists in place of its name.
    pub allowlist_ids: Option<Vec<String>>,
    /// Likewise for `denylist`.
    pub denylist_ids: Vec<String>,
    /// The ids of the granted toolsets that the exposure policy leaves it, or `ALL`.
    pub offered_ids: Vec<String>,
    /// When its token was issued, if it has an issued one.
    pub token_issued_at_ms: Option<i64>,
}

fn describe(setup: &Setup, name: &str) -> Result<Client> {
    let definitions = &setup.definitions;
    let spec = existing(&definitions.config, name)?;
    let mut toolset_ids = Vec::new();
    let mut unknown_toolsets = Vec::new();
    for reference in spec.granted() {
        match definitions.toolsets.find(reference) {
            Some(set) => toolset_ids.push(set.id.clone()),
            None if reference == ALL => toolset_ids.push(reference.clone()),
            None => unknown_toolsets.push(reference.clone()),
        }
    }
    let issued = definitions
        .tokens_of(Role::Client)
        .find(|token| token.name == name && spec.token.is_none());
    let token_issued_at_ms = issued.map(|token| token.created_at_ms);
    let id = |reference: &String| {
        definitions.toolsets.find(reference).map_or(reference, |set| &set.id).clone()
    };
    Ok(Client {
        allowlist_ids: spec.allowlist.as_ref().map(|list| list.iter().map(id).collect()),
        denylist_ids: spec.denylist.iter().flatten().map(id).collect(),
        offered_ids: setup.offered_ids(name),
        name: name.to_owned(),
        settings: shown(spec),
        revision: revision::of(&shown(spec)),
        toolset_ids,
        unknown_toolsets,
        token_issued_at_ms,
    })
}

fn shown(spec: &ClientSpec) -> ClientSpec {
    settings::hidden(spec, &Mask::default())
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct One {
    pub client: Client,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub clients: Vec<Client>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct WithToken {
    pub client: Client,
    /// Shown this once. `client.add` gives `null` for `anonymous`, and for a client with `claims` or its own `token`.
    pub token: Option<String>,
}

/// Lists the clients.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

pub(super) async fn list(context: &Context, _: List) -> Result<Many> {
    let setup = context.gateway.setup();
    let names = setup.definitions.config.spec.clients.keys();
    Ok(Many { clients: names.map(|name| describe(&setup, name)).collect::<Result<_>>()? })
}

/// Adds a client and issues its token. Without `toolsets` it gets the default toolset.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    pub name: String,
    #[serde(default)]
    pub settings: ClientSpec,
}

pub(super) async fn add(context: &Context, params: Add) -> Result<WithToken> {
    let gateway = &context.gateway;
    let Add { name, settings } = params;
    let token = context
        .edit(async |edit| {
            let began_ms = now_ms();
            let mut config = edit.config().await?;
            check_new(&config.value, &name)?;
            let mut settings = settings.clone();
            if settings.toolsets.is_none() {
                settings.toolsets = Some(default_grant(&edit.toolsets().await?.value));
            }
            let next =
                changed(&edit, &config, &name, &ClientSpec::default(), settings.clone()).await?;
            // A client of this name may have been removed by hand.
            forget(context, &edit, &name, began_ms).await?;
            let token = if settings.wants_issued_token(&name) {
                Some(operators::issue(&edit, Role::Client, &name, Vec::new()).await?)
            } else {
                None
            };
            config.save(next).await?;
            Ok(token)
        })
        .await?;
    Ok(WithToken { client: describe(&gateway.setup(), &name)?, token })
}

pub(super) fn check_new(config: &Config, name: &str) -> Result<()> {
    check_name("client", name).map_err(AdminError::invalid)?;
    if config.spec.clients.contains_key(name) {
        return Err(AdminError::exists("a client")
            .hint("choose another name, or rotate that client's token to get a new one"));
    }
    Ok(())
}

pub(super) fn default_grant(sets: &Toolsets) -> GrantSpec {
    GrantSpec(vec![sets.for_new_clients().to_owned()])
}

/// Changes a client's grant or settings.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub name: String,
    pub patch: Patch<ClientSpec>,
    /// Refuses with `CONFLICT` unless this is still the client's `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

pub(super) async fn update(context: &Context, params: Update) -> Result<One> {
    let Update { name, patch, revision } = params;
    context
        .edit(async |edit| {
            let mut config = edit.config().await?;
            let old = existing(&config.value, &name)?;
            revision::check("the client was", revision.as_deref(), &revision::of(&shown(old)))?;
            let next =
                changed(&edit, &config, &name, old, patch.apply(Update::METHOD, old)?).await?;
            config.save(next).await?;
            Ok(())
        })
        .await?;
    Ok(One { client: describe(&context.gateway.setup(), &name)? })
}

/// Issues a new token. The old one stops working at once.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotate {
    pub name: String,
}

pub(super) async fn rotate(context: &Context, Rotate { name }: Rotate) -> Result<WithToken> {
    let token = context
        .edit(async |edit| {
            // A token must be replaceable even while the config does not parse.
            let setup = context.gateway.setup();
            let on_disk = edit.config().await;
            let config = on_disk.as_ref().map_or(&*setup.definitions.config, |found| &found.value);
            if existing(config, &name)?.token.is_some() || name == ANONYMOUS {
                let message = format!("client `{name}` does not use an issued token");
                let why = if name == ANONYMOUS {
                    "it is whoever comes without one"
                } else {
                    "see its `token` in toolcrib.toml"
                };
                return Err(AdminError::new(Code::InvalidRequest, message).hint(why));
            }
            operators::issue(&edit, Role::Client, &name, Vec::new()).await
        })
        .await?;
    Ok(WithToken { client: describe(&context.gateway.setup(), &name)?, token: Some(token) })
}

/// Issues the token of the client `name`, if it has none. Of nodes that start together, one does.
pub async fn issue_first_token(context: &Context, name: &str) -> Result<Option<String>> {
    let needs_one = || {
        let definitions = &context.gateway.setup().definitions;
        let client = definitions.config.spec.clients.get(name);
        client.is_some_and(|client| client.wants_issued_token(name))
            && definitions.tokens_of(Role::Client).all(|token| token.name != name)
    };
    if !needs_one() {
        return Ok(None);
    }
    let issue = context.edit(async |edit| {
        if !needs_one() {
            return Err(AdminError::conflict("another node has issued it"));
        }
        operators::issue(&edit, Role::Client, name, Vec::new()).await
    });
    let params = Json::of(&Rotate { name: name.to_owned() });
    match super::recorded(context.clone(), Rotate::METHOD, params, issue).await {
        Err(error) if error.code == Code::Conflict => Ok(None),
        issued => issued.map(Some),
    }
}

/// Removes a client, with its token, its approvals, and its own settings and logins at sources. Its
/// records in the log stay.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    pub name: String,
}

pub(super) async fn remove(context: &Context, Remove { name }: Remove) -> Result<Removed> {
    // Logins are removed first, so that a later client of this name cannot inherit them. Before
    // that, check that the config can be read.
    context.edit(async |edit| Ok(edit.config().await.map(drop)?)).await?;
    for login in context.gateway.setup().stored_logins(|_, client| client == Some(&name)) {
        login::logout(&context.gateway.definitions, login).await?;
    }
    let removed = context
        .edit(async |edit| {
            let mut config = edit.config().await?;
            let removed = config.value.spec.clients.contains_key(&name);
            forget(context, &edit, &name, i64::MAX).await?;
            let next = config.preview(|editor| {
                editor.remove_entry("clients", &name);
                for (source, old) in &config.value.spec.sources {
                    let mut new = old.clone();
                    if new.clients.shift_remove(&name).is_some() {
                        editor.set_entry("sources", source, old, &new);
                    }
                }
            })?;
            config.save(next).await?;
            Ok(removed)
        })
        .await?;
    Ok(Removed { removed })
}

/// The config with the client changed. Only newly granted toolsets must exist.
async fn changed(
    edit: &Edit<'_>,
    config: &Loaded<Config>,
    name: &str,
    old: &ClientSpec,
    new: ClientSpec,
) -> Result<Config> {
    let added = added_references(old, &new);
    // The built-ins can be granted even while the store is broken.
    let built_in = Toolsets::default();
    let needs_store = added.iter().any(|name| built_in.find(name).is_none());
    let sets = if needs_store { edit.toolsets().await?.value } else { built_in.into() };
    check_references(&added, &sets)?;
    settings::set_entry(edit, config, "clients", name, old, new, &[]).await
}

pub(super) fn added_references<'a>(old: &ClientSpec, new: &'a ClientSpec) -> Vec<&'a String> {
    references(new)
        .filter(|name| *name != ALL && references(old).all(|known| known != *name))
        .collect()
}

pub(super) fn check_references(references: &[&String], sets: &Toolsets) -> Result<()> {
    let unknown = references.iter().find(|name| sets.find(name).is_none());
    unknown.map_or(Ok(()), |name| Err(AdminError::not_found("toolset", name, sets.references())))
}

/// Every toolset that a client's settings name.
fn references(client: &ClientSpec) -> impl Iterator<Item = &String> {
    client.granted().iter().chain(client.allowlist.iter().chain(&client.denylist).flatten())
}

/// Withdraws only the approvals from before `until_ms`. If this edit is overtaken, later ones may
/// belong to a client that another node has added.
async fn forget(context: &Context, edit: &Edit<'_>, name: &str, until_ms: i64) -> Result<()> {
    edit.delete_token(Role::Client, name).await?;
    let reason = |Approval { record, .. }: &Approval| {
        let is_own = record.client == name && record.time_ms <= until_ms;
        is_own.then(|| "the client was removed".to_owned())
    };
    context.gateway.gate.approvals().withdraw(reason).await?;
    Ok(edit.forget_answers(name).await?)
}

pub(super) fn existing<'a>(config: &'a Config, name: &str) -> Result<&'a ClientSpec> {
    let known = config.spec.clients.keys().map(String::as_str);
    config.spec.clients.get(name).ok_or_else(|| AdminError::not_found("client", name, known))
}

pub(super) fn access<'a>(snapshot: &'a Snapshot, name: &str) -> Result<&'a ClientAccess> {
    let known = || snapshot.clients().map(|access| &*access.client.name);
    snapshot.access(name).ok_or_else(|| AdminError::not_found("client", name, known()))
}
