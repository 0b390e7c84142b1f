//! The built-in steps of the decision, which read a call's arguments. The engine, which can read
//! disks and stores, turns [`Targets`] into [`Finding`]s, and [`decide`](crate::decide) weighs those.

mod destination;
mod diff;
mod label;
mod path;
mod targets;

use std::fmt;

pub use destination::Destination;
pub use diff::{may_hold_diff, withhold_diffs};
pub use label::Labels;
pub(crate) use label::{Label, words};
pub(crate) use path::is_path;
pub use path::{GitArea, git_area, names_private_file, normal_names, path_readings};
pub use targets::{MAX_HOSTS, MAX_PATHS, Targets, Watchlist};

use crate::Outcome;

/// A guard, by the name that settings, `explain` and the log use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Guard {
    /// Blocks a local server's access to toolcrib's own files and address. It is always on.
    Home,
    /// Asks before a local server touches a file that usually holds credentials, and keeps such
    /// files out of diffs.
    PrivateFiles,
    /// Asks before a key leaves, and masks well-known keys in what reads return.
    Keys,
    /// Asks before a tool is sent to a host that its caller was not allowed before.
    Destinations,
}

/// Which of a source's guards are on, beside [`Guard::Home`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guards {
    pub private_files: bool,
    pub keys: bool,
    pub destinations: bool,
}

impl Guards {
    /// For an application's own code.
    pub const NONE: Self = Self { private_files: false, keys: false, destinations: false };
    /// The default of every source.
    pub const ALL: Self = Self { private_files: true, keys: true, destinations: true };

    pub fn is_on(self, guard: Guard) -> bool {
        match guard {
            Guard::Home => true,
            Guard::PrivateFiles => self.private_files,
            Guard::Keys => self.keys,
            Guard::Destinations => self.destinations,
        }
    }
}

/// What a guard found in a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// This path leads into toolcrib's home.
    Home(String),
    /// This host is the gateway itself.
    OwnAddress(String),
    TooManyPaths,
    PrivateFile {
        /// As it was given.
        path: String,
        /// The file, if only a link or the server's folder leads there.
        target: Option<String>,
    },
    /// This path names a part of a repository that tools do not normally touch.
    Git(String, GitArea),
    /// The arguments hold a key of this kind.
    Key(&'static str),
    /// Something other than a read is given the text that stands in for a key.
    Marker,
    /// This host is new for the caller.
    Host(String),
    TooManyHosts,
    /// The log says that this guard found something, in a call that is being replayed.
    Logged(Guard),
}

impl Finding {
    pub fn guard(&self) -> Guard {
        match self {
            Self::Home(_) | Self::OwnAddress(_) | Self::TooManyPaths => Guard::Home,
            Self::PrivateFile { .. } | Self::Git(..) => Guard::PrivateFiles,
            Self::Key(_) | Self::Marker => Guard::Keys,
            Self::Host(_) | Self::TooManyHosts => Guard::Destinations,
            Self::Logged(guard) => *guard,
        }
    }

    pub fn host(&self) -> Option<&str> {
        if let Self::Host(host) = self { Some(host) } else { None }
    }

    /// What is at stake, in a few words.
    pub fn summary(&self) -> String {
        match self {
            Self::Home(_) | Self::OwnAddress(_) | Self::TooManyPaths => {
                "toolcrib's home".to_owned()
            }
            Self::PrivateFile { path, .. } => format!("private file {path}"),
            Self::Git(path, _) => format!("git's own file {path}"),
            Self::Key(kind) => format!("sends {kind}"),
            Self::Marker => "may overwrite a key".to_owned(),
            Self::Host(host) => format!("new host {host}"),
            Self::TooManyHosts => "many hosts".to_owned(),
            Self::Logged(guard) => format!("the {guard} guard"),
        }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        if self.guard() == Guard::Home { Outcome::Block } else { Outcome::Ask }
    }

    /// Whether an `allow` rule lifts it. Allowing a tool that fetches implies hosts, but never keys.
    pub fn yields_to_rules(&self) -> bool {
        self.guard() == Guard::Destinations
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PRIVATE: &str = "a kind of file that holds keys or passwords";
        match self {
            Self::Home(path) => {
                write!(f, "`{path}` leads into toolcrib's own home, which no tool may reach")
            }
            Self::OwnAddress(host) => {
                write!(f, "{host} is this gateway's own address, which no tool may reach")
            }
            Self::TooManyPaths => f.write_str(
                "the arguments hold too many paths, or links, to see where they all lead",
            ),
            Self::PrivateFile { path, target: None } => write!(f, "`{path}` is {PRIVATE}"),
            Self::PrivateFile { path, target: Some(target) } => {
                write!(f, "`{path}` leads to `{target}`, {PRIVATE}")
            }
            Self::Git(path, GitArea::Objects) => write!(
                f,
                "`{path}` is in git's own store, which holds every file that was ever committed"
            ),
            Self::Git(path, GitArea::Other) => {
                write!(f, "`{path}` is under .git, where a change can make git run a program")
            }
            Self::Key(kind) => write!(f, "the arguments hold {kind}, which the tool would be given"),
            Self::Marker => f.write_str(
                "the arguments hold `[masked]`, which would be written in place of the real key that \
                 it stands for",
            ),
            Self::Host(host) => write!(
                f,
                "the call reaches {host}, a host that this caller was not allowed before, and can \
                 carry there anything that the agent has read"
            ),
            Self::TooManyHosts => write!(f, "the call names more than {MAX_HOSTS} hosts"),
            Self::Logged(_) => f.write_str("it applied when the call was made"),
        }
    }
}
