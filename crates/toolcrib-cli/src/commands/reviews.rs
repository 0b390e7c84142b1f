//! `toolcrib source review`

use indexmap::IndexMap;
use toolcrib_engine::{Problem, Review};
use toolcrib_gateway::admin::sources::reviews::{Accept, Change, List, Seen};
use toolcrib_sources::Pinned;

use super::{Admin, DONE, Outcome, input, output};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only this source
    name: Option<String>,
    /// Accept this one, by the id or name that is shown. Repeat for several
    #[arg(long, value_name = "TOOL")]
    accept: Vec<String>,
    /// Accept every change that is shown
    #[arg(long, conflicts_with = "accept", visible_alias = "all")]
    accept_all: bool,
}

pub(super) async fn run(admin: &Admin, Args { name, accept, accept_all }: Args) -> Outcome {
    let listed = admin.call(List { name }).await?;
    let is_named = |change: &Change, typed: &String| {
        change.tool == *typed || change.tool.split_once('.').is_some_and(|(_, name)| name == typed)
    };
    for typed in &accept {
        let named = listed.changes.iter().filter(|change| is_named(change, typed));
        let named: Vec<_> = named.map(|change| &change.tool).collect();
        if named.is_empty() {
            let waiting = listed.changes.iter().map(|change| change.tool.as_str());
            let unknown = Problem::new(format!("`{typed}` does not await review"));
            return Err(unknown.suggest(typed, waiting));
        }
        if named.len() > 1 {
            let ambiguous = Problem::new(format!("`{typed}` could be {}", output::list(&named)));
            return Err(ambiguous.hint("name its source too"));
        }
    }
    let has_accept_flag = accept_all || !accept.is_empty();
    if admin.json && !has_accept_flag {
        return admin.show(listed, drop);
    }
    if listed.changes.is_empty() && !admin.json {
        output::note("Nothing awaits review.");
        return DONE;
    }

    let mut changes = Vec::new();
    let is_chosen =
        |change: &Change| accept.is_empty() || accept.iter().any(|typed| is_named(change, typed));
    let chosen: Vec<_> = listed.changes.into_iter().filter(is_chosen).collect();
    if chosen.len() > 1 && !admin.json {
        summarize(&chosen);
    }
    for change in chosen {
        if !admin.json {
            show(&change);
        }
        if has_accept_flag || input::confirms("Accept").await {
            changes.push(Seen { tool: change.tool, digest: change.digest });
        }
    }
    if changes.is_empty() && !admin.json {
        output::note("Nothing was accepted. Use --accept TOOL or --accept-all.");
        return DONE;
    }
    admin.show(admin.call(Accept { changes }).await?, |result| {
        output::line(format!("Accepted: {}", output::list(&result.accepted)));
    })
}

/// Groups the changes that are alike, so that the odd one stands out of a big upgrade.
fn summarize(changes: &[Change]) {
    let new = changes.iter().filter(|change| change.review == Review::New).count();
    let total = changes.len();
    output::heading(format!("{total} to review: {} changed, {new} new", total - new));
    let mut groups: IndexMap<String, Vec<&str>> = IndexMap::new();
    for change in changes {
        let what = match change.review {
            Review::New => "new".to_owned(),
            Review::Changed if change.parts.is_empty() => "changed".to_owned(),
            Review::Changed => format!("changed in {}", change.parts.join(", ")),
        };
        groups.entry(what).or_default().push(&change.tool);
    }
    groups.sort_by_key(|_, names| names.len());
    for (what, names) in groups {
        output::line(format!(
            "  {} {what}: {}",
            names.len(),
            output::first_of(&names, names.len())
        ));
    }
    output::line("");
}

fn show(change: &Change) {
    let status = match (change.kind, change.review) {
        (Pinned::Instructions, _) => "have changed, and reach no model",
        (Pinned::Prompt, Review::New) => "is new, and getting it needs approval",
        (Pinned::Tool, Review::New) => "is new, and its effect counts as unknown",
        (_, Review::Changed) => "has changed, and is hidden and blocked",
    };
    output::heading(format!("{} {status}", change.tool));
    output::diff(&change.diff);
    output::line("");
}
