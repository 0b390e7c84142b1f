//! Brings a config that an earlier release wrote up to date, in memory. The file stays as it is.

use toolcrib_policy::AddedBy;

use super::ConfigSpec;

pub(super) fn migrate(config: &mut ConfigSpec) {
    // Release 0.1.0 marked the rules that its commands wrote only by these reasons.
    for rule in config.rules.iter_mut().filter(|rule| rule.added_by.is_none()) {
        rule.added_by = match rule.reason.as_deref().unwrap_or_default() {
            "It was disabled in the app that it was imported from." => Some(AddedBy::Import),
            "Allowed by `toolcrib connect`: these servers give no hints." => Some(AddedBy::Connect),
            _ => None,
        };
    }
}
