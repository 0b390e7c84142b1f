//! Draws from a call the scopes of similar calls that it falls in.

use std::path::Path;
use std::sync::Arc;

use toolcrib_json::Json;
use toolcrib_mcp_types::{AgentSession, Relay};
use toolcrib_policy::{Effect, Outcome, Reason, recipients};

use super::rules::offload;
use super::{Gate, Judged};
use crate::approvals::{Offer, OfferPart, SimilarScope};
use crate::guards::{Footprint, footprint};
use crate::{Location, Request, digest, truncate, visible_line};

/// A person cannot check more at a glance, and each is a look into the store.
const MAX_RECIPIENTS: usize = 10;
const MAX_RECIPIENT_BYTES: usize = 320;
/// How many folders above its own are looked up, for a call whose session has no folder.
const MAX_ENCLOSING_FOLDERS: usize = 8;
const OUTSIDE: &str = "a path in it may lead outside the session's folder";
const PROTECTED: &str = "it names a file that configures agents, hooks or CI";

#[derive(Default)]
pub(super) struct Offers {
    /// The most useful first.
    pub scopes: Vec<Offer>,
    /// What the approver should know of the call's paths, if they are why there are none.
    pub warning: Option<&'static str>,
}

/// For a call whose arguments are resolved. `tool_scope` and `place` are those of its approval.
pub(super) async fn offers(
    request: &Request,
    judged: &Judged,
    tool_scope: &str,
    place: Option<&str>,
) -> Offers {
    let Judged { tool, ruling, .. } = judged;
    if tool.settings.location == Location::InProcess
        || tool.id().is_stand_in()
        || judged.effect() == Effect::Execute
        || ruling.findings().any(|finding| finding.host().is_none())
    {
        return Offers::default();
    }
    let drafter = Drafter {
        judged: judged.clone(),
        session: request.context.session.clone(),
        tool_scope: tool_scope.to_owned(),
        place: place.unwrap_or_default().to_owned(),
    };
    offload(move || drafter.offers()).await.unwrap_or_default()
}

struct Drafter {
    judged: Judged,
    session: AgentSession,
    tool_scope: String,
    place: String,
}

impl Drafter {
    /// Does blocking I/O.
    fn offers(&self) -> Offers {
        let Judged { snapshot, client, tool, arguments, resolved, .. } = &self.judged;
        if tool.is_given_code(arguments) {
            return Offers::default();
        }
        let arguments = resolved.as_ref().unwrap_or(arguments);
        let (folder, warning) = match footprint(snapshot, tool, arguments, &self.session.workspace)
        {
            Footprint::None => {
                return Offers { scopes: self.scopes(arguments, None), warning: None };
            }
            Footprint::Inside(folder) => (Some(folder), None),
            Footprint::Unbounded => (None, client.folder.is_some().then_some(OUTSIDE)),
            Footprint::Protected => (None, Some(PROTECTED)),
            Footprint::Overwriting => (None, Some("it would overwrite a file that exists")),
        };
        let scopes = folder.map(|folder| self.scopes(arguments, Some(&folder)));
        Offers { scopes: scopes.unwrap_or_default(), warning }
    }

    /// `folder` holds all of the call's paths, if it has any.
    fn scopes(&self, arguments: &Json, folder: Option<&Path>) -> Vec<Offer> {
        let Judged { client, tool, .. } = &self.judged;
        let (effect, profile) = (self.judged.effect(), tool.settings.profile.as_ref());
        // A hint also calls it destructive to overwrite a file or send a message. A profile does not.
        let is_final = profile.is_some() && tool.is_destructive();
        let mut offers = Vec::new();
        if let Some(folder) = folder {
            // A browser's writes are clicks, whatever file they name.
            let writes_files =
                effect == Effect::Write && profile.is_none_or(|it| it.outputs.is_empty());
            offers.extend((writes_files && !is_final).then(|| self.folder(folder)));
            // The other scopes name no folder, so they stay inside the session's.
            if client.folder.as_deref().map(Path::new) != Some(folder) {
                return offers;
            }
        }
        offers.extend(self.recipient(arguments));
        offers.extend((effect <= Effect::Write && !tool.is_destructive()).then(|| self.source()));
        offers.extend((!is_final).then(|| self.tool()));
        offers
    }

    fn tool(&self) -> Offer {
        let description = format!("{}, {}", self.judged.tool.id(), self.session_words());
        let key = self.key(&["tool", &self.tool_scope, &self.session_id()]);
        Offer::new(SimilarScope::Tool, self.shown(&description), key)
    }

    fn folder(&self, folder: &Path) -> Offer {
        let key = |folder: &Path| self.source_key(&["folder", &folder.to_string_lossy()]);
        let description = format!(
            "Writes by {} inside {}, except to files that configure agents, hooks and CI",
            self.judged.tool.id().source(),
            folder.display()
        );
        let enclosing = if self.judged.client.folder.is_none() { MAX_ENCLOSING_FOLDERS } else { 0 };
        let wider = folder.ancestors().skip(1).take(enclosing).map(key).collect();
        Offer { wider, ..Offer::new(SimilarScope::Folder, self.shown(&description), key(folder)) }
    }

    fn recipient(&self, arguments: &Json) -> Option<Offer> {
        let all = Vec::from_iter(recipients(arguments));
        let is_legible = all.iter().all(|one| truncate(one, MAX_RECIPIENT_BYTES) == one);
        let words = |to: &str| self.shown(&format!("{} to {to}", self.judged.tool.id()));
        let part = |to: &String| OfferPart {
            key: self.key(&["recipient", &self.tool_scope, to]),
            description: words(to),
        };
        ((1..=MAX_RECIPIENTS).contains(&all.len()) && is_legible).then(|| Offer {
            scope: SimilarScope::Recipient,
            description: words(&all.join(", ")),
            parts: all.iter().map(part).collect(),
            wider: Vec::new(),
        })
    }

    fn source(&self) -> Offer {
        let description = format!(
            "Any tool of {} short of running code or destroying data, {}",
            self.judged.tool.id().source(),
            self.session_words()
        );
        let key = self.source_key(&["source", &self.place, &self.session_id()]);
        Offer::new(SimilarScope::Source, self.shown(&description), key)
    }

    fn session_id(&self) -> String {
        match &self.session.relay {
            Some(relay) => format!("relay {}", relay.id),
            None => "http".to_owned(),
        }
    }

    fn session_words(&self) -> &'static str {
        if self.session.relay.is_some() {
            "for this session"
        } else {
            "for this client's sessions over HTTP"
        }
    }

    fn source_key(&self, parts: &[&str]) -> String {
        let Judged { client, tool, .. } = &self.judged;
        let subject = client.subject.as_deref().unwrap_or_default();
        let source = [&client.name, subject, tool.id().source(), tool.target(&client.name)];
        self.key(&[parts, &source].concat())
    }

    /// Someone who wrote an `ask` rule wants those calls seen, whatever was allowed for others. So a
    /// scope holds only among the calls that the same rules ask about.
    fn key(&self, parts: &[&str]) -> String {
        let rules = self.asking_rules().filter_map(|number| self.judged.snapshot.rule(number));
        let mut rules: Vec<_> = rules
            .map(|rule| Json::of(&(&rule.spec().tools, &rule.spec().when)).to_string())
            .collect();
        rules.sort_unstable();
        digest(&["similar", &digest(parts), &rules.concat()])
    }

    fn asking_rules(&self) -> impl Iterator<Item = usize> {
        self.judged.ruling.reasons.iter().filter_map(|reason| match reason {
            Reason::Rule { number, then: Outcome::Ask, .. } => Some(*number),
            _ => None,
        })
    }

    fn shown(&self, description: &str) -> String {
        let rule = self.asking_rules().next().map(|number| format!(", where rule {number} asks"));
        let description = description.to_owned() + &rule.unwrap_or_default();
        visible_line(&self.judged.snapshot.wide_mask().text(&description))
    }
}

impl Gate {
    /// Ends the scopes for a session when it ends, if they were taken. They can cover no call after
    /// that, and would only be listed as if they could.
    pub(super) fn end_with_session(&self, relay: Arc<Relay>, offers: &[Offer]) {
        let own = offers.iter().filter(|offer| offer.scope.is_for_session());
        let keys: Vec<_> =
            own.flat_map(|offer| &offer.parts).map(|part| part.key.clone()).collect();
        if keys.is_empty() || !relay.is_attached() {
            return;
        }
        let approvals = Arc::downgrade(&self.approvals);
        tokio::spawn(async move {
            let ended =
                tokio::time::timeout(SimilarScope::Tool.lifetime(), relay.ended.cancelled());
            let approvals = ended.await.ok().and_then(|()| approvals.upgrade());
            // A relay outlives a gateway that stops.
            if let Some(approvals) = approvals.filter(|approvals| !approvals.is_stopping()) {
                for key in keys {
                    let _ = approvals.store.revoke_standing(&key).await;
                }
            }
        });
    }
}
