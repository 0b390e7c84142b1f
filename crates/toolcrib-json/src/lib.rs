//! JSON that passes through unchanged.
//!
//! A [`Json`] is checked text, never a tree, so unknown fields, key order and every digit survive.
//! Its parts are slices of the same buffer. Nothing here recurses on the input's depth.
//!
//! Internal to toolcrib: it changes without notice.

mod check;
mod json;
mod list;
mod name;
mod object;
mod rewrite;
mod scalars;
mod simd;
mod tokens;

pub use json::{Json, Kind, SyntaxError};
pub use list::{List, SharedItems};
pub use object::Object;
pub use scalars::Scalar;

#[cfg(test)]
mod tests;
