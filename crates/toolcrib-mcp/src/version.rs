//! The revisions of the protocol, and the two eras they fall into.

/// The two shapes that the protocol has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Era {
    /// Up to 2025-11-25: an `initialize` handshake opens a session.
    Legacy,
    /// From 2026-07-28: every request stands alone.
    Modern,
}

/// A revision of the protocol. Later ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
pub enum Version {
    #[strum(serialize = "2024-11-05")]
    V2024_11_05,
    #[strum(serialize = "2025-03-26")]
    V2025_03_26,
    #[strum(serialize = "2025-06-18")]
    V2025_06_18,
    #[strum(serialize = "2025-11-25")]
    V2025_11_25,
    #[strum(serialize = "2026-07-28")]
    V2026_07_28,
}

impl Version {
    pub(crate) const LATEST: Self = Self::V2026_07_28;
    pub(crate) const LATEST_LEGACY: Self = Self::V2025_11_25;

    pub fn era(self) -> Era {
        if self > Self::LATEST_LEGACY { Era::Modern } else { Era::Legacy }
    }

    /// The revision's name on the wire.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub(crate) fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }
}
