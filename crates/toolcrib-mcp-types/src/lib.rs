//! The types of the Model Context Protocol that a call carries through the gate, from the client
//! that makes it to the server that runs it. They stand apart so that the engine can name them
//! without depending on any transport.
//!
//! Internal to toolcrib: it changes without notice.

mod backchannel;
mod capabilities;
mod error;
mod input;
mod list;
pub mod method;
mod session;

pub use backchannel::{Backchannel, PendingAnswer, Sink};
pub use capabilities::{Capabilities, LogLevel};
pub use error::RpcError;
pub use input::Input;
pub use list::{List, ListKind};
pub use session::{AgentSession, Relay, Workspace};
