//! Prompts, resources and completion. Each request passes the gate as a call of its source's
//! stand-in, whose arguments are its `method`, the `name` or `uri` it is about, and its other params.

mod prompts;
mod resources;
mod subscription;

use std::sync::Arc;

use futures_util::future::join_all;
use toolcrib_engine::{CallError, Member, Request, Snapshot, Tool};
use toolcrib_json::{Json, Kind, Object};
use toolcrib_mcp::client::List;
use toolcrib_mcp::server::Reply;
use toolcrib_mcp::{RpcError, method};
use toolcrib_policy::{Outcome, ToolId};

pub(super) use self::subscription::subscribe;
use super::request::Scope;
use super::{Agent, Visit};
use crate::sources::{Caller, Instances, no_completions};

/// The prompts and resources that one client holds at one moment.
struct Holdings {
    snapshot: Arc<Snapshot>,
    /// `None` if it is no client any more.
    member: Option<Member>,
}

/// An entry of an upstream's list.
struct Entry {
    stand_in: Arc<Tool>,
    /// Its name, URI or template.
    handle: String,
    members: Object,
}

/// What a request is about, as its source knows it.
struct Target {
    stand_in: Arc<Tool>,
    /// `name` or `uri`.
    key: &'static str,
    handle: String,
}

impl Target {
    /// The arguments of a request by `method`, with those of its `params` that are named.
    fn arguments(&self, method: &str, params: &Object, passed_on: &[&'static str]) -> Json {
        let mut arguments =
            Object::new().with("method", method).with(self.key, self.handle.as_str());
        for key in passed_on {
            if let Some(value) = params.get(key).filter(|value| value.kind() != Kind::Null) {
                arguments.set(*key, value.clone());
            }
        }
        arguments.into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Recency {
    Known,
    Current,
}

impl Holdings {
    fn now(agent: &dyn Agent) -> Self {
        let snapshot = agent.gate().snapshot();
        Self { member: agent.member_with_subject(&snapshot), snapshot }
    }

    /// Once the sources that are starting have had their time.
    async fn of(agent: &dyn Agent) -> Self {
        agent.prepare_listed().await;
        Self::now(agent)
    }

    fn caller(&self) -> Option<Caller<'_>> {
        self.member.as_ref().map(|it| (&*it.client.name, it.client.subject.as_deref()))
    }

    fn stand_ins(&self, name: &'static str) -> Vec<&Arc<Tool>> {
        self.member.iter().flat_map(|member| member.view.stand_ins(name)).collect()
    }

    async fn entries(&self, list: List, recency: Recency) -> Vec<Entry> {
        let Some(caller) = self.caller() else { return Vec::new() };
        let name = if list == List::Prompts { ToolId::PROMPTS } else { ToolId::RESOURCES };
        let lists = self.stand_ins(name).into_iter().map(|stand_in| async move {
            let listed = match (stand_in.source_as::<Instances>(), recency) {
                (Some(source), Recency::Current) => source.current(list, caller).await,
                (Some(source), Recency::Known) => source.known(list, caller),
                (None, _) => Arc::default(),
            };
            let entry = |members: Object| {
                let handle = members.text(list.handle())?.into_owned();
                Some(Entry { stand_in: stand_in.clone(), handle, members })
            };
            listed.iter().filter_map(|it| entry(it.object()?)).collect::<Vec<_>>()
        });
        join_all(lists).await.into_iter().flatten().collect()
    }

    /// What the grant and the rules say.
    fn outcome(&self, stand_in: &Tool, arguments: &Json) -> Outcome {
        let member = self.member.as_ref();
        member.map_or(Outcome::Block, |it| {
            self.snapshot.decide(&it.client, stand_in, arguments).outcome
        })
    }

    /// What is listed for `entry` under `handle`, unless a rule blocks fetching it.
    fn show(&self, list: List, entry: Entry, handle: &str) -> Option<Json> {
        let (method, key) = if list == List::Prompts {
            (method::GET_PROMPT, "name")
        } else {
            (method::READ_RESOURCE, "uri")
        };
        let Entry { stand_in, handle: own, members } = entry;
        let is_blocked = if list == List::Templates {
            let client = &self.member.as_ref()?.client;
            self.snapshot.outlook(client, &stand_in) == [Outcome::Block]
        } else {
            let arguments = Object::new().with("method", method).with(key, own.as_str());
            self.outcome(&stand_in, &arguments.into()) == Outcome::Block
        };
        (!is_blocked).then(|| self.snapshot.mask().json(members.with(list.handle(), handle).into()))
    }
}

/// Answers any request that is not about tools.
pub(super) async fn answer(visit: &Visit<'_>) -> Result<Reply, RpcError> {
    let (asked, params) = (visit.request.method.as_str(), &visit.request.params);
    let holdings = Holdings::of(&**visit.agent);
    let lists = [List::Prompts, List::Resources, List::Templates];
    if let Some(list) = lists.into_iter().find(|list| list.method() == asked) {
        visit.expect_first_page()?;
        let holdings = holdings.await;
        let shown = match list {
            List::Prompts => prompts::list(&holdings).await,
            _ => resources::list(&holdings, list).await,
        };
        return Ok(Reply::List { key: list.key(), items: Json::array(&shown) });
    }
    let (target, passed_on) = match asked {
        method::GET_PROMPT => (prompts::find(&holdings.await, params).await, &["arguments"][..]),
        method::READ_RESOURCE => (resources::find(&holdings.await, params).await, &[][..]),
        method::COMPLETE => return complete(visit, &holdings.await).await.map(Reply::Result),
        _ => return Err(RpcError::method_not_found(asked)),
    };
    let target = match target {
        Ok(target) => target,
        Err(error) => return Err(visit.refuse(error).await),
    };
    visit.fetch(&target, target.arguments(asked, params, passed_on)).await.map(Reply::Result)
}

/// Nobody is asked to approve a keystroke: what would need that has no completions.
async fn complete(visit: &Visit<'_>, holdings: &Holdings) -> Result<Json, RpcError> {
    let params = &visit.request.params;
    let reference = params.get("ref").and_then(Json::object).unwrap_or_default();
    let target = match reference.text("type").as_deref() {
        Some("ref/prompt") => prompts::find(holdings, &reference).await?,
        Some("ref/resource") => resources::find(holdings, &reference).await?,
        _ => return Err(RpcError::invalid_params("`ref` must refer to a prompt or a resource")),
    };
    let arguments = target.arguments(method::COMPLETE, params, &["argument", "context"]);
    let request = visit.content_request(target.stand_in.id().to_string(), arguments.clone());
    if visit.agent.gate().explain(&request).await.is_ok_and(|(it, _)| it.outcome == Outcome::Ask) {
        return Ok(no_completions());
    }
    visit.fetch(&target, arguments).await
}

impl Visit<'_> {
    async fn fetch(&self, target: &Target, arguments: Json) -> Result<Json, RpcError> {
        let id = target.stand_in.id().to_string();
        match self.through_gate(id, arguments, Scope::PromptsAndResources).await {
            // Only a tool's result can be a failure, so here the same words are an error.
            Err(CallError::Pending { approval, running }) => {
                let blocks = self.agent.pending(approval, running).get("content");
                let text =
                    blocks.and_then(|it| it.items()?.first()?.get("text")?.to::<String>().ok());
                Err(RpcError::internal(text.unwrap_or_default()))
            }
            outcome => outcome.map_err(rpc_error),
        }
    }

    /// Logs a request for something that the client does not have.
    async fn refuse(&self, error: RpcError) -> RpcError {
        let (gate, params) = (self.agent.gate(), &self.request.params);
        let named =
            ["name", "uri"].into_iter().filter_map(|key| Some((key, params.get(key)?.clone())));
        let arguments = named.fold(Object::new(), |all, (key, value)| all.with(key, value)).into();
        let request = self.content_request(self.request.method.clone(), arguments);
        gate.turn_away(&request, &error.message).await;
        error
    }

    fn content_request(&self, tool: String, arguments: Json) -> Request {
        let origin = super::AgentRequest::new(
            self.agent.clone(),
            self.request.backchannel.clone(),
            Scope::PromptsAndResources,
        );
        Request { client: self.agent.name(), tool, arguments, origin: Some(Arc::new(origin)) }
    }
}

fn rpc_error(error: CallError) -> RpcError {
    match error {
        CallError::Rpc { code, message, data } => RpcError { code, message, data },
        CallError::UnknownTool(_) => RpcError::invalid_params("it is no longer there"),
        CallError::Malformed(_) => RpcError::invalid_params(error.to_string()),
        error => RpcError::internal(error.to_string()),
    }
}
