//! Listing and calling an upstream's tools.

use std::collections::HashSet;
use std::time::Duration;

use toolcrib_json::{Json, Kind, Object};

use super::connection::Call;
use super::link::Progress;
use super::{RequestError, Upstream};
use crate::message::{MAX_DEPTH, MAX_REPLY_BYTES};
use crate::mirror::Mirror;
use crate::protocol::{may_mention, meta, method};
use crate::{Era, ListKind, Notifier, RpcError};

/// The most pages of one list. Together they may be as large as one reply.
const MAX_PAGES: usize = 1000;
/// The most entries of one list.
const MAX_TOOLS: usize = 50_000;
/// How often a modern upstream may answer one call with "come back with this state".
const MAX_ROUNDS: usize = 100;
/// The pause between those rounds.
const ROUND_PAUSE: Duration = Duration::from_millis(100);

/// One call of an upstream's tool.
#[derive(Clone, Copy, Debug)]
pub struct ToolCall<'a> {
    /// The upstream's own name for the tool.
    pub name: &'a str,
    /// An object, sent as it is.
    pub arguments: &'a Json,
    /// The tool as it was listed, which says what arguments are repeated in headers.
    pub definition: &'a Json,
    /// The `_meta` of the caller's request. All but the protocol's own keys is passed on.
    pub meta: Option<&'a Json>,
    /// Receives progress, if `meta` asks for it, under the token given there.
    pub notifier: Option<&'a Notifier>,
}

impl Upstream {
    /// The definitions on every page of the list. Unusable ones are logged and left out.
    pub async fn list_tools(&self) -> Result<Vec<Json>, RequestError> {
        let faulty = |fault: &str| RequestError::possibly_ran(format!("the list of tools {fault}"));
        let mut tools = Vec::new();
        if self.capabilities().get("tools").is_none_or(|tools| tools.kind() == Kind::Null) {
            return Ok(tools);
        }
        let mut call = Call::new(method::LIST_TOOLS, Object::new());
        let mut cursors = HashSet::new();
        let (mut bytes, mut entries) = (0, 0);
        while cursors.len() < MAX_PAGES {
            let page = self.request(&call).await?;
            bytes += page.as_str().len();
            let page = page.object().unwrap_or_default();
            let listed = match page.get("tools") {
                // How Go writes an empty list.
                Some(listed) if listed.kind() == Kind::Null => Vec::new(),
                listed => listed.and_then(Json::items).ok_or_else(|| faulty("is not an array"))?,
            };
            entries += listed.len();
            if bytes > MAX_REPLY_BYTES || entries > MAX_TOOLS {
                let mebibytes = MAX_REPLY_BYTES >> 20;
                return Err(faulty(&format!("exceeds {mebibytes} MiB or {MAX_TOOLS} entries")));
            }
            tools.extend(listed.into_iter().filter(|tool| self.is_usable(tool)));

            let Some(cursor) = self.next_cursor(&page) else { return Ok(tools) };
            if !cursors.insert(cursor.clone()) {
                return Err(faulty("never ends: a cursor came back"));
            }
            call.params.set("cursor", cursor);
        }
        Err(faulty(&format!("has more than {MAX_PAGES} pages")))
    }

    fn next_cursor(&self, page: &Object) -> Option<Json> {
        let cursor = page.get("nextCursor").filter(|cursor| cursor.kind() != Kind::Null)?;
        // Legacy servers end their lists with an empty cursor. A modern one means it.
        let ends = cursor.as_str() == r#""""# && self.version().era() == Era::Legacy;
        (!ends).then(|| cursor.detached())
    }

    fn is_usable(&self, tool: &Json) -> bool {
        let name = tool.get("name").filter(|name| name.text().is_some_and(|it| !it.is_empty()));
        let fault = if name.is_none() {
            Some("it has no name".to_owned())
        } else if tool.is_deeper_than(MAX_DEPTH) {
            Some(format!("it is nested deeper than {MAX_DEPTH}"))
        } else {
            self.mirror(tool).err()
        };
        if let Some(fault) = &fault {
            let shown = name.as_ref().unwrap_or(tool).as_str();
            self.connection.inbound.log(format!("skipped the tool {shown:.200}: {fault}"));
        }
        fault.is_none()
    }

    fn mirror(&self, tool: &Json) -> Result<Mirror, String> {
        if self.connection.mirrors(self.version()) {
            Mirror::of(tool)
        } else {
            Ok(Mirror::default())
        }
    }

    /// The tool's result, as the upstream wrote it. Dropping the future cancels the call.
    pub async fn call_tool(&self, tool: ToolCall<'_>) -> Result<Json, RequestError> {
        let mut call = self.prepare(tool);
        for round in 0..MAX_ROUNDS {
            let result = self.request(&call).await.map_err(|error| match error {
                RequestError::Transport { cause, .. } if round > 0 => {
                    RequestError::possibly_ran(cause)
                }
                RequestError::Rpc(error) if error.code == RpcError::HEADER_MISMATCH => {
                    // The definition is out of date. The caller's own headers are not at fault.
                    self.connection.inbound.list_changed(ListKind::Tools);
                    RpcError::internal(format!("the server refused the call: {error}")).into()
                }
                error => error,
            })?;
            if result.kind() != Kind::Object {
                return Err(RequestError::possibly_ran("the result is not an object"));
            }
            let Some(state) = continuation(&result)? else { return Ok(result) };
            call.params.set("requestState", state);
            tokio::time::sleep(ROUND_PAUSE).await;
        }
        Err(RequestError::possibly_ran(format!("the call is unfinished after {MAX_ROUNDS} rounds")))
    }

    fn prepare(&self, tool: ToolCall<'_>) -> Call {
        let mut meta = tool.meta.and_then(Json::object).unwrap_or_default();
        let token = meta.remove(meta::PROGRESS_TOKEN).filter(|token| token.kind() != Kind::Null);
        for (key, _) in
            meta.clone().iter().filter(|(key, _)| key.starts_with(meta::ENVELOPE_PREFIX))
        {
            meta.remove(&key);
        }
        let progress = token.zip(tool.notifier);
        Call {
            method: method::CALL_TOOL,
            params: Object::new().with("name", tool.name).with("arguments", tool.arguments.clone()),
            meta,
            headers: self.mirror(tool.definition).unwrap_or_default().headers(tool.arguments),
            progress: progress
                .map(|(token, notifier)| Progress { notifier: notifier.clone(), token }),
        }
    }
}

/// The state to repeat the call with, if `result` is not its last word.
fn continuation(result: &Json) -> Result<Option<Json>, RpcError> {
    const INPUT_REQUIRED: &str = "input_required";
    if !may_mention(result, INPUT_REQUIRED) {
        return Ok(None);
    }
    let result = result.object().unwrap_or_default();
    if result.text("resultType").as_deref() != Some(INPUT_REQUIRED) {
        return Ok(None);
    }
    let asks = result.get("inputRequests").and_then(Json::object).is_some_and(|it| !it.is_empty());
    match result.get("requestState") {
        Some(state) if !asks => Ok(Some(state.clone())),
        _ => Err(RpcError::internal(
            "the tool asked for elicitation, sampling or roots, which were not offered to it",
        )),
    }
}
