//! Resolves a path: follows its links and `..`, and checks every name on the way.

use std::path::{Component, Path, is_separator};

use cap_std::fs::{File, Metadata};

use super::name::is_same;
use super::{DirStack, Root, RootAccess};
use crate::error::FileError;

/// In bytes, as on Linux.
const MAX_PATH_BYTES: usize = 4096;
/// Links followed for one path, as on Linux.
pub(super) const MAX_LINKS: usize = 40;
const PARENT: &str = "..";

/// Where a path leads. Nothing on the way there is denied or hidden.
pub(crate) struct ResolvedPath<'a> {
    /// The last folder that exists.
    pub dirs: DirStack<'a>,
    pub leaf: Leaf,
    /// The path ended in a separator.
    names_folder: bool,
    /// It passed a `.git`, by that name or behind a link.
    passes_git: bool,
}

/// What a path names, beyond its [`DirStack`].
pub(crate) enum Leaf {
    /// Nothing more: the stack's last folder.
    Folder,
    /// Something in it that is neither a folder nor a link.
    Entry { name: String, metadata: Box<Metadata> },
    /// Folders that do not exist, and a name in the last of them.
    Missing { folders: Vec<String>, name: String },
}

impl<'a> ResolvedPath<'a> {
    pub(crate) fn new(access: &'a RootAccess<'a>, path: &str) -> Result<Self, FileError> {
        if path.len() > MAX_PATH_BYTES {
            return Err(FileError::BadPath("it is too long"));
        }
        if path.contains('\0') {
            return Err(FileError::BadPath("it has a NUL character"));
        }
        if path.split(is_separator).next() == Some("~") {
            return Err(FileError::BadPath(
                "`~` is not expanded. Give a path relative to the root",
            ));
        }
        let names = split(access.root, Path::new(path))?;
        let mut resolved = Self {
            dirs: DirStack::new(access),
            leaf: Leaf::Folder,
            names_folder: path.ends_with(is_separator),
            passes_git: false,
        };
        resolved.check_unresolved(&names)?;
        resolved.follow(names)?;
        Ok(resolved)
    }

    /// The path from the root, with `/` and the spelling on disk.
    pub(crate) fn path(&self) -> String {
        let names: Vec<_> = self.dirs.names().chain(self.leaf.names()).collect();
        if names.is_empty() { ".".to_owned() } else { names.join("/") }
    }

    /// The name of the regular file here, and its metadata if it exists.
    pub(crate) fn file(&self) -> Result<(&str, Option<&Metadata>), FileError> {
        match &self.leaf {
            Leaf::Folder => Err(FileError::Folder),
            _ if self.names_folder => {
                Err(FileError::BadPath("a file's name cannot end in a slash"))
            }
            Leaf::Entry { name, metadata } if metadata.is_file() => Ok((name, Some(metadata))),
            Leaf::Entry { .. } => Err(FileError::Special),
            Leaf::Missing { name, .. } => Ok((name, None)),
        }
    }

    /// Opens the regular file here, to read it.
    pub(crate) fn open(&self) -> Result<File, FileError> {
        match self.file()? {
            (name, Some(_)) => self.dirs.open(name),
            (_, None) => Err(FileError::Missing),
        }
    }

    /// Refuses a path that can be read but not written.
    pub(crate) fn check_writable(&self) -> Result<(), FileError> {
        if self.dirs.access.root.read_only {
            return Err(FileError::ReadOnlySource);
        }
        if self.passes_git { Err(FileError::InGit) } else { Ok(()) }
    }

    /// A glob may name a link and what lies behind it, which no resolved path would match.
    fn check_unresolved(&self, names: &[String]) -> Result<(), FileError> {
        let mut asked = Vec::new();
        for (index, name) in names.iter().enumerate() {
            if name == PARENT {
                asked.pop();
            } else {
                asked.push(name.as_str());
                if self.dirs.access.root.deny.matches(&asked.join("/"), index + 1 < names.len()) {
                    return Err(FileError::Denied);
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, mut pending: Vec<String>) -> Result<(), FileError> {
        let access = self.dirs.access;
        let mut links = 0;
        pending.reverse();
        while let Some(name) = pending.pop() {
            access.check_cancelled()?;
            let Some(link) = self.step(name, !pending.is_empty())? else { continue };
            links += 1;
            if links > MAX_LINKS {
                return Err(FileError::BadPath(
                    "it goes through too many links, or a loop of them",
                ));
            }
            let target = self.dirs.dir().read_link_contents(link)?;
            if target.has_root() {
                self.dirs = DirStack::new(access);
            }
            pending.extend(split(access.root, &target)?.into_iter().rev());
        }
        Ok(())
    }

    /// Resolves one more name. A link is returned, for the caller to follow.
    fn step(&mut self, name: String, has_more: bool) -> Result<Option<String>, FileError> {
        self.passes_git |= is_git(&name);
        self.leaf = match std::mem::replace(&mut self.leaf, Leaf::Folder) {
            Leaf::Entry { name, .. } => return Err(FileError::BelowFile(self.dirs.path_to(&name))),
            Leaf::Folder if name == PARENT => {
                return if self.dirs.leave() { Ok(None) } else { Err(FileError::Outside) };
            }
            Leaf::Missing { mut folders, .. } if name == PARENT => {
                folders.pop().map_or(Leaf::Folder, |name| Leaf::Missing { folders, name })
            }
            Leaf::Missing { mut folders, name: folder } => {
                folders.push(folder);
                Leaf::Missing { folders, name }
            }
            Leaf::Folder => match self.dirs.look_up(&name)? {
                Some((name, metadata)) => return self.arrive(name, metadata),
                None => Leaf::Missing { folders: Vec::new(), name },
            },
        };
        if matches!(self.leaf, Leaf::Missing { .. }) {
            self.dirs.check_names(&self.leaf.names(), has_more)?;
        }
        Ok(None)
    }

    fn arrive(&mut self, name: String, metadata: Metadata) -> Result<Option<String>, FileError> {
        self.passes_git |= is_git(&name);
        self.dirs.check_entry(&name, &metadata)?;
        if metadata.is_symlink() {
            return Ok(Some(name));
        }
        if metadata.is_dir() {
            self.dirs.enter(&name)?;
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
fn split(root: &Root, path: &Path) -> Result<Vec<String>, FileError> {
    let path = if path.has_root() { root.relative(path)? } else { path };
    let name = |component| match component {
        Component::Normal(name) => name.to_str().ok_or(FileError::BadPath("it is not Unicode")),
        Component::ParentDir => Ok(PARENT),
        _ => Err(FileError::Outside),
    };
    let components = path.components().filter(|component| *component != Component::CurDir);
    components.map(|component| name(component).map(str::to_owned)).collect()
}
