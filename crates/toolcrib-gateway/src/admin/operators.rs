//! `operator.*`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{TokenHash, now_ms};
use toolcrib_state::config::is_valid_subject;
use toolcrib_state::definitions::Edit;
use toolcrib_state::tokens::{Role, Scope, StoredToken, new_token};

use super::{AdminError, Call, Context, Removed, Result};
use crate::auth::ADMIN;

/// A person or program that manages the gateway.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operator {
    pub name: String,
    pub scopes: Vec<Scope>,
    pub token_issued_at_ms: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub operators: Vec<Operator>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct WithToken {
    pub operator: Operator,
    /// Shown this once.
    pub token: String,
}

/// Lists the named operators. The holder of `admin.token` is not among them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

pub(super) async fn list(context: &Context, _: List) -> Result<Many> {
    let mut tokens = context.gateway.database.tokens().await?;
    tokens.retain(|token| token.role == Role::Operator);
    let operator = |token: StoredToken| Operator {
        name: token.name,
        scopes: token.scopes,
        token_issued_at_ms: token.created_at_ms,
    };
    Ok(Many { operators: tokens.into_iter().map(operator).collect() })
}

/// Adds an operator and issues its token.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    pub name: String,
    pub scopes: Vec<Scope>,
}

pub(super) async fn add(context: &Context, Add { name, scopes }: Add) -> Result<WithToken> {
    // Allow any subject: with `self_approval = false`, an operator is named after their subject.
    if !is_valid_subject(&name) {
        let cause = "must not be blank, have invisible characters or be over 256 bytes";
        return Err(Add::invalid("name", cause));
    }
    if scopes.is_empty() {
        return Err(Add::invalid("scopes", "must not be empty"));
    }
    let token = context
        .edit(async |edit| {
            if name == ADMIN {
                return Err(AdminError::exists("an operator").hint("it is the admin token's name"));
            }
            if exists(context, &name).await? {
                return Err(AdminError::exists("an operator"));
            }
            issue(&edit, Role::Operator, &name, scopes.clone()).await
        })
        .await?;
    Ok(WithToken { operator: existing(context, &name).await?, token })
}

/// Issues a new token. The old one stops working at once, and its sockets close.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotate {
    pub name: String,
}

pub(super) async fn rotate(context: &Context, Rotate { name }: Rotate) -> Result<WithToken> {
    let token = context
        .edit(async |edit| {
            let scopes = existing(context, &name).await?.scopes;
            issue(&edit, Role::Operator, &name, scopes).await
        })
        .await?;
    Ok(WithToken { operator: existing(context, &name).await?, token })
}

/// Removes an operator. Its token stops working at once, and its sockets close.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    pub name: String,
}

pub(super) async fn remove(context: &Context, Remove { name }: Remove) -> Result<Removed> {
    let removed = context
        .edit(async |edit| {
            let removed = exists(context, &name).await?;
            edit.delete_token(Role::Operator, &name).await?;
            Ok(removed)
        })
        .await?;
    Ok(Removed { removed })
}

/// Issues a token, and replaces the stored hash of the holder's previous one.
pub(super) async fn issue(
    edit: &Edit<'_>,
    role: Role,
    name: &str,
    scopes: Vec<Scope>,
) -> Result<String> {
    let token = new_token(role)?;
    let hash = TokenHash::of(&token);
    let stored = StoredToken { role, name: name.to_owned(), hash, scopes, created_at_ms: now_ms() };
    edit.put_token(stored).await?;
    Ok(token)
}

async fn exists(context: &Context, name: &str) -> Result<bool> {
    Ok(list(context, List {}).await?.operators.iter().any(|operator| operator.name == name))
}

async fn existing(context: &Context, name: &str) -> Result<Operator> {
    let all = list(context, List {}).await?.operators;
    let known = all.iter().map(|operator| operator.name.as_str());
    let found = all.iter().find(|operator| operator.name == name).cloned();
    found.ok_or_else(|| AdminError::not_found("operator", name, known))
}
