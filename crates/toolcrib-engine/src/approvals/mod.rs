//! A person's answer about one exact call. It lives in the store, apart from any request, so it
//! outlasts timeouts, sessions and restarts.

mod approval;
mod cover;
mod desk;
mod standing;

pub(crate) use approval::Grounds;
pub use approval::{Answer, Approval, Decision, State};
pub(crate) use desk::MOST_PENDING;
pub use desk::{Approvals, Resolution, ResolveError};
pub use standing::Standing;
