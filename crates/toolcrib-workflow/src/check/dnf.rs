//! The ways in which an edge can be open or a node can run: alternatives, each of them a set of
//! claims that must all hold.

use super::claims::Claim;

/// With more alternatives than this in one place, or more claims than a way has bits, a graph is
/// not judged. Whatever gives `None` here has met that.
const MAX_WAYS: usize = 32;

/// Each bit stands for one of the [`Claims`].
#[derive(Clone, Copy, Default)]
pub(super) struct Way {
    holds: u64,
    /// The claims that contradict those.
    excludes: u64,
}

impl Way {
    fn includes(self, other: Self) -> bool {
        self.holds & other.holds == other.holds
    }

    fn and(self, other: Self) -> Option<Self> {
        let (holds, excludes) = (self.holds | other.holds, self.excludes | other.excludes);
        (holds & excludes == 0).then_some(Self { holds, excludes })
    }
}

/// The default is never.
#[derive(Clone, Default)]
pub(super) struct Ways(Vec<Way>);

impl Ways {
    pub(super) fn always() -> Self {
        Self(vec![Way::default()])
    }

    pub(super) fn is_never(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn any<'a>(all: impl Iterator<Item = &'a Self>) -> Option<Self> {
        Self::of(all.flat_map(|ways| ways.0.iter().copied()))
    }

    pub(super) fn and(&self, other: &Self) -> Option<Self> {
        Self::of(self.0.iter().flat_map(|own| other.0.iter().filter_map(|way| own.and(*way))))
    }

    pub(super) fn implies(&self, other: &Self) -> bool {
        self.0.iter().all(|way| other.follows_from(*way))
    }

    /// Drops the ways from which two of `rivals` follow.
    pub(super) fn exclude_clashes(&mut self, rivals: &[&Self]) {
        self.0.retain(|way| rivals.iter().filter(|rival| rival.follows_from(*way)).count() < 2);
    }

    fn follows_from(&self, way: Way) -> bool {
        self.0.iter().any(|own| way.includes(*own))
    }

    fn of(ways: impl Iterator<Item = Way>) -> Option<Self> {
        let mut kept = Self::default();
        for way in ways {
            if !kept.follows_from(way) {
                kept.0.retain(|other| !other.includes(way));
                kept.0.push(way);
            }
            if kept.0.len() > MAX_WAYS {
                return None;
            }
        }
        Some(kept)
    }
}

/// Those that a graph's conditions make, each with the id of the node whose outputs it is about.
#[derive(Default)]
pub(super) struct Claims<'a>(Vec<(&'a str, Claim)>);

impl<'a> Claims<'a> {
    pub(super) fn ways_of(&mut self, node: &'a str, claim: &Claim) -> Option<Ways> {
        if claim.is_impossible() {
            return Some(Ways::default());
        }
        let known = self.0.iter().position(|(about, known)| *about == node && known == claim);
        let index = known.unwrap_or_else(|| {
            self.0.push((node, claim.clone()));
            self.0.len() - 1
        });
        let holds = 1_u64.checked_shl(index.try_into().ok()?)?;
        // Of two that contradict each other, it is enough that the later one knows.
        let earlier = self.0.iter().take(index).enumerate();
        let rivals =
            earlier.filter(|(_, (about, other))| *about == node && claim.contradicts(other));
        let excludes = rivals.fold(0, |bits, (index, _)| bits | 1 << index);
        Some(Ways(vec![Way { holds, excludes }]))
    }
}
