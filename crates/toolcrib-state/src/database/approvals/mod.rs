//! Listing and revoking approvals. The engine's `Store` has the methods that create and decide
//! them.

mod postgres;
mod sqlite;

use async_trait::async_trait;
use toolcrib_engine::{Approval, Standing, StoreError};

const MAX_PAGE: u32 = 1000;
/// A page stops growing here, since each approval can hold a megabyte.
const MAX_PAGE_BYTES: i64 = 16 << 20;

/// Which approvals a list holds.
#[derive(Clone, Copy)]
pub enum ApprovalFilter {
    Pending,
    Decided,
    All,
}

impl ApprovalFilter {
    /// As a condition on the table `approvals`.
    fn condition(self) -> &'static str {
        match self {
            Self::Pending => "state = 'pending'",
            Self::Decided => "state <> 'pending'",
            Self::All => "true",
        }
    }
}

/// A part of a list, by the positions that its rows have in the order of arrival.
#[derive(Clone, Copy)]
pub struct Paging {
    before: i64,
    after: i64,
    /// Whether the page starts at the newest of the rows between those two, or at the oldest.
    is_backward: bool,
    limit: i64,
    bytes: i64,
}

impl Paging {
    pub const ALL: Self =
        Self { before: i64::MAX, after: 0, is_backward: false, limit: 1 << 32, bytes: i64::MAX };

    pub fn new(before: Option<i64>, after: Option<i64>, limit: Option<u32>) -> Self {
        Self {
            before: before.unwrap_or(i64::MAX),
            after: after.unwrap_or(0),
            is_backward: after.is_none(),
            limit: limit.unwrap_or(MAX_PAGE).min(MAX_PAGE).into(),
            bytes: MAX_PAGE_BYTES,
        }
    }

    fn direction(self) -> &'static str {
        if self.is_backward { "DESC" } else { "ASC" }
    }

    /// `rows` have their positions, and come in the page's direction.
    fn page<T>(self, rows: Vec<(i64, T)>, has_more: bool, total: i64) -> Page<T> {
        let start = if self.is_backward { self.before } else { self.after };
        let next = has_more.then(|| rows.last().map_or(start, |(position, _)| *position));
        let mut items: Vec<_> = rows.into_iter().map(|(_, item)| item).collect();
        if self.is_backward {
            items.reverse();
        }
        Page { items, next: next.filter(|_| self.limit > 0), total }
    }
}

pub struct Page<T> {
    /// The oldest first.
    pub items: Vec<T>,
    /// The position that the next page goes on from, if there is more.
    pub next: Option<i64>,
    /// The number of items on all pages.
    pub total: i64,
}

#[async_trait]
pub trait ApprovalStore: Sync {
    async fn approvals(
        &self,
        filter: ApprovalFilter,
        paging: Paging,
    ) -> Result<Page<Approval>, StoreError>;

    async fn count_pending(&self) -> Result<i64, StoreError> {
        Ok(self.approvals(ApprovalFilter::Pending, Paging::new(None, None, Some(0))).await?.total)
    }

    /// The standing approvals in force. Of several that a store holds for one scope, only the one
    /// that lasts longest is listed.
    async fn standing(&self, paging: Paging) -> Result<Page<Standing>, StoreError>;

    /// The scopes of the standing approvals in force that have this id, or came from this approval.
    async fn standing_scopes(&self, id: &str) -> Result<Vec<String>, StoreError>;
}

/// The condition of [`ApprovalStore::standing`]. `position` is the column with the order of arrival,
/// and `now` the SQL for the time.
fn listed_standing(position: &str, now: &str) -> String {
    let rank = |row| format!("(coalesce({row}.expires_at_ms, {}), {row}.{position})", i64::MAX);
    format!(
        "coalesce(expires_at_ms > {now}, true) AND NOT EXISTS (SELECT 1 FROM standing AS twin \
         WHERE twin.scope = standing.scope AND {} > {})",
        rank("twin"),
        rank("standing")
    )
}
