//! The process of a stdio source: its start, its sandbox, its output and its end.

mod child;
mod confinement;
mod output;
mod program;
mod tree;

pub(crate) use child::Child;
pub use confinement::Confinement;
pub(crate) use output::{ProcessOutput, without_ansi};
pub use program::Program;
