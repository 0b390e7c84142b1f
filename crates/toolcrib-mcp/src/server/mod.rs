//! The Streamable HTTP endpoint, for clients of both eras.
//!
//! An [`Endpoint`] speaks the protocol and leaves tools, prompts and resources to its [`Service`].
//! It does not know who may connect: authentication, `Host` and `Origin` are checked before it.

mod answer;
mod bridge;
mod changes;
mod context;
mod conversation;
mod endpoint;
mod exchange;
mod in_flight;
mod input_requests;
mod listener;
mod outbox;
mod parking;
mod parse;
mod post;
mod questions;
mod registry;
mod relays;
mod response;
mod service;
mod session;
mod session_sink;
mod subscribing;

pub use bridge::tool_for_legacy;
pub use changes::{Changes, Subscription};
pub use endpoint::Endpoint;
pub use questions::Questions;
pub use response::ResponseBody;
pub use service::{Description, ParamHeaders, Reply, Request, Service};
pub use session::Session;
