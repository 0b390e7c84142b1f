//! What an imported source needs before it can start.

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Requirement {
    Variable(String),
    Secret(String),
    /// A plain value for the input with this id.
    Input(String),
}
