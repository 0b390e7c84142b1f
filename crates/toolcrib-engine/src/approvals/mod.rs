//! A person's answer about one exact call. It lives in the store, apart from any request, so it
//! outlasts timeouts, sessions and restarts.

mod approval;
mod decide;
mod lifecycle;
mod similar;
mod standing;

pub use approval::{Answer, Approval, Decision, State};
pub(crate) use approval::{AskCause, SEAT_SEPARATOR};
pub use decide::{Resolution, ResolveError};
pub use lifecycle::Approvals;
pub(crate) use lifecycle::MAX_PENDING;
pub(crate) use similar::OfferPart;
pub use similar::{Offer, SimilarScope};
pub use standing::Standing;
