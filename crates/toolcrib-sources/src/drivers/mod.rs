//! A driver for each kind of source.

mod files;
mod http;
mod mcp;
mod stdio;

pub use self::files::FilesDriver;
pub use self::http::HttpDriver;
pub use self::stdio::StdioDriver;
