//! Tells when new tools reach none of the connected apps.

use toolcrib_engine::Problem;
use toolcrib_gateway::admin::apps::List;

use super::{Admin, output};

/// `tools` is an id or a glob, and `name` is what the message calls it.
pub(super) async fn note_if_no_app_has(
    admin: &Admin,
    name: &str,
    tools: &str,
) -> Result<(), Problem> {
    let apps = admin.call(List { tools: tools.to_owned() }).await?.apps;
    if apps.is_empty() || apps.iter().any(|app| app.has_tools) {
        return Ok(());
    }
    output::note(format!("No connected app has `{name}` yet. To give it to one:"));
    for app in apps {
        output::note(match app.toolset {
            Some(toolset) => format!("  toolcrib toolset update {toolset} --tool '{tools}'"),
            None => format!("  add '{tools}' to a toolset of the client `{}`", app.client),
        });
    }
    Ok(())
}
