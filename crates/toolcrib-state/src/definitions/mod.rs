//! What people define (config, toolsets, secrets, workflows): how it is read, edited and reloaded,
//! in whichever [`DefinitionStore`] it is kept.

mod api_keys;
mod edit;
mod files;
mod live;
mod load;
mod loaded;
pub(crate) mod origins;
pub(crate) mod parsed;
mod restrictions;
pub mod settle;
mod stamp;
pub mod starter;
mod store;
mod workflows;

pub use edit::Edit;
pub use files::{DefinitionFiles, Document, HomeFiles};
pub use live::{Consumer, LiveDefinitions};
pub use load::Definitions;
pub use loaded::Loaded;
pub use store::{DefinitionStore, NamedLock, Stores, Transaction};
pub use workflows::SavedWorkflows;
