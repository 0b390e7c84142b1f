//! From a path as it was asked for to where it really leads.

use std::path::{Component, Path, is_separator};

use cap_std::fs::{File, Metadata};

use super::name::is_same;
use super::{Root, Trail, Visit};
use crate::fault::Fault;

/// In bytes, as on Linux.
const LONGEST_PATH: usize = 4096;
/// Links followed for one path, as on Linux.
pub(super) const MOST_LINKS: usize = 40;
const PARENT: &str = "..";

/// Where a path leads. Nothing on the way there is denied or hidden.
pub(crate) struct Place<'a> {
    /// The last folder that exists.
    pub trail: Trail<'a>,
    pub leaf: Leaf,
    /// The path ended in a separator.
    names_folder: bool,
    /// It passed a `.git`, by that name or behind a link.
    passes_git: bool,
}

/// What a path names, beyond its [`Trail`].
pub(crate) enum Leaf {
    /// Nothing more: the trail's own folder.
    Folder,
    /// Something in it that is neither a folder nor a link.
    Entry { name: String, metadata: Box<Metadata> },
    /// Folders that do not exist, and a name in the last of them.
    Missing { folders: Vec<String>, name: String },
}

impl<'a> Place<'a> {
    pub(crate) fn find(visit: &'a Visit<'a>, path: &str) -> Result<Self, Fault> {
        if path.len() > LONGEST_PATH {
            return Err(Fault::BadPath("it is too long"));
        }
        if path.contains('\0') {
            return Err(Fault::BadPath("it has a NUL character"));
        }
        if path.split(is_separator).next() == Some("~") {
            return Err(Fault::BadPath("`~` is not expanded. Give a path relative to the root"));
        }
        let names = split(visit.root, Path::new(path))?;
        let mut place = Self {
            trail: Trail::new(visit),
            leaf: Leaf::Folder,
            names_folder: path.ends_with(is_separator),
            passes_git: false,
        };
        place.admit_as_asked(&names)?;
        place.follow(names)?;
        Ok(place)
    }

    /// The path from the root, with `/` and the spelling on disk.
    pub(crate) fn path(&self) -> String {
        let names: Vec<_> = self.trail.names().chain(self.leaf.names()).collect();
        if names.is_empty() { ".".to_owned() } else { names.join("/") }
    }

    /// The name of the regular file here, and its metadata if it exists.
    pub(crate) fn file(&self) -> Result<(&str, Option<&Metadata>), Fault> {
        match &self.leaf {
            Leaf::Folder => Err(Fault::Folder),
            _ if self.names_folder => Err(Fault::BadPath("a file's name cannot end in a slash")),
            Leaf::Entry { name, metadata } if metadata.is_file() => Ok((name, Some(metadata))),
            Leaf::Entry { .. } => Err(Fault::Special),
            Leaf::Missing { name, .. } => Ok((name, None)),
        }
    }

    /// Opens the regular file here, to read it.
    pub(crate) fn open(&self) -> Result<File, Fault> {
        match self.file()? {
            (name, Some(_)) => self.trail.open(name),
            (_, None) => Err(Fault::Missing),
        }
    }

    /// Refuses a place that can be read but not written.
    pub(crate) fn admit_writing(&self) -> Result<(), Fault> {
        if self.trail.visit.root.read_only {
            return Err(Fault::ReadOnlySource);
        }
        if self.passes_git { Err(Fault::InGit) } else { Ok(()) }
    }

    /// A glob may name a link and what lies behind it, which no resolved path would match.
    fn admit_as_asked(&self, names: &[String]) -> Result<(), Fault> {
        let mut asked = Vec::new();
        for (index, name) in names.iter().enumerate() {
            if name == PARENT {
                asked.pop();
            } else {
                asked.push(name.as_str());
                if self.trail.visit.root.deny.matches(&asked.join("/"), index + 1 < names.len()) {
                    return Err(Fault::Denied);
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, mut pending: Vec<String>) -> Result<(), Fault> {
        let visit = self.trail.visit;
        let mut links = 0;
        pending.reverse();
        while let Some(name) = pending.pop() {
            visit.proceed()?;
            let Some(link) = self.step(name, !pending.is_empty())? else { continue };
            links += 1;
            if links > MOST_LINKS {
                return Err(Fault::BadPath("it goes through too many links, or a loop of them"));
            }
            let target = self.trail.dir().read_link_contents(link)?;
            if target.has_root() {
                self.trail = Trail::new(visit);
            }
            pending.extend(split(visit.root, &target)?.into_iter().rev());
        }
        Ok(())
    }

    /// Moves on by one name. If that is a link, stays and gives it.
    fn step(&mut self, name: String, has_more: bool) -> Result<Option<String>, Fault> {
        self.passes_git |= is_git(&name);
        self.leaf = match std::mem::replace(&mut self.leaf, Leaf::Folder) {
            Leaf::Entry { name, .. } => return Err(Fault::BelowFile(self.trail.path_to(&name))),
            Leaf::Folder if name == PARENT => {
                return if self.trail.leave() { Ok(None) } else { Err(Fault::Outside) };
            }
            Leaf::Missing { mut folders, .. } if name == PARENT => {
                folders.pop().map_or(Leaf::Folder, |name| Leaf::Missing { folders, name })
            }
            Leaf::Missing { mut folders, name: folder } => {
                folders.push(folder);
                Leaf::Missing { folders, name }
            }
            Leaf::Folder => match self.trail.look_up(&name)? {
                Some((name, metadata)) => return self.arrive(name, metadata),
                None => Leaf::Missing { folders: Vec::new(), name },
            },
        };
        if matches!(self.leaf, Leaf::Missing { .. }) {
            self.trail.admit_names(&self.leaf.names(), has_more)?;
        }
        Ok(None)
    }

    fn arrive(&mut self, name: String, metadata: Metadata) -> Result<Option<String>, Fault> {
        self.passes_git |= is_git(&name);
        self.trail.admit(&name, &metadata)?;
        if metadata.is_symlink() {
            return Ok(Some(name));
        }
        if metadata.is_dir() {
            self.trail.enter(&name)?;
        } else {
            self.leaf = Leaf::Entry { name, metadata: Box::new(metadata) };
        }
        Ok(None)
    }
}

impl Leaf {
    fn names(&self) -> Vec<&str> {
        match self {
            Self::Folder => Vec::new(),
            Self::Entry { name, .. } => vec![name],
            Self::Missing { folders, name } => {
                folders.iter().chain([name]).map(AsRef::as_ref).collect()
            }
        }
    }
}

fn is_git(name: &str) -> bool {
    is_same(name, ".git")
}

/// The names in `path`, with [`PARENT`] among them. An absolute path's are counted from the root.
fn split(root: &Root, path: &Path) -> Result<Vec<String>, Fault> {
    let path = if path.has_root() { root.relative(path)? } else { path };
    let name = |component| match component {
        Component::Normal(name) => name.to_str().ok_or(Fault::BadPath("it is not Unicode")),
        Component::ParentDir => Ok(PARENT),
        _ => Err(Fault::Outside),
    };
    let components = path.components().filter(|component| *component != Component::CurDir);
    components.map(|component| name(component).map(str::to_owned)).collect()
}
