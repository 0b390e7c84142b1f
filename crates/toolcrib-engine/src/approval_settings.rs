use std::time::Duration;

/// How long calls and approvals wait, and who may answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ApprovalSettings {
    /// How long one request waits before it is told "pending".
    pub hold: Duration,
    /// How long an approval waits for a person, and then for its caller.
    pub expiry: Duration,
    /// Whether an operator may allow a call of which they are the subject.
    pub self_approval: bool,
}

impl ApprovalSettings {
    /// Whether `operator` may allow the calls of `subject`.
    pub(crate) fn may_approve(&self, operator: &str, subject: Option<&str>) -> bool {
        self.self_approval
            || subject.is_none_or(|name| name.to_lowercase() != operator.to_lowercase())
    }
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { hold: Duration::from_secs(45), expiry: Duration::from_hours(1), self_approval: true }
    }
}
