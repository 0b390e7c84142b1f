//! The process of a stdio source: its start, its sandbox, its output and its end.

mod child;
mod confinement;
mod output;
mod tree;

pub(crate) use child::Child;
pub use child::Program;
pub use confinement::Confinement;
pub(crate) use output::{ProcessOutput, without_ansi};
