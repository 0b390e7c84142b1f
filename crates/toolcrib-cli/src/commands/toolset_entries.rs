//! Parses toolset entries from the command line, and merges them with a toolset's existing ones.

use toolcrib_engine::{Problem, nearest};
use toolcrib_gateway::admin::toolsets::{Changes, Entry, Label, Update};
use toolcrib_policy::{Toolset, ToolsetEntry};

const EFFECTS: [&str; 3] = ["read", "write", "execute"];

#[derive(clap::Args)]
pub(super) struct Content {
    /// What the set is for
    #[arg(long)]
    pub description: Option<String>,
    /// An id, glob or tag to include, narrowed to effects by a suffix such as :read,write
    #[arg(long = "tool", value_name = "TOOL[:EFFECTS]")]
    tools: Vec<String>,
    /// The same, to withhold whatever else includes it
    #[arg(long, value_name = "TOOL[:EFFECTS]")]
    without: Vec<String>,
    /// The id of a tool that --without leaves alone. Repeat for several
    #[arg(long, value_name = "ID", requires = "without")]
    except: Vec<String>,
}

impl Content {
    pub(super) fn entries(&self) -> Result<Vec<ToolsetEntry>, Problem> {
        let included = self.tools.iter().map(|typed| entry(typed, true));
        let with_except = |entry| ToolsetEntry { except: self.except.clone(), ..entry };
        let withheld = self.without.iter().map(|typed| entry(typed, false).map(with_except));
        included.chain(withheld).collect()
    }
}

/// A tool's name can contain a colon, so a suffix is a filter only if it lists effects. A misspelt
/// effect is an error: taken as part of the name, it would make `--without` withhold nothing.
fn entry(typed: &str, enabled: bool) -> Result<ToolsetEntry, Problem> {
    let whole = ToolsetEntry::new(typed, enabled);
    let Some((tool_id, suffix)) = typed.rsplit_once(':') else { return Ok(whole) };
    let permissions = Some(suffix.split(',').map(|word| word.trim().to_owned()).collect());
    let narrowed = ToolsetEntry { permissions, ..ToolsetEntry::new(tool_id, enabled) };
    let Some(word) = narrowed.unknown_permissions().next().map(str::to_owned) else {
        return Ok(narrowed);
    };
    if !suffix.contains(',') && !word.is_empty() && nearest(&word, EFFECTS).is_none() {
        return Ok(whole);
    }
    Err(Problem::new(format!("`{word}` in `{typed}` is not an effect"))
        .hint(format!("the effects are {}", EFFECTS.join(", ")))
        .suggest(&word, EFFECTS))
}

pub(super) fn request(entries: Vec<ToolsetEntry>) -> Vec<Entry> {
    entries.into_iter().map(Entry::from).collect()
}

pub(super) fn update(
    old: Toolset,
    name: Option<String>,
    content: Content,
    remove: &[String],
) -> Result<Update, Problem> {
    if let Some(missing) =
        remove.iter().find(|id| old.tools.iter().all(|entry| entry.tool_id != **id))
    {
        let problem = Problem::new(format!("`{}` has no entry `{missing}`", old.name));
        return Err(problem.hint("--without withholds a tool that a glob includes"));
    }
    let added = content.entries()?;
    if added.is_empty() && remove.is_empty() && name.is_none() && content.description.is_none() {
        return Err(Problem::new("nothing to change").hint("see `toolcrib toolset update --help`"));
    }
    // An entry that withholds only some effects or tools stands beside the one that grants the rest.
    let withholds_all = |entry: &ToolsetEntry| {
        !entry.enabled && entry.permissions.is_none() && entry.except.is_empty()
    };
    let replaces = |new: &ToolsetEntry, old: &ToolsetEntry| {
        new.tool_id == old.tool_id
            && (new.enabled == old.enabled || withholds_all(new) || withholds_all(old))
    };
    // A replacement takes the old entry's place, and so keeps its comments in the store.
    let mut unplaced = added.clone();
    let mut tools = Vec::new();
    for old in old.tools.into_iter().filter(|old| !remove.contains(&old.tool_id)) {
        if added.iter().any(|new| replaces(new, &old)) {
            tools.extend(unplaced.extract_if(.., |new| replaces(new, &old)));
        } else {
            tools.push(old);
        }
    }
    tools.extend(unplaced);
    let patch = Changes {
        name: name.map(Label),
        description: content.description.map(Some),
        tools: Some(request(tools)),
    };
    Ok(Update { id: Label(old.id), patch, if_updated_at_ms: Some(old.updated_at_ms) })
}
