//! `approval.standing` and `approval.revoke`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Answer, State};
use toolcrib_json::Json;
use toolcrib_state::database::{Page, Paging};

use crate::admin::{Context, Removed, Result};

/// An answer that also covers later calls.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "StandingApproval")]
pub struct Standing {
    pub id: String,
    pub client: String,
    /// The one subject that it covers. Absent, it covers calls that have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The one folder that it holds in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub tool: String,
    /// The arguments that `allow-always` covers.
    #[schemars(with = "Option<serde_json::Value>")]
    pub arguments: Option<Json>,
    /// The host that `allow-host` covers, for any tool. `tool` is then where it was asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// What `allow-similar` covers, in words. `tool` is then where it was asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub similar: Option<String>,
    pub answer: Answer,
    /// When `allow-tool` or `allow-similar` ends.
    pub expires_at_ms: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    /// The oldest first.
    pub standing: Vec<Standing>,
    /// If there are more, the `after` of the next page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<i64>,
    /// How many are in force.
    pub total: i64,
}

/// Lists the standing approvals in force: all of them, or with either param a page.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// The `next` of the page before.
    pub after: Option<i64>,
    /// 1000 at most. A page also ends at 16 MiB.
    pub limit: Option<u32>,
}

pub(crate) async fn list(context: &Context, List { after, limit }: List) -> Result<Many> {
    let shown = |stored: toolcrib_engine::Standing| Standing {
        id: stored.id,
        client: stored.client,
        subject: stored.subject,
        folder: stored.folder,
        tool: stored.tool,
        arguments: stored.arguments,
        host: stored.host,
        similar: stored.similar,
        answer: stored.answer,
        expires_at_ms: stored.expires_at_ms,
    };
    let paging = match (after, limit) {
        (None, None) => Paging::ALL,
        _ => Paging::new(None, after.or(Some(0)), limit),
    };
    let Page { items, next, total } = context.gateway.database.standing(paging).await?;
    Ok(Many { standing: items.into_iter().map(shown).collect(), next, total })
}

/// Revokes a standing approval, or one that was given and has not been used yet, together with the
/// standing one that allowed it. The id of an approval that allowed several hosts or recipients revokes them all.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    pub id: String,
}

pub(crate) async fn revoke(context: &Context, Revoke { id }: Revoke) -> Result<Removed> {
    let database = &context.gateway.database;
    let approvals = context.gateway.gate.approvals();
    let scopes_of = toolcrib_engine::Standing::scopes_of;
    let mut scopes = database.standing_scopes(&id).await?;
    // Otherwise the standing approvals behind it would still allow the call.
    let unused = approvals.current(&id).await?.filter(|approval| approval.state == State::Allowed);
    scopes.extend(unused.iter().flat_map(scopes_of));
    for scope in &scopes {
        database.revoke_standing(scope).await?;
    }
    let is_revoked = |approval: &toolcrib_engine::Approval| {
        approval.state == State::Allowed
            && (approval.id == id || scopes_of(approval).iter().any(|scope| scopes.contains(scope)))
    };
    let reason = format!("revoked by {}", context.operator.name);
    let withdrawn =
        approvals.withdraw(|approval| is_revoked(approval).then(|| reason.clone())).await?;
    Ok(Removed { removed: !scopes.is_empty() || withdrawn > 0 })
}
