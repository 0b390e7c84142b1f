//! Standing approvals: decisions that also cover later calls.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use super::OfferPart;
use crate::clock::millis;
use crate::{Answer, Approval, Decision, Record, digest};

/// An answer that also covers later calls. It replaces any earlier one for its scope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    /// The id of the approval that created it. With several hosts or recipients, `-1`, `-2` and so on are added.
    pub id: String,
    /// That approval's `call_scope` or `tool_scope`, a key of one of its offers, or the digest of a
    /// caller and a host.
    pub scope: String,
    pub client: String,
    /// The one subject of that client that it covers. Absent, it covers calls that have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The one folder that it holds in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The tool's id.
    pub tool: String,
    /// The arguments that it covers, with secrets masked. Any, when absent.
    pub arguments: Option<Json>,
    /// The host that it allows, for any tool. `tool` is then only where it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The similar calls that it covers, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub similar: Option<String>,
    pub answer: Answer,
    pub expires_at_ms: Option<i64>,
}

impl Standing {
    /// The standing approvals that `answer` creates. `duration` is for those that end.
    pub(super) fn all_from(approval: &Approval, answer: &Answer, duration: Duration) -> Vec<Self> {
        let Record { client, subject, folder, .. } = &approval.record;
        let for_scope = |scope: &str| Self {
            id: approval.id.clone(),
            scope: scope.to_owned(),
            client: client.clone(),
            subject: subject.clone(),
            folder: folder.clone(),
            tool: approval.record.tool.clone(),
            arguments: None,
            host: None,
            similar: None,
            answer: answer.clone(),
            expires_at_ms: None,
        };
        let id = |number: usize, count: usize| {
            if count == 1 { approval.id.clone() } else { format!("{}-{number}", approval.id) }
        };
        let expires_at_ms = Some(answer.at_ms.saturating_add(millis(duration)));
        let for_host = |(number, host): (usize, &String)| Self {
            id: id(number, approval.hosts.len()),
            host: Some(host.clone()),
            folder: None,
            ..for_scope(&Self::host_scope(client, subject.as_deref(), host))
        };
        match answer.decision {
            Decision::AllowAlways => {
                let arguments = Some(approval.arguments.clone());
                vec![Self { arguments, ..for_scope(approval.call_scope()) }]
            }
            Decision::AllowTool => vec![Self { expires_at_ms, ..for_scope(&approval.tool_scope) }],
            Decision::AllowSimilar => {
                let parts = approval.offer(answer.scope).map_or(&[][..], |offer| &offer.parts);
                let for_part = |(number, part): (usize, &OfferPart)| Self {
                    id: id(number, parts.len()),
                    similar: Some(part.description.clone()),
                    expires_at_ms,
                    ..for_scope(&part.key)
                };
                (1..).zip(parts).map(for_part).collect()
            }
            Decision::AllowHost => (1..).zip(&approval.hosts).map(for_host).collect(),
            Decision::AllowOnce | Decision::Deny => Vec::new(),
        }
    }

    /// The scopes of the standing approvals that `approval`'s answer has made, or comes from.
    pub fn scopes_of(approval: &Approval) -> Vec<String> {
        let made = |answer| Self::all_from(approval, answer, Duration::ZERO);
        let scope = approval.answer.as_ref().and_then(|answer| answer.scope);
        let wider = approval.offer(scope).filter(|_| approval.is_covered).into_iter();
        let own = approval.answer.iter().flat_map(made).map(|standing| standing.scope);
        own.chain(wider.flat_map(|offer| offer.wider.clone())).collect()
    }

    pub(crate) fn host_scope(client: &str, subject: Option<&str>, host: &str) -> String {
        digest(&["host", client, subject.unwrap_or_default(), host])
    }
}

impl Record {
    /// The record of a call that runs because `standing` covers it.
    pub(crate) fn approved_under(self, standing: Standing) -> Self {
        Self { approval_id: Some(standing.id), approved_by: Some(standing.answer.by), ..self }
    }
}
