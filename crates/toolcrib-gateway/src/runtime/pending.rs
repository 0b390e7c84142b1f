//! What a client is told when its call's hold runs out before a person has decided.

use super::{Gateway, links};

/// The approval's id and link give no power: deciding takes an operator's token. It names no command,
/// which an agent with a shell would just run.
pub(crate) fn pending_message(gateway: &Gateway, approval: &str, running: bool) -> String {
    if running {
        format!(
            "Approval {approval} was given, and this call is still running. Repeat the same call \
             with the same arguments to get its result. It will not run twice."
        )
    } else {
        let link = links::approval(gateway, approval).map(|link| format!(" at {link}"));
        format!(
            "Approval pending: this call has not run. It is waiting for a person.\n\
             To the model: tell the user, then repeat the same call with the same arguments. It \
             runs once when it is approved. Do not change it or work around it.\n\
             To the person: decide approval {approval}{}",
            link.unwrap_or_default()
        )
    }
}
