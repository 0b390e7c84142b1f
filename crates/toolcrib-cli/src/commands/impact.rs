//! `--dry-run`: who would lose and gain what by a change to toolsets or clients.

use toolcrib_gateway::admin::Call;
use toolcrib_gateway::admin::impact::{AccessChange, Get};
use toolcrib_gateway::admin::toolsets::transfer::Imported;

use super::{Admin, Outcome, output};

#[derive(Clone, Copy, clap::Args)]
pub(super) struct DryRun {
    /// Only show which clients would lose or gain tools
    #[arg(long)]
    dry_run: bool,
}

impl DryRun {
    /// With `--dry-run`, shows what the call would do. Otherwise makes it and shows its result.
    pub(super) async fn or_call<C: Call>(
        self,
        admin: &Admin,
        params: C,
        show: impl AsyncFnOnce(C::Result) -> Outcome,
    ) -> Outcome {
        if !self.dry_run {
            return show(admin.call(params).await?).await;
        }
        admin.show(admin.call(Get::of(&params)).await?, |impact| {
            impact.imported.into_iter().for_each(show_imported);
            if impact.changes.is_empty() {
                output::line("No client would lose or gain a tool.");
            }
            impact.changes.into_iter().for_each(show_change);
            output::note("Nothing was changed.");
        })
    }
}

pub(super) fn show_imported(Imported { created, updated, deleted, new_default }: Imported) {
    let [created, updated, deleted] = [created, updated, deleted].map(|names| output::list(&names));
    output::line(format!("Created: {created}\nUpdated: {updated}\nDeleted: {deleted}"));
    if let Some(name) = new_default {
        output::line(format!("New clients get: {name}"));
    }
}

fn show_change(AccessChange { clients, lost, gained }: AccessChange) {
    output::heading(output::list(&clients));
    for (verb, access) in [("loses", lost), ("gains", gained)] {
        let toolsets = access.toolsets.iter().map(|name| format!("the toolset `{name}`"));
        let later = access.sources.iter().map(|name| format!("tools that {name} offers later"));
        for what in toolsets.chain(access.tools).chain(later) {
            output::line(format!("  {verb} {what}"));
        }
    }
}
