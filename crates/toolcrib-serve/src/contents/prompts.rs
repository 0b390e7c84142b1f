//! Prompts are named as tools are, and looked up likewise.

use toolcrib_json::{Json, Object};
use toolcrib_mcp::RpcError;
use toolcrib_mcp::client::List;

use super::granted::{Entry, GrantedContents, Recency, Target};

pub(super) async fn list(granted: &GrantedContents) -> Vec<Json> {
    let named = named(granted, Recency::Current).await.into_iter();
    named.filter_map(|(name, entry)| granted.show(List::Prompts, entry, &name)).collect()
}

/// The prompt with the advertised name, or the `source.name`, that `params` give.
pub(super) async fn find(granted: &GrantedContents, params: &Object) -> Result<Target, RpcError> {
    let wanted = params
        .text("name")
        .ok_or_else(|| RpcError::invalid_params("`name` must be a prompt's name"))?;
    for recency in [Recency::Cached, Recency::Current] {
        let mut prompts = named(granted, recency).await;
        let has_id = |entry: &Entry| {
            wanted.split_once('.') == Some((entry.stand_in.id().source(), &entry.handle))
        };
        let found = prompts.iter().position(|(name, _)| *name == wanted);
        if let Some(index) = found.or_else(|| prompts.iter().position(|(_, entry)| has_id(entry))) {
            let (_, Entry { stand_in, handle, .. }) = prompts.swap_remove(index);
            return Ok(Target { stand_in, handle });
        }
    }
    Err(RpcError::invalid_params(format!("Unknown prompt: {wanted:.200}")))
}

async fn named(granted: &GrantedContents, recency: Recency) -> Vec<(String, Entry)> {
    let entries = granted.entries(List::Prompts, recency).await;
    let prompts: Vec<_> =
        entries.iter().map(|entry| (&*entry.stand_in, entry.handle.as_str())).collect();
    let names = granted.access.as_ref().map(|access| access.view.prompt_names(&prompts));
    names.into_iter().flatten().zip(entries).collect()
}
