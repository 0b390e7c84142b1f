//! Takes a cleared call to the instance that serves its caller.

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{ClearedCall, Contents, Gate, Mask, Source, SourceError};
use toolcrib_json::Json;
use toolcrib_mcp::RpcError;
use toolcrib_mcp::client::{Delivery, RequestError, Requester};

use super::callers::caller_of;
use super::instances::Instances;
use crate::driver::Reply;

#[async_trait]
impl Source for Instances {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        let _permit = match self.limiter.try_acquire() {
            Some(permit) => permit,
            None => Box::pin(self.limiter.queue(&toolcrib_shares::caller())).await?,
        };
        let caller = caller_of(call.client());
        let context = call.context();
        let instance =
            self.running_for(caller, &context.session).map_err(SourceError::NeverSent)?;
        let gate = &instance.context.environment.gate;
        let backchannel = context.backchannel.as_ref().map(|backchannel| {
            let (gate, mask) = (gate.clone(), call.mask().clone());
            backchannel.filtered(move |params| {
                let params = mask.json(params);
                newer_mask(&gate, &mask).iter().fold(params, |params, newer| newer.json(params))
            })
        });
        let principal = context.caller.as_ref().map(|caller| caller.principal());
        let (id, definition) = (call.tool().id(), &call.tool().original);
        let in_flight = if let Some(in_flight) = instance.enter() {
            in_flight
        } else {
            // A server can ask a question as soon as it starts.
            let callers = instance.callers.load_full();
            let _awaiting = callers.enter(caller, principal, backchannel.as_ref());
            let tool = (!id.is_stand_in()).then_some(definition);
            Box::pin(instance.wait_until_connected(tool)).await.map_err(SourceError::NeverSent)?
        };
        if instance.has_other_hints(id.name(), definition) {
            let why = "this session's process gives this tool other hints than the pinned ones";
            return Err(SourceError::NeverSent(why.to_owned()));
        }
        let connection = in_flight.connection.clone();
        let _tracked = connection.callers.enter(caller, principal, backchannel.as_ref());
        let requester = Requester {
            meta: context.meta.as_ref(),
            backchannel: backchannel.as_ref(),
            input: context.input.as_ref(),
        };
        let outcome = connection.peer.run(&call, requester).await.map(|reply| match reply {
            Reply::Result(result) => {
                let listing = instance.listing.load();
                let has_resources = listing.as_ref().is_some_and(|lists| lists.resources.is_some());
                if has_resources && !id.is_stand_in() {
                    self.links.note(caller, &result);
                }
                result
            }
            Reply::Updates(uri, updates) => {
                if let Some(subscriber) = context.updates.clone() {
                    tokio::spawn(in_flight.forward_updates(uri, updates, subscriber));
                }
                Json::EMPTY_OBJECT
            }
        });
        let outcome = match newer_mask(gate, call.mask()) {
            Some(newer) => masked(outcome, &newer),
            None => outcome,
        };
        outcome.map_err(|error| match error {
            RequestError::Rpc(error) => SourceError::Rpc(error),
            RequestError::Transport { cause, delivery: Delivery::NeverSent } => {
                SourceError::NeverSent(cause)
            }
            RequestError::Transport { cause, .. } => SourceError::PossiblyRan(cause),
        })
    }

    fn contents(&self) -> Option<&dyn Contents> {
        Some(self)
    }
}

/// The gate's mask dates from the start of the call, and so lacks a token that was renewed since.
fn newer_mask(gate: &Gate, own: &Arc<Mask>) -> Option<Arc<Mask>> {
    Some(gate.snapshot().mask()).filter(|now| !Arc::ptr_eq(now, own)).cloned()
}

fn masked(outcome: Result<Json, RequestError>, mask: &Mask) -> Result<Json, RequestError> {
    match outcome {
        Ok(result) => Ok(mask.json(result)),
        Err(RequestError::Rpc(RpcError { code, message, data })) => {
            let message = mask.text(&message).into_owned();
            Err(RpcError { code, message, data: data.map(|data| mask.json(data)) }.into())
        }
        // The transport has scrubbed its causes.
        failed => failed,
    }
}
