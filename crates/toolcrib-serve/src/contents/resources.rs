//! Resources keep their URIs, since tools' results link to them. A URI goes to one source only, and
//! one that several sources claim is listed as `toolcrib://SOURCE/URI`.

use std::collections::HashMap;
use std::sync::Arc;

use toolcrib_engine::Tool;
use toolcrib_json::{Json, Object, Scalar};
use toolcrib_mcp::RpcError;
use toolcrib_mcp::client::List;
use toolcrib_policy::ToolId;

use super::granted::{Entry, GrantedContents, Recency, Target};

const QUALIFIER: &str = "toolcrib://";
const MAX_URI_BYTES: usize = 16 << 10;

pub(super) async fn list(granted: &GrantedContents, list: List) -> Vec<Json> {
    let entries = granted.entries(list, Recency::Current).await;
    let mut claims: HashMap<String, usize> = HashMap::new();
    for entry in &entries {
        *claims.entry(glob(&entry.handle)).or_default() += 1;
    }
    let show = |entry: Entry| {
        let is_plain =
            claims.get(&glob(&entry.handle)) == Some(&1) && !entry.handle.starts_with(QUALIFIER);
        let uri =
            if is_plain { entry.handle.clone() } else { qualified(&entry.stand_in, &entry.handle) };
        granted.show(list, entry, &uri)
    };
    entries.into_iter().filter_map(show).collect()
}

fn qualified(stand_in: &Tool, uri: &str) -> String {
    format!("{QUALIFIER}{}/{uri}", stand_in.id().source())
}

/// The resource, or the template, at the `uri` in `params`.
pub(super) async fn find(granted: &GrantedContents, params: &Object) -> Result<Target, RpcError> {
    let uri = params.text("uri").filter(|uri| uri.len() <= MAX_URI_BYTES);
    let uri =
        uri.ok_or_else(|| RpcError::invalid_params("`uri` must be a string of up to 16 KiB"))?;
    let mut sources: Vec<_> = granted.stand_ins(ToolId::RESOURCES).into_iter().cloned().collect();
    let mut own = &*uri;
    let views = granted.access.as_ref().map(|access| access.view.view_sources(&uri));
    if let Some((owners, view)) = views.as_ref().filter(|(owners, _)| !owners.is_empty()) {
        sources = owners.iter().copied().cloned().collect();
        own = view;
    } else if let Some((source, rest)) =
        uri.strip_prefix(QUALIFIER).and_then(|rest| rest.split_once('/'))
    {
        sources.retain(|stand_in| stand_in.id().source() == source);
        own = rest;
    } else if sources.len() > 1 {
        sources = claimants(granted, &uri).await;
    }
    match sources.as_slice() {
        [stand_in] => Ok(Target { stand_in: stand_in.clone(), handle: own.to_owned() }),
        [] => Err(RpcError {
            data: Some(Object::new().with("uri", &*uri).into()),
            ..RpcError::new(RpcError::RESOURCE_NOT_FOUND, "Resource not found")
        }),
        several => {
            let uris: Vec<_> = several.iter().map(|stand_in| qualified(stand_in, &uri)).collect();
            let uris = uris.join(", ");
            let why = format!("several sources may have this resource; ask for one of {uris}");
            Err(RpcError::invalid_params(why))
        }
    }
}

/// A client looks for a view's contents under the URI that it asked for, which may not be `own`.
pub(super) fn as_asked(result: Json, own: &str, params: &Object) -> Json {
    let asked = params.text("uri").filter(|asked| asked != own && !asked.starts_with(QUALIFIER));
    let Some(asked) = asked else { return result };
    let is_uri = |scalar: &Scalar<'_>| scalar.label() == "uri" && scalar.text() == own;
    result.replace_scalars(|scalar| is_uri(&scalar).then(|| asked.to_string()))
}

/// The sources that list `uri`; else those that have linked to it; else those with a template for it;
/// else those that use its scheme.
async fn claimants(granted: &GrantedContents, uri: &str) -> Vec<Arc<Tool>> {
    let has_linked = |stand_in: &&Arc<Tool>| {
        let source = stand_in.contents().zip(granted.client());
        source.is_some_and(|(source, client)| source.has_linked(client, uri))
    };
    let scheme = |uri: &str| uri.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    let sources_of = |entries: &[Entry], claims: &dyn Fn(&str) -> bool| {
        let claimed = entries.iter().filter(|entry| claims(&entry.handle));
        claimed.map(|entry| entry.stand_in.clone()).collect::<Vec<_>>()
    };
    let mut found = Vec::new();
    for recency in [Recency::Cached, Recency::Current] {
        let (mut listed, templates) = tokio::join!(
            granted.entries(List::Resources, recency),
            granted.entries(List::Templates, recency)
        );
        found = sources_of(&listed, &|listed| listed == uri);
        if found.is_empty() {
            let stand_ins = granted.stand_ins(ToolId::RESOURCES);
            found = stand_ins.into_iter().filter(has_linked).cloned().collect();
        }
        if found.is_empty() {
            found = sources_of(&templates, &|template| matches_glob(&glob(template), uri));
        }
        if !found.is_empty() {
            break;
        }
        listed.extend(templates);
        found = sources_of(&listed, &|listed| {
            scheme(listed).is_some_and(|listed| Some(listed) == scheme(uri))
        });
    }
    found.sort_by(|first, second| first.id().cmp(second.id()));
    found.dedup_by(|next, first| next.id() == first.id());
    found
}

/// A template with `*` for each of its expressions.
fn glob(template: &str) -> String {
    let mut parts = template.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |glob, part| glob + "*" + part.split_once('}').map_or(part, |(_, rest)| rest))
}

/// Whether `uri` is `glob` with anything in place of each `*`.
fn matches_glob(glob: &str, uri: &str) -> bool {
    let mut parts = glob.split('*');
    let rest = parts.next().and_then(|start| uri.strip_prefix(start));
    let Some(end) = parts.next_back() else { return rest == Some("") };
    let Some(middle) = rest.and_then(|rest| rest.strip_suffix(end)) else { return false };
    parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
