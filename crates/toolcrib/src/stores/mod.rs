//! Where things are kept: toolsets in a file that people edit, and state in a database.

pub(crate) mod sqlite;
pub(crate) mod toolsets;
