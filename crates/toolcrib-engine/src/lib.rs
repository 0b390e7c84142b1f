//! The catalog of tools, and the gate that every call to one passes.
//!
//! Knows no HTTP, SQL or JavaScript: tools arrive through [`Source`], and state leaves through
//! [`Store`].
//!
//! Internal to toolcrib: it changes without notice.

mod approvals;
mod apps;
mod audit;
mod call_effect;
mod call_error;
mod catalog;
mod clock;
pub mod credentials;
mod digest;
mod event;
mod folder;
mod gate;
mod guards;
mod mask;
mod names;
mod operation;
mod pins;
mod problem;
mod replay;
mod request;
mod schema;
mod search;
mod shape;
mod snapshot;
mod source;
mod source_settings;
mod store;
mod tasks;
mod text;
mod token;
mod tool;
mod typed;
mod url;
mod view;

pub use approvals::{
    Answer, Approval, Approvals, Decision, Offer, Resolution, ResolveError, SimilarScope, Standing,
    State,
};
pub use apps::AppFacts;
pub use audit::{AuditLog, Completion, Entry, Record, RecordKind, Status};
pub use call_error::CallError;
pub use catalog::{Adapter, Catalog};
pub use clock::now_ms;
pub use digest::{digest, input_request_digest, numeric_digest};
pub use event::Event;
pub use folder::{FOLDER_PLACEHOLDER, SESSION_FOLDER, path_with_folder, with_folder};
pub use gate::{ClearedCall, Count, Forecast, Gate, MAX_REVIEW_BYTES, RateLimits};
pub use guards::{GatewayHome, LocalServer, Location};
pub use mask::{MASKED, Mask, MaskStream};
pub use names::Naming;
pub use operation::{Operation, Reference};
pub use pins::{PinStore, Pins, Review, means_the_same, normalized};
pub use problem::{Problem, Severity, line_at, nearest, without_position};
pub use replay::{Replayed, Replayer, Unreplayable};
pub use request::{Approver, CallContext, Caller, Request};
pub use schema::Subschemas;
pub use shape::{Fixed, Shape, argument_names};
pub use snapshot::{ApprovalSettings, ClientAccess, Snapshot};
pub use source::{Contents, Preview, Source, SourceError, ToolSpec};
pub use source_settings::{Sharing, SourceSettings, hinted_effect};
pub use store::{Insertion, NoStore, Store, StoreError};
pub use tasks::{MAX_TASKS, Task, TaskCall, TaskState, TaskStore};
pub use text::{caller, truncate, visible, visible_line};
pub use token::{ANONYMOUS, TokenHash, random};
pub use tool::{Audience, Tool};
pub use toolcrib_shares::blocking;
pub use typed::{Description, Output, TypedTool, hints};
pub use url::parse_url;
pub use view::{Mode, View};
