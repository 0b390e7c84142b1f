//! Tells whether a client's list differs between two publications, without making either list.

use std::sync::Arc;

use toolcrib_engine::{Mode, View};
use toolcrib_mcp::ListKind;
use toolcrib_policy::{Grant, ToolId};
use toolcrib_serve::{ClientListing, Toolset};
use toolcrib_sources::InForce;

use super::Gateway;

/// What a client's lists follow from.
pub(super) struct Offer<'a> {
    listing: &'a ClientListing,
    view: &'a Arc<View>,
}

impl<'a> Offer<'a> {
    pub(super) fn of(in_force: &'a InForce<Gateway>, client: &str) -> Option<Self> {
        let (listing, _) = in_force.setup.listings.clients.get(client)?;
        Some(Self { listing, view: &in_force.snapshot.access(client)?.view })
    }

    /// Changes within a source's prompts or resources are announced by that source.
    pub(super) fn differs_from(&self, other: &Self, kind: ListKind) -> bool {
        let is_same_view = Arc::ptr_eq(self.view, other.view);
        let other_stand_ins = |name| {
            let ids = |offer: &Self| offer.view.stand_ins(name).map(|tool| tool.id());
            !is_same_view && !ids(self).eq(ids(other))
        };
        let other_tools = || !is_same_view && self.view.signature() != other.view.signature();
        match (kind, self.listing.mode) {
            (ListKind::Prompts, _) => other_stand_ins(ToolId::PROMPTS),
            (ListKind::Resources, _) => other_stand_ins(ToolId::RESOURCES),
            (ListKind::Tools, mode) if mode != other.listing.mode => true,
            (ListKind::Tools, Mode::Search) => false,
            (ListKind::Tools, Mode::Static) => other_tools(),
            (ListKind::Tools, Mode::Dynamic) => other_tools() || self.has_other_toolsets(other),
        }
    }

    /// A session may have any of its toolsets enabled, up to the limit.
    fn has_other_toolsets(&self, other: &Self) -> bool {
        let (own, others) = (&self.listing.toolsets, &other.listing.toolsets);
        let has_same_basis = self.view.has_same_basis(other.view);
        let signature = |offer: &Self, toolset: &Toolset| {
            offer.view.with_grant(Grant::Toolsets([toolset.selection.clone()].into())).signature()
        };
        self.listing.exposure.active_limit() != other.listing.exposure.active_limit()
            || own.len() != others.len()
            || own.iter().zip(others).any(|(one, another)| {
                !(has_same_basis && Arc::ptr_eq(one, another))
                    && signature(self, one) != signature(other, another)
            })
    }
}
