//! `approval.standing` and `approval.revoke`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Answer, State};
use toolcrib_json::Json;

use super::params::Removed;
use super::{Context, Result};

/// An answer that also covers later calls.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "StandingApproval")]
pub(crate) struct Standing {
    pub id: String,
    pub client: String,
    /// The one subject that it covers. Absent, it covers calls that have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub tool: String,
    /// The arguments that `allow-always` covers.
    #[schemars(with = "Option<serde_json::Value>")]
    pub arguments: Option<Json>,
    /// The host that `allow-host` covers, for any tool. `tool` is then where it was asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    pub answer: Answer,
    /// When `allow-tool` ends.
    pub expires_at_ms: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Many {
    pub standing: Vec<Standing>,
}

/// Lists the standing approvals in force.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {}

pub(super) async fn list(context: &Context, _: List) -> Result<Many> {
    let shown = |stored| {
        let toolcrib_engine::Standing {
            id,
            client,
            subject,
            tool,
            arguments,
            host,
            answer,
            expires_at_ms,
            ..
        } = stored;
        Standing { id, client, subject, tool, arguments, host, answer, expires_at_ms }
    };
    Ok(Many {
        standing: context.gateway.database.standing().await?.into_iter().map(shown).collect(),
    })
}

/// Revokes a standing approval, or one that was given and has not been used yet. The id of an
/// approval that allowed several hosts revokes them all.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Revoke {
    pub id: String,
}

pub(super) async fn revoke(context: &Context, Revoke { id }: Revoke) -> Result<Removed> {
    let gateway = &context.gateway;
    let mut standing = gateway.database.standing().await?;
    standing.retain(|it| it.id == id || it.id.rsplit_once('-').is_some_and(|(of, _)| of == id));
    for revoked in &standing {
        gateway.database.revoke_standing(&revoked.id).await?;
    }
    let rests_on_it = |it: &toolcrib_engine::Approval| {
        it.state == State::Allowed
            && (it.id == id || standing.iter().any(|s| it.answer.as_ref() == Some(&s.answer)))
    };
    let reason = format!("revoked by {}", context.operator.name);
    let withdrawn =
        gateway.gate.approvals().withdraw(|it| rests_on_it(it).then(|| reason.clone())).await?;
    Ok(Removed { removed: !standing.is_empty() || withdrawn > 0 })
}
