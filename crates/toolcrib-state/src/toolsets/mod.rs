//! `toolsets.json`, and the built-ins beside it.

mod exchange;
mod format;
mod patch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use exchange::{Export, read_import};
use toolcrib_policy::{Toolset, builtin_toolsets};

use crate::config::ALL;

/// A restore keeps the replaced file as `toolsets.json.replaced-TIME`.
pub(crate) const SET_ASIDE: &str = "replaced-";

static BUILT_IN: LazyLock<[Toolset; 3]> = LazyLock::new(builtin_toolsets);

/// What the store holds. A missing store is the default, empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Toolsets {
    /// Without the built-ins.
    pub custom: Vec<Toolset>,
    /// The id of the set that new clients get.
    pub default_id: Option<String>,
}

impl Toolsets {
    /// Built-ins first.
    pub fn all(&self) -> impl Iterator<Item = &Toolset> + Clone {
        BUILT_IN.iter().chain(&self.custom)
    }

    pub fn get(&self, id: &str) -> Option<&Toolset> {
        self.all().find(|set| set.id == id)
    }

    /// Finds a set by id, or else by name in any case. [`ALL`] never matches, even if a set is
    /// named `all`.
    pub fn find(&self, reference: &str) -> Option<&Toolset> {
        self.get(reference).or_else(|| self.named(reference)).filter(|_| reference != ALL)
    }

    /// [`find`](Self::find), for many references.
    pub fn finder<'a>(&'a self) -> impl Fn(&str) -> Option<&'a Toolset> + use<'a> {
        let by_id: HashMap<_, _> = self.all().map(|set| (set.id.as_str(), set)).collect();
        let by_name: HashMap<_, _> =
            self.all().map(|set| (set.name.trim().to_lowercase(), set)).collect();
        move |reference| {
            let named = || by_name.get(&reference.trim().to_lowercase());
            by_id.get(reference).or_else(named).copied().filter(|_| reference != ALL)
        }
    }

    fn named(&self, name: &str) -> Option<&Toolset> {
        let name = name.trim().to_lowercase();
        self.all().find(|set| set.name.trim().to_lowercase() == name)
    }

    /// Whether `name`, in a grant, would mean something other than the set `id`.
    pub fn is_taken(&self, name: &str, id: &str) -> bool {
        name == ALL || [self.get(name), self.named(name)].iter().flatten().any(|set| set.id != id)
    }

    /// The id of the set that a client gets when it is added without any.
    pub fn for_new_clients(&self) -> &str {
        let chosen = self.default_id.as_deref().filter(|id| self.get(id).is_some());
        chosen.unwrap_or(toolcrib_policy::MINIMAL)
    }

    /// Every way to refer to a set, for suggestions.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        self.all().flat_map(|set| [set.id.as_str(), &set.name]).chain([ALL])
    }
}

/// Normalizes a set from a file as the API would. With a stray space, a disabled entry would
/// withhold nothing.
fn normalized(mut set: Toolset) -> Toolset {
    for entry in &mut set.tools {
        entry.tool_id = entry.tool_id.trim().to_owned();
    }
    Toolset { is_built_in: false, ..set }
}

/// The extension of the version before the last write.
pub(crate) const BACKUP: &str = "bak";

pub fn backup_path(store: &Path) -> PathBuf {
    store.with_added_extension(BACKUP)
}
