//! When an edge is open or a node runs, in disjunctive normal form (DNF): alternatives, each a
//! conjunction of predicates.

use super::predicates::Predicate;

/// A graph that needs more alternatives than this, or more than 64 predicates, is not analysed.
/// The functions here return `None` for that.
const MAX_CONJUNCTIONS: usize = 32;

/// Each bit stands for an entry of the [`PredicateTable`].
#[derive(Clone, Copy, Default)]
pub(super) struct Conjunction {
    holds: u64,
    /// The predicates that contradict those.
    excludes: u64,
}

impl Conjunction {
    fn includes(self, other: Self) -> bool {
        self.holds & other.holds == other.holds
    }

    fn and(self, other: Self) -> Option<Self> {
        let holds = self.holds | other.holds;
        let excludes = self.excludes | other.excludes;
        (holds & excludes == 0).then_some(Self { holds, excludes })
    }
}

/// The default never holds.
#[derive(Clone, Default)]
pub(super) struct Dnf(Vec<Conjunction>);

impl Dnf {
    pub(super) fn always() -> Self {
        Self(vec![Conjunction::default()])
    }

    pub(super) fn is_never(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn any<'a>(all: impl Iterator<Item = &'a Self>) -> Option<Self> {
        Self::of(all.flat_map(|conjunctions| conjunctions.0.iter().copied()))
    }

    pub(super) fn and(&self, other: &Self) -> Option<Self> {
        let pairs = self.0.iter().flat_map(|own| other.0.iter().map(|theirs| own.and(*theirs)));
        Self::of(pairs.flatten())
    }

    pub(super) fn implies(&self, other: &Self) -> bool {
        self.0.iter().all(|conjunction| other.follows_from(*conjunction))
    }

    /// Drops the alternatives that imply two of `competing`.
    pub(super) fn exclude_conflicts(&mut self, competing: &[&Self]) {
        self.0.retain(|conjunction| {
            competing.iter().filter(|rival| rival.follows_from(*conjunction)).count() < 2
        });
    }

    fn follows_from(&self, conjunction: Conjunction) -> bool {
        self.0.iter().any(|own| conjunction.includes(*own))
    }

    fn of(conjunctions: impl Iterator<Item = Conjunction>) -> Option<Self> {
        let mut kept = Self::default();
        for conjunction in conjunctions {
            if !kept.follows_from(conjunction) {
                kept.0.retain(|other| !other.includes(conjunction));
                kept.0.push(conjunction);
            }
            if kept.0.len() > MAX_CONJUNCTIONS {
                return None;
            }
        }
        Some(kept)
    }
}

/// The predicates of a graph's conditions, each with the id of the node whose outputs it is about.
#[derive(Default)]
pub(super) struct PredicateTable<'a>(Vec<(&'a str, Predicate)>);

impl<'a> PredicateTable<'a> {
    pub(super) fn dnf_of(&mut self, node: &'a str, predicate: &Predicate) -> Option<Dnf> {
        if predicate.is_impossible() {
            return Some(Dnf::default());
        }
        let known = self.0.iter().position(|(about, known)| *about == node && known == predicate);
        let index = known.unwrap_or_else(|| {
            self.0.push((node, predicate.clone()));
            self.0.len() - 1
        });
        let holds = 1_u64.checked_shl(index.try_into().ok()?)?;
        // Of two that contradict each other, only the later one needs to record it.
        let earlier = self.0.iter().take(index).enumerate();
        let competing =
            earlier.filter(|(_, (about, other))| *about == node && predicate.contradicts(other));
        let excludes = competing.fold(0, |bits, (index, _)| bits | 1 << index);
        Some(Dnf(vec![Conjunction { holds, excludes }]))
    }
}
