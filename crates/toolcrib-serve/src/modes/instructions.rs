//! What a client's model is told at the start: how its mode works, and what its sources say.

use toolcrib_engine::Mode;

use crate::agent::Agent;

pub(crate) fn instructions(agent: &dyn Agent, mode: Mode) -> Option<String> {
    let own = match mode {
        Mode::Static => None,
        Mode::Dynamic => Some(
            "Tools come in toolsets. See them with list_toolsets, and enable those that the task needs.",
        ),
        Mode::Search => Some(
            "There are more tools than are listed. Find them with search_tools, and run them with call_tool.",
        ),
    };
    let snapshot = agent.gate().snapshot();
    let access = agent.access_with_subject(&snapshot);
    let upstreams =
        access.iter().flat_map(|access| snapshot.open_sources(access)).filter_map(|tool| {
            let text = tool.contents()?.instructions(&access.as_ref()?.client)?;
            Some(format!("# {}\n\n{}", tool.id().source(), snapshot.mask().text(&text)))
        });
    let parts: Vec<_> = own.map(str::to_owned).into_iter().chain(upstreams).collect();
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}
