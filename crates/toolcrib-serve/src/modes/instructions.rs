//! What a client's model is told at the start: how its mode works, and what its sources say.
//!
//! Some clients cut it short, which would lose all but the first source. So each source gets a share
//! of what fits, and a tool gives the rest.

use std::sync::LazyLock;

use serde_json::json;
use toolcrib_engine::{Mode, Output};
use toolcrib_json::Json;

use crate::agent::Agent;
use crate::exchange::Exchange;

/// Claude Code's limit, in UTF-16 code units.
const MAX_LENGTH: usize = 2048;
const SEPARATOR: &str = "\n\n";
const CUT_MARK: &str = "…";

pub(super) const TOOL: &str = "toolcrib_instructions";
const CUT_NOTICE: &str = "Instructions that end in … or are missing here were cut short. Read them in \
                          full with toolcrib_instructions before you first use that source's tools.";

static DEFINITION: LazyLock<Json> = LazyLock::new(|| {
    let source = json!({"type": "string", "description": "As in the heading. By default, all."});
    json!({
        "name": TOOL,
        "description": "Read a source's whole instructions for using its tools.",
        "inputSchema": {"type": "object", "properties": {"source": source}},
        "annotations": {"readOnlyHint": true},
    })
    .into()
});

struct Section {
    source: String,
    text: String,
}

impl Section {
    fn heading(&self) -> String {
        format!("# {}{SEPARATOR}", self.source)
    }

    fn whole(&self) -> String {
        self.heading() + &self.text
    }
}

pub(crate) fn instructions(agent: &dyn Agent, mode: Mode) -> Option<String> {
    let sections = sections(agent);
    let whole = whole(mode, &sections);
    let text = if length(&whole) <= MAX_LENGTH { whole } else { shortened(mode, &sections) };
    (!text.is_empty()).then_some(text)
}

/// The definition of the tool that gives the rest, if there is a rest.
pub(super) fn tool(exchange: &Exchange<'_>) -> Option<Json> {
    let access = exchange.access()?;
    // Most clients have far too little for that, which is quick to see.
    let texts = access.view.sources().iter().filter_map(|tool| {
        Some(tool.id().source().len() + tool.contents()?.instructions(&access.client)?.len() + 8)
    });
    let mode = exchange.listing.mode;
    let is_cut = texts.sum::<usize>() > MAX_LENGTH / 2
        && length(&whole(mode, &sections(&**exchange.agent))) > MAX_LENGTH;
    (is_cut && access.view.find(TOOL).is_none()).then(|| DEFINITION.clone())
}

/// Runs that tool.
pub(super) fn read(exchange: &Exchange<'_>, arguments: &Json) -> Json {
    let sections = sections(&**exchange.agent);
    let wanted: Option<String> = arguments.get("source").and_then(|source| source.to().ok());
    let is_wanted =
        |section: &&Section| wanted.as_ref().is_none_or(|source| *source == section.source);
    let found: Vec<_> = sections.iter().filter(is_wanted).map(Section::whole).collect();
    if found.is_empty() {
        let sources: Vec<_> = sections.iter().map(|section| section.source.as_str()).collect();
        return Output::error(&format!(
            "The sources with instructions are: [{}]",
            sources.join(", ")
        ))
        .into();
    }
    Output::text(&found.join(SEPARATOR)).into()
}

fn about(mode: Mode) -> Option<&'static str> {
    match mode {
        Mode::Static => None,
        Mode::Dynamic => Some(
            "Tools come in toolsets. See them with list_toolsets, and enable those that the task needs.",
        ),
        Mode::Search => Some(
            "There are more tools than are listed. Find them with search_tools, and run them with call_tool.",
        ),
    }
}

fn sections(agent: &dyn Agent) -> Vec<Section> {
    let snapshot = agent.gate().snapshot();
    let Some(access) = agent.access_with_subject(&snapshot) else { return Vec::new() };
    let sections = snapshot.open_sources(&access).into_iter().filter_map(|tool| {
        let text = tool.contents()?.instructions(&access.client)?;
        Some(Section {
            source: tool.id().source().to_owned(),
            text: snapshot.mask().text(&text).into_owned(),
        })
    });
    sections.collect()
}

fn whole(mode: Mode, sections: &[Section]) -> String {
    let parts =
        about(mode).map(str::to_owned).into_iter().chain(sections.iter().map(Section::whole));
    parts.collect::<Vec<_>>().join(SEPARATOR)
}

/// A short section stays whole, and the others share equally what is left.
fn shortened(mode: Mode, sections: &[Section]) -> String {
    let mut parts: Vec<_> =
        about(mode).into_iter().chain([CUT_NOTICE]).map(str::to_owned).collect();
    let mut room = MAX_LENGTH - length(&parts.join(SEPARATOR));
    let mut named = Vec::new();
    for section in sections {
        let frame = length(SEPARATOR) + length(&section.heading()) + length(CUT_MARK);
        let Some(left) = room.checked_sub(frame) else { break };
        room = left;
        named.push(section);
    }
    let mut lengths: Vec<_> = named.iter().map(|section| length(&section.text)).collect();
    lengths.sort_unstable_by(|first, second| second.cmp(first));
    while let Some(&shortest) = lengths.last().filter(|&&shortest| shortest * lengths.len() <= room)
    {
        room -= shortest;
        lengths.pop();
    }
    let share = room.checked_div(lengths.len()).unwrap_or(usize::MAX);
    parts.extend(named.iter().map(|section| section.heading() + &cut(&section.text, share)));
    parts.join(SEPARATOR)
}

/// At most `max` of `text` and the mark. It ends between words where it can.
fn cut(text: &str, max: usize) -> String {
    if length(text) <= max {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.len_utf16();
        used <= max
    };
    let start: String = text.chars().take_while(fits).collect();
    let words = start.rsplit_once(char::is_whitespace).map(|(words, _)| words.trim_end());
    words.filter(|words| words.len() > start.len() / 2).unwrap_or(&start).to_owned() + CUT_MARK
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_and_length_of_sections_fit_and_short_ones_stay_whole() {
        for count in [1, 2, 7, 40, 500] {
            for word in ["word ", "語", "😀 "] {
                let section = |number: usize| Section {
                    source: format!("s{number}"),
                    text: if number == 1 { "Short.".to_owned() } else { word.repeat(3000) },
                };
                let text = shortened(Mode::Search, &(0..count).map(section).collect::<Vec<_>>());
                assert!((MAX_LENGTH * 3 / 4..=MAX_LENGTH).contains(&length(&text)), "{text}");
                if (2..=40).contains(&count) {
                    assert!(
                        text.contains("# s1\n\nShort.")
                            && text.contains(&format!("# s{}\n", count - 1))
                    );
                }
            }
        }
    }
}
