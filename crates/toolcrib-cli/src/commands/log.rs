//! `toolcrib log`

use std::collections::BTreeMap;
use std::time::Duration;

use toolcrib_engine::{Problem, Record, RecordKind, Status, caller, visible_line};
use toolcrib_json::Json;
use toolcrib_state::database::AuditFilter;

use super::admin::Outage;
use super::{Admin, DONE, Outcome, input, output};

const PAGE_SIZE: u32 = 1000;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);
const UNFINISHED: [Status; 2] = [Status::Pending, Status::Running];

#[derive(clap::Args)]
#[command(
    after_help = "With --json each record is one line, so `toolcrib log --all --json` exports JSON Lines."
)]
pub(super) struct Args {
    /// Only this client's or operator's records
    #[arg(long)]
    client: Option<String>,
    /// Only this person's, or this machine account's
    #[arg(long)]
    subject: Option<String>,
    /// Only this tool, by its id or as clients see it, or this admin method. * stands for anything
    #[arg(long)]
    tool: Option<String>,
    /// call or admin
    #[arg(long, value_parser = input::variant::<RecordKind>)]
    kind: Option<RecordKind>,
    /// What was decided: allow, ask or block
    #[arg(long, value_parser = input::variant::<toolcrib_policy::Outcome>)]
    outcome: Option<toolcrib_policy::Outcome>,
    /// What became of it: pending, running, ok, incomplete, error, refused, denied, cancelled or unknown
    #[arg(long, value_parser = input::variant::<Status>)]
    status: Option<Status>,
    /// A time ago such as 2h or 7d, or a date
    #[arg(long, value_name = "TIME", value_parser = input::timestamp)]
    since: Option<i64>,
    /// The same
    #[arg(long, value_name = "TIME", value_parser = input::timestamp)]
    until: Option<i64>,
    /// How many of the latest records to show
    #[arg(long, short = 'n', default_value_t = 50, value_parser = clap::value_parser!(u32).range(..=i64::from(PAGE_SIZE)))]
    limit: u32,
    /// Show every record that matches
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on, showing records as they come. An unfinished one is shown again when it ends
    #[arg(long, short)]
    follow: bool,
}

pub(super) async fn run(admin: &Admin, args: Args) -> Outcome {
    let Args { status, limit, all, follow, .. } = args;
    let filter = AuditFilter {
        client: args.client,
        subject: args.subject,
        tool: args.tool,
        kind: args.kind,
        outcome: args.outcome,
        status,
        since_ms: args.since,
        until_ms: args.until,
        ..AuditFilter::default()
    };
    let mut reader = Reader { admin, filter, status, last: 0, unfinished: BTreeMap::new() };
    if follow {
        reader.track_unfinished().await?;
    }
    if all {
        reader.catch_up().await?;
    } else {
        let page = admin.call(AuditFilter { limit: Some(limit), ..reader.filter.clone() }).await?;
        if page.records.len() == limit as usize && !follow {
            output::note(format!("These are the latest {limit}; --all shows every one."));
        }
        page.records.iter().rev().for_each(|record| reader.show(record));
        reader.last = reader.last.max(page.last_id);
    }
    if !follow {
        return DONE;
    }
    // A record can reach the wanted status long after it is stored, so filter here instead.
    reader.filter.status = None;
    reader.track_unfinished().await?;
    let mut outage = Outage::default();
    loop {
        tokio::time::sleep(FOLLOW_INTERVAL).await;
        outage.observe(reader.poll_unfinished().await.and(reader.catch_up().await));
    }
}

struct Reader<'a> {
    admin: &'a Admin,
    filter: AuditFilter,
    /// Only records with this status are shown.
    status: Option<Status>,
    /// The highest id that has been dealt with.
    last: i64,
    /// The records that had not finished when they were seen. At most `PAGE_SIZE` are tracked.
    unfinished: BTreeMap<i64, Status>,
}

impl Reader<'_> {
    /// Tracks the calls that are under way, so that they are shown when they end.
    async fn track_unfinished(&mut self) -> Result<(), Problem> {
        for status in UNFINISHED {
            let filter =
                AuditFilter { status: Some(status), limit: Some(PAGE_SIZE), ..self.filter.clone() };
            for id in self.admin.call(filter).await?.records.iter().filter_map(|record| record.id) {
                self.track(id, status);
            }
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<(), Problem> {
        loop {
            let (after, limit) = (Some(self.last), Some(PAGE_SIZE));
            let page = self.admin.call(AuditFilter { after, limit, ..self.filter.clone() }).await?;
            page.records.iter().for_each(|record| self.show(record));
            if page.records.len() < PAGE_SIZE as usize {
                self.last = self.last.max(page.last_id);
                return Ok(());
            }
        }
    }

    async fn poll_unfinished(&mut self) -> Result<(), Problem> {
        let ids: Vec<i64> = self.unfinished.range(..=self.last).map(|(&id, _)| id).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let filter =
            AuditFilter { ids: Some(ids), limit: Some(PAGE_SIZE), ..AuditFilter::default() };
        for record in self.admin.call(filter).await?.records {
            if self.unfinished.get(&record.id.unwrap_or_default()) != Some(&record.status) {
                self.show(&record);
            }
        }
        Ok(())
    }

    fn track(&mut self, id: i64, status: Status) {
        if UNFINISHED.contains(&status) && self.unfinished.len() < PAGE_SIZE as usize {
            self.unfinished.entry(id).or_insert(status);
        }
    }

    fn show(&mut self, record: &Record) {
        let id = record.id.unwrap_or_default();
        self.last = self.last.max(id);
        self.unfinished.remove(&id);
        self.track(id, record.status);
        if self.status.is_none_or(|wanted| wanted == record.status) {
            output::line(if self.admin.json {
                Json::of(record).to_string()
            } else {
                visible_line(&render(record))
            });
        }
    }
}

fn render(record: &Record) -> String {
    let Record { tool, outcome, .. } = record;
    let client = caller(&record.client, record.subject.as_deref());
    let status = if record.status == Status::Unknown {
        "outcome unknown".to_owned()
    } else {
        output::variant_name(&record.status)
    };
    let arguments = output::truncated(record.arguments.as_str(), 120);
    let mut remarks: Vec<String> =
        record.duration_ms.iter().map(|time| format!("{time:.1} ms")).collect();
    remarks.extend(record.folder.iter().map(|folder| format!("in {folder}")));
    remarks.extend(record.approved_by.iter().map(|by| format!("approved by {by}")));
    if matches!(record.status, Status::Refused | Status::Denied) {
        remarks.extend(record.reasons.iter().cloned());
    }
    let remarks =
        if remarks.is_empty() { String::new() } else { format!("  ({})", remarks.join("; ")) };
    format!(
        "{}  {client:<12}  {:<5}  {status:<9}  {tool} {arguments}{remarks}",
        output::time(record.time_ms),
        outcome.to_string()
    )
}
