//! What a workflow's two files hold: its definition, and the `tool.js` that follows from that.

use std::path::Path;

use super::{Backend, EXECUTABLE, StoreError, disk};
use crate::definition::MAX_DEFINITION_BYTES;
use crate::{Definition, Program};

pub(super) fn read_definition(
    backend: &Backend,
    path: &Path,
) -> Result<Option<Definition>, StoreError> {
    let parsed = backend.read(path, MAX_DEFINITION_BYTES)?.map(|bytes| Definition::parse(&bytes));
    parsed.transpose().map_err(|source| StoreError::Format { path: path.into(), source })
}

pub(super) fn write_definition(
    backend: &Backend,
    path: &Path,
    definition: &Definition,
) -> Result<(), StoreError> {
    backend.write(path, &file_text(path, definition)?)
}

/// Refuses what could not be read back, as indenting may take it over the size limit.
pub(super) fn file_text(path: &Path, definition: &Definition) -> Result<String, StoreError> {
    let text = format!("{}\n", definition.json());
    match Definition::parse(text.as_bytes()) {
        Ok(_) => Ok(text),
        Err(source) => Err(StoreError::Format { path: path.into(), source }),
    }
}

/// Compares the whole text, so that neither a hand edit nor an older compiler's output passes just
/// because its digest matches.
pub(super) fn is_current(path: &Path, program: Option<&Program>) -> bool {
    let code = program.map(|program| program.code().as_bytes());
    disk::read(path, code.map_or(0, <[u8]>::len)).is_ok_and(|found| found.as_deref() == code)
}

pub(super) fn write_executable(
    backend: &Backend,
    folder: &Path,
    definition: &Definition,
) -> Result<(), StoreError> {
    if !backend.is_disk() {
        return Ok(());
    }
    let path = folder.join(EXECUTABLE);
    match definition.compile() {
        Ok(program) if is_current(&path, Some(&program)) => Ok(()),
        Ok(program) => disk::write(&path, program.code()),
        Err(_) => disk::remove(&path).map(drop),
    }
}
