//! Takes a cleared call to the instance that serves its caller.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use toolcrib_engine::{ClearedCall, Gate, Mask, Source, SourceError};
use toolcrib_json::{Json, Object};
use toolcrib_mcp::client::{Delivery, RequestError, Requester, ToolCall};
use toolcrib_mcp::{RpcError, method};
use toolcrib_policy::Client;

use super::connection::InFlight;
use super::places::Place;
use super::{Instances, Updates};
use crate::agents::AgentRequest;

/// How long a call waits for a place at a busy upstream.
const QUEUE_PATIENCE: Duration = Duration::from_secs(30);

#[async_trait]
impl Source for Instances {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        let _place = match self.places.try_take() {
            Some(place) => place,
            None => Box::pin(self.queue(call.client())).await.map_err(SourceError::NeverSent)?,
        };
        let caller = (call.client(), call.subject());
        let instance = self.serving(caller).map_err(SourceError::NeverSent)?;
        let request = call.origin::<AgentRequest>();
        let gate = &instance.around.host.gate;
        let backchannel = request.map(|request| {
            let (gate, mask) = (gate.clone(), call.mask().clone());
            request.backchannel.filtered(move |params| {
                let params = mask.json(params);
                newer_mask(&gate, &mask).iter().fold(params, |params, newer| newer.json(params))
            })
        });
        let principal = request.map(|request| request.agent.principal());
        let (id, definition) = (call.tool().id(), &call.tool().definition);
        let in_flight = if let Some(in_flight) = instance.enter() {
            in_flight
        } else {
            // A server can ask for roots as soon as it starts.
            let callers = instance.callers.load_full();
            let _awaiting = callers.enter(caller, principal, backchannel.as_ref());
            let reconnected = instance.reconnected(Some(definition).filter(|_| !id.is_stand_in()));
            Box::pin(reconnected).await.map_err(SourceError::NeverSent)?
        };
        let connection = in_flight.connection.clone();
        let _presence = connection.callers.enter(caller, principal, backchannel.as_ref());
        let requester = Requester {
            meta: request.and_then(|request| request.meta.as_ref()),
            backchannel: backchannel.as_ref(),
            input: request.and_then(|request| request.input.as_ref()),
        };
        let outcome = if id.is_stand_in() {
            Box::pin(fetch(&call, in_flight, requester)).await
        } else {
            let call =
                ToolCall { name: id.name(), arguments: call.arguments(), definition, requester };
            let has_resources =
                instance.listing.load().as_ref().is_some_and(|it| it.resources.is_some());
            let outcome = connection.upstream.call_tool(call).await;
            outcome.inspect(|result| {
                if has_resources {
                    self.links.note(caller, result);
                }
            })
        };
        let outcome = match newer_mask(gate, call.mask()) {
            Some(newer) => masked(outcome, &newer),
            None => outcome,
        };
        outcome.map_err(|error| match error {
            RequestError::Rpc(RpcError { code, message, data }) => {
                SourceError::Rpc { code, message, data }
            }
            RequestError::Transport { cause, delivery: Delivery::NeverSent } => {
                SourceError::NeverSent(cause)
            }
            RequestError::Transport { cause, .. } => SourceError::PossiblyRan(cause),
        })
    }

    fn has_offered(&self, client: &Client, uri: &str) -> bool {
        self.has_offered_uri((&client.name, client.subject.as_deref()), uri)
    }

    fn is_new_prompt(&self, client: &Client, name: &str) -> bool {
        self.lacks_pin_for_prompt(&client.name, name)
    }
}

/// The gate masks what was secret when a call began. A token that is renewed on the way is not.
fn newer_mask(gate: &Gate, own: &Arc<Mask>) -> Option<Arc<Mask>> {
    Some(gate.snapshot().mask()).filter(|now| !Arc::ptr_eq(now, own)).cloned()
}

fn masked(outcome: Result<Json, RequestError>, mask: &Mask) -> Result<Json, RequestError> {
    match outcome {
        Ok(result) => Ok(mask.json(result)),
        Err(RequestError::Rpc(RpcError { code, message, data })) => {
            let (message, data) = (mask.text(&message).into_owned(), data.map(|it| mask.json(it)));
            Err(RpcError { code, message, data }.into())
        }
        // The transport has scrubbed its causes.
        failed => failed,
    }
}

impl Instances {
    async fn queue(&self, client: &str) -> Result<Place, String> {
        let place = tokio::time::timeout(QUEUE_PATIENCE, self.places.take(client)).await;
        place
            .ok()
            .flatten()
            .ok_or_else(|| "it is busy with other calls; try again later".to_owned())
    }
}

/// A request about a prompt or a resource. Its arguments are its `method`, the `name` or `uri` that
/// it is about, and the rest of its params.
async fn fetch(
    call: &ClearedCall,
    in_flight: InFlight,
    requester: Requester<'_>,
) -> Result<Json, RequestError> {
    let (upstream, mut params) =
        (&in_flight.connection.upstream, call.arguments().object().unwrap_or_default());
    let asked: String = params.remove("method").and_then(|it| it.to().ok()).unwrap_or_default();
    match (asked.as_str(), call.origin::<AgentRequest>()) {
        (method::GET_PROMPT, _) => upstream.request(method::GET_PROMPT, params, requester).await,
        (method::READ_RESOURCE, _) => {
            upstream.request(method::READ_RESOURCE, params, requester).await
        }
        (method::COMPLETE, _) if !upstream.offers("completions") => Ok(no_completions()),
        (method::COMPLETE, _) => {
            let reference = match (params.remove("name"), params.remove("uri")) {
                (Some(name), _) => Object::new().with("type", "ref/prompt").with("name", name),
                (_, uri) => Object::new()
                    .with("type", "ref/resource")
                    .with("uri", uri.unwrap_or(Json::NULL)),
            };
            upstream.request(method::COMPLETE, params.with("ref", reference), requester).await
        }
        (method::SUBSCRIBE, Some(request)) => {
            let uri = params.text("uri").unwrap_or_default().into_owned();
            let receiver = upstream.subscribe(&uri).await?;
            *request.updates.lock() = Some(Box::new(Updates { uri, receiver, in_flight }));
            Ok(Json::EMPTY_OBJECT)
        }
        _ => Err(RpcError::method_not_found(&asked).into()),
    }
}

pub(crate) fn no_completions() -> Json {
    serde_json::json!({"completion": {"values": []}}).into()
}
