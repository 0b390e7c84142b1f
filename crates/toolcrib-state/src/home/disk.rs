//! Text files that people edit and toolcrib rewrites.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use toolcrib_engine::{Problem, line_at};

use crate::home::platform;

/// Far above any real definition file.
const LARGEST_FILE: u64 = 32 << 20;
const BOM: char = '\u{feff}';

/// A file's text with plain line feeds and no BOM, and how to put those back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub clean: String,
    bom: bool,
    crlf: bool,
}

impl Text {
    /// Reads UTF-8, and the UTF-16 that Windows tools save.
    pub fn decode(bytes: Vec<u8>, path: &Path) -> Result<Self, Problem> {
        let unreadable = |line| {
            Problem::new("the file is not UTF-8 text").hint("save it as UTF-8").at(path, line)
        };
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            let (units, odd) = bytes.as_chunks();
            let text = String::from_utf16(&units.iter().copied().map(unit).collect::<Vec<_>>());
            text.ok().filter(|_| odd.is_empty()).ok_or_else(|| unreadable(None))
        };
        let text = match bytes.first_chunk() {
            Some([0xff, 0xfe]) => utf16(&bytes, u16::from_le_bytes)?,
            Some([0xfe, 0xff]) => utf16(&bytes, u16::from_be_bytes)?,
            _ => String::from_utf8(bytes).map_err(|error| {
                let lossy = String::from_utf8_lossy(error.as_bytes());
                unreadable(Some(line_at(&lossy, error.utf8_error().valid_up_to())))
            })?,
        };
        Ok(Self {
            bom: text.starts_with(BOM),
            crlf: text.contains("\r\n"),
            clean: text.trim_start_matches(BOM).replace("\r\n", "\n").replace('\r', "\n"),
        })
    }

    /// Other content for the same file.
    #[must_use]
    pub fn with(&self, clean: String) -> Self {
        Self { clean, bom: self.bom, crlf: self.crlf }
    }

    pub fn encode(&self) -> String {
        let text = if self.crlf { self.clean.replace('\n', "\r\n") } else { self.clean.clone() };
        if self.bom { format!("{BOM}{text}") } else { text }
    }
}

/// `None` only if there is no such file. A link to nowhere is a fault, not an empty start.
pub fn read(path: &Path) -> Result<Option<Text>, Problem> {
    read_bytes(path)?.map(|bytes| Text::decode(bytes, path)).transpose()
}

pub(crate) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Problem> {
    let read = || {
        let mut bytes = Vec::new();
        fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(io::Error::other("it is larger than 32 MiB"));
        }
        Ok(bytes)
    };
    match read() {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        Err(error) => Err(Problem::io("read", path, &error)),
    }
}

/// Who may read a file that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Whoever could read it before; only its owner if it is new.
    AsBefore,
    OwnerOnly,
}

/// Replaces the file in one step: after a crash it is the old one or the new one, and once this
/// returns it is the new one. A link stays a link.
pub fn write(path: &Path, content: &[u8], access: Access) -> Result<(), Problem> {
    write_if(path, content, access, || Ok(()))
}

/// The same, if `may_replace` agrees. It is asked after all that is slow, just before the step.
pub(crate) fn write_if(
    path: &Path,
    content: &[u8],
    access: Access,
    may_replace: impl FnOnce() -> Result<(), Problem>,
) -> Result<(), Problem> {
    let write = || {
        if content.len() as u64 > LARGEST_FILE {
            return Err(io::Error::other("it would be larger than 32 MiB"));
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        platform::create_private_dir(folder)?;
        let mut temporary = tempfile::Builder::new().prefix(".toolcrib-").tempfile_in(folder)?;
        temporary.write_all(content)?;
        if let (Access::AsBefore, Ok(before)) = (access, fs::metadata(&target)) {
            temporary.as_file().set_permissions(before.permissions())?;
        }
        temporary.as_file().sync_all()?;
        if let Err(refusal) = may_replace() {
            return Ok(Err(refusal));
        }
        temporary.persist(&target)?;
        platform::sync_dir(folder).map(Ok)
    };
    write().map_err(|error| Problem::io("write", path, &error))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_written_with_up_to_32_mib() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        write(&path, &vec![0; 32 << 20], Access::AsBefore).unwrap();
        let refused = write(&path, &vec![0; (32 << 20) + 1], Access::AsBefore).unwrap_err();
        assert!(refused.message.contains("it would be larger than 32 MiB"), "{refused}");
        assert_eq!(fs::metadata(path).unwrap().len(), 32 << 20);
    }
}
