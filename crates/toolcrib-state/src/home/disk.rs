//! Text files that people edit and toolcrib rewrites.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use tempfile::NamedTempFile;
use toolcrib_engine::{Problem, line_at};

use crate::home::platform;

/// Far above any real definition file.
const MAX_FILE_BYTES: u64 = 32 << 20;
const BOM: char = '\u{feff}';

/// A file's text with plain line feeds and no BOM, and how to put those back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub clean: String,
    bom: bool,
    crlf: bool,
}

impl Text {
    /// Reads strict UTF-8, or UTF-16 with a BOM as Windows tools save it.
    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self, Problem> {
        let unreadable = |line| {
            Problem::new("the file is not UTF-8 text").hint("save it as UTF-8").at(path, line)
        };
        let encoding = Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding);
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        let text = text.ok_or_else(|| {
            let line = line_at(&String::from_utf8_lossy(bytes), Encoding::utf8_valid_up_to(bytes));
            unreadable((encoding == UTF_8).then_some(line))
        })?;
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

/// `None` only if there is no such file. A dangling symlink is an error.
pub fn read(path: &Path) -> Result<Option<Text>, Problem> {
    read_bytes(path)?.map(|bytes| Text::decode(&bytes, path)).transpose()
}

pub(crate) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Problem> {
    let read = || {
        let mut bytes = Vec::new();
        fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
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

/// Replaces the file atomically and durably. A symlink is followed, not replaced.
pub fn write(path: &Path, content: &[u8], access: Access) -> Result<(), Problem> {
    write_if(path, content, access, || Ok(()))
}

/// Like [`write`], but `may_replace` can refuse just before the rename.
pub(crate) fn write_if(
    path: &Path,
    content: &[u8],
    access: Access,
    may_replace: impl FnOnce() -> Result<(), Problem>,
) -> Result<(), Problem> {
    let write = || {
        if content.len() as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other("it would be larger than 32 MiB"));
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        platform::create_private_dir(folder)?;
        let mut temporary = temp_file_beside(&target)?;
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

/// An empty file in the folder of `path`, readable only by its owner and deleted unless persisted.
pub(crate) fn temp_file_beside(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(".toolcrib-", path.parent().ok_or(io::ErrorKind::InvalidInput)?)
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
