//! Estimates what a regular expression costs, without compiling it.

use fancy_regex::{Assertion, Expr};

use super::budget;

const MAX_SOURCE_BYTES: usize = 4096;
const MAX_COMPILED_BYTES: usize = 8 << 20;
/// The cache size of one lazy DFA.
pub(super) const MAX_CACHE_BYTES: usize = 64 << 10;
pub(super) const MAX_BACKTRACKS: usize = 1000;
/// A match cannot be interrupted, so one that could backtrack for longer than this is not begun.
const MAX_BACKTRACKING_READS: usize = 200_000_000;

/// An upper bound, with counted repetitions written out.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    /// How often one pass may read each byte of a text.
    pub reads: usize,
    compiled_bytes: usize,
    backtracking: Backtracking,
}

/// Where a pattern has a lookaround, a backreference, a word boundary or the like.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Backtracking {
    #[default]
    Nowhere,
    OutsideLoops,
    InLoop,
}

impl Cost {
    /// Charges for compiling `source`. `None` if it is malformed or too large.
    pub(super) fn admit(source: &str) -> Option<Self> {
        if source.len() > MAX_SOURCE_BYTES {
            return None;
        }
        budget::check_clock();
        let translated = jsonschema_regex::to_rust_regex(source).ok()?;
        let cost = Self::of(&Expr::parse_tree(&translated).ok()?.expr)?;
        (cost.compiled_bytes <= MAX_COMPILED_BYTES).then(|| {
            budget::charge(cost.compiled_bytes + MAX_CACHE_BYTES);
            cost
        })
    }

    /// Charges for matching a text of this length.
    pub(super) fn charge_match(self, bytes: usize) {
        let pass = self.reads.saturating_mul(bytes + 1);
        budget::charge(pass);
        let passes = match self.backtracking {
            Backtracking::Nowhere => return,
            Backtracking::OutsideLoops => MAX_BACKTRACKS,
            Backtracking::InLoop => MAX_BACKTRACKS.saturating_mul(bytes + 1),
        };
        if pass.saturating_mul(passes) > MAX_BACKTRACKING_READS {
            budget::give_up();
        }
        // Ordinary patterns stay far below their worst case, so the clock bounds their total.
        budget::check_clock();
    }

    fn of(expression: &Expr) -> Option<Self> {
        let leaf = |compiled_bytes| Self { reads: 1, compiled_bytes, ..Self::default() };
        let own = match expression {
            Expr::Repeat { child, lo, hi, .. } => return Some(Self::of(child)?.repeat(*lo, *hi)),
            Expr::Concat(_) | Expr::Alt(_) | Expr::Group(_) => Self::default(),
            Expr::Empty
            | Expr::Literal { .. }
            | Expr::Assertion(Assertion::StartText | Assertion::EndText) => leaf(64),
            Expr::Any { .. } => leaf(512),
            // A Unicode class has up to some thousand states.
            Expr::Delegate { inner, .. } if inner.contains(r"\p") || inner.contains(r"\P") => {
                leaf(32 << 10)
            }
            Expr::Delegate { inner, .. } => leaf(128 + 32 * inner.len()),
            Expr::LookAround(..)
            | Expr::Assertion(_)
            | Expr::Backref { .. }
            | Expr::Conditional { .. }
            | Expr::BackrefExistsCondition { .. } => {
                Self { backtracking: Backtracking::OutsideLoops, ..leaf(MAX_CACHE_BYTES) }
            }
            // Anything else, such as recursion, is not ECMA-262.
            _ => return None,
        };
        expression.children_iter().try_fold(own, |sum, child| Some(sum.plus(Self::of(child)?)))
    }

    fn plus(self, other: Self) -> Self {
        Self {
            reads: self.reads.saturating_add(other.reads),
            compiled_bytes: self.compiled_bytes.saturating_add(other.compiled_bytes),
            backtracking: self.backtracking.max(other.backtracking),
        }
    }

    fn repeat(self, min: usize, max: usize) -> Self {
        let is_loop = max == usize::MAX;
        let copies = if is_loop { min } else { max.max(min) }.max(1);
        Self {
            reads: self.reads.saturating_mul(copies),
            compiled_bytes: self.compiled_bytes.saturating_mul(copies),
            backtracking: match self.backtracking {
                Backtracking::OutsideLoops if is_loop => Backtracking::InLoop,
                unchanged => unchanged,
            },
        }
    }
}
