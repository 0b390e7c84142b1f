//! Exactly what is started for a source, and how its tools are treated.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;
use toolcrib_engine::{Location, Problem, Sharing, SourceSettings, digest};

use crate::driver::SourceDriver;

const START_TIMEOUT: Duration = Duration::from_secs(30);
/// `npx`, `uvx` and `docker` first install the server, often in silence, and begin anew if stopped.
const PROCESS_START_TIMEOUT: Duration = Duration::from_mins(3);
const IDLE_TIMEOUT: Duration = Duration::from_mins(5);
/// A caller's own process often holds its work, such as a browser's pages.
const COPY_IDLE_TIMEOUT: Duration = Duration::from_hours(1);
/// For the instance that only lists a `per_session` source. Some servers add tools just after they
/// have started.
const LISTING_IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_CALLS: usize = 256;

/// All that the supervisor is told of one source.
pub struct Plan {
    /// How the gate treats its tools.
    pub settings: Arc<SourceSettings>,
    /// The client whose own settings it is for, if any.
    pub client: Option<Arc<str>>,
    /// The plans of the clients that have settings of their own.
    pub own: IndexMap<Arc<str>, Arc<Self>>,
    /// What stands for the session's folder while it only lists, if its settings need one.
    pub(crate) empty_folder: Option<Arc<str>>,
    pub(crate) options: RunOptions,
    pub(crate) launch: Launch,
}

pub enum Launch {
    Driver(Box<dyn SourceDriver>),
    Disabled,
    /// Its settings alone show that it cannot.
    Invalid(Problem),
}

/// How a source is kept running. `None` stands for the default.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RunOptions {
    /// How long it may take to start and list its tools.
    pub start_timeout: Option<Duration>,
    /// Whether it runs only while calls need it.
    pub lazy: bool,
    /// How long it then runs after its last call.
    pub idle_timeout: Option<Duration>,
    /// How many calls it is given at once.
    pub max_calls: Option<usize>,
    /// Whether changed definitions await review.
    pub pin: Option<bool>,
}

impl Plan {
    /// `credentials` are its settings for those, with references unexpanded. They count towards
    /// its target as they are written, so that a new value leaves its approvals in force.
    pub fn new(
        settings: SourceSettings,
        options: RunOptions,
        launch: Launch,
        credentials: &[Value],
    ) -> Self {
        let (location, target) = match &launch {
            Launch::Driver(driver) => (driver.location(), driver.target()),
            Launch::Disabled | Launch::Invalid(_) => (Location::InProcess, Value::Null),
        };
        let target: Value = [&target].into_iter().chain(credentials).cloned().collect();
        let target = digest(&[&target.to_string()]);
        let settings = Arc::new(SourceSettings { target, location, ..settings });
        Self { settings, options, client: None, own: IndexMap::new(), empty_folder: None, launch }
    }

    /// For settings that name the session's folder. The instance that only lists gets `empty`.
    #[must_use]
    pub fn needing_folder(mut self, empty: &Path) -> Self {
        Arc::make_mut(&mut self.settings).needs_folder = true;
        Self { empty_folder: Some(empty.to_string_lossy().into()), ..self }
    }

    /// Adds the plan for a client that has settings of its own.
    pub fn add_own(&mut self, client: &str, plan: Self) {
        let client = Arc::<str>::from(client);
        let settings = Arc::make_mut(&mut self.settings);
        settings.client_targets.insert(client.clone(), plan.settings.target.clone());
        settings.needs_folder |= plan.settings.needs_folder;
        // All clients share one tool, so its guards must consider every client's process.
        match (&mut settings.location, plan.settings.location.clone()) {
            (Location::Local(all), Location::Local(own)) => {
                all.user_homes.extend(own.user_homes);
                all.user_homes.dedup();
                let mut added = own.settings;
                added.retain(|setting| !all.settings.contains(setting));
                all.settings.extend(added);
            }
            (location @ Location::InProcess, own) => *location = own,
            _ => {}
        }
        self.own.insert(client.clone(), Arc::new(Self { client: Some(client), ..plan }));
    }

    /// The key of its cached list.
    pub(crate) fn key(&self) -> String {
        let name = &self.settings.name;
        self.client.as_ref().map_or_else(|| name.clone(), |client| format!("{name}/{client}"))
    }

    /// Why it cannot be started, if its settings alone show that.
    pub fn problem(&self) -> Option<&Problem> {
        if let Launch::Invalid(problem) = &self.launch { Some(problem) } else { None }
    }

    pub(crate) fn start_timeout(&self) -> Duration {
        let is_process = matches!(self.settings.location, Location::Local(_));
        self.options.start_timeout.unwrap_or(if is_process {
            PROCESS_START_TIMEOUT
        } else {
            START_TIMEOUT
        })
    }

    /// How long its configured instance runs after its last call, if not for ever. One that only
    /// lists is always lazy.
    pub(crate) fn idle_timeout(&self) -> Option<Duration> {
        let lazy = self.options.idle_timeout.unwrap_or(IDLE_TIMEOUT);
        match self.settings.sharing {
            Sharing::Shared => self.options.lazy.then_some(lazy),
            Sharing::PerClient => Some(lazy),
            Sharing::PerSession => Some(LISTING_IDLE_TIMEOUT),
        }
    }

    pub(crate) fn copy_idle_timeout(&self) -> Duration {
        let usual = if self.options.lazy { IDLE_TIMEOUT } else { COPY_IDLE_TIMEOUT };
        self.options.idle_timeout.unwrap_or(usual)
    }

    /// Whether a session's copy runs for as long as the session is known to, as it would in the app.
    pub(crate) fn outlasts_idleness(&self) -> bool {
        !self.options.lazy && self.options.idle_timeout.is_none()
    }

    pub(crate) fn max_calls(&self) -> usize {
        self.options.max_calls.unwrap_or(MAX_CALLS)
    }

    /// Whether a source that runs by this plan can keep running under `other`.
    pub(crate) fn runs_like(&self, other: &Self) -> bool {
        let starts_alike = match (&self.launch, &other.launch) {
            (Launch::Driver(own), Launch::Driver(other)) => {
                own.fingerprint() == other.fingerprint()
            }
            (Launch::Invalid(own), Launch::Invalid(other)) => own == other,
            (Launch::Disabled, Launch::Disabled) => true,
            _ => false,
        };
        starts_alike
            && self.idle_timeout() == other.idle_timeout()
            && self.settings.sharing == other.settings.sharing
            && self.max_calls() == other.max_calls()
    }

    pub(crate) fn pins(&self) -> bool {
        self.options.pin.unwrap_or(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lazy_source_idles_for_300_seconds_and_a_callers_own_instance_for_an_hour() {
        let plan = |lazy, per_client| {
            let options = RunOptions { lazy, ..RunOptions::default() };
            let sharing = if per_client { Sharing::PerClient } else { Sharing::Shared };
            Plan::new(
                SourceSettings { sharing, ..SourceSettings::new("a") },
                options,
                Launch::Disabled,
                &[],
            )
        };
        assert_eq!(plan(false, false).idle_timeout(), None);
        assert_eq!(plan(true, false).idle_timeout(), Some(Duration::from_mins(5)));
        assert_eq!(plan(true, true).copy_idle_timeout(), Duration::from_mins(5));
        assert_eq!(plan(false, true).copy_idle_timeout(), Duration::from_hours(1));
    }
}
