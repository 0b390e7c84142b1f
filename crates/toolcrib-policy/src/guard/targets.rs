//! The paths and hosts that a call's arguments name.

use std::borrow::Cow;
use std::collections::BTreeSet;

use toolcrib_json::Json;

use super::{Destination, Label, Labels, is_path, names_private_file};

/// The most hosts in one call. Each is looked up, and shown to the approver.
pub const MAX_HOSTS: usize = 50;
/// The most distinct paths in one call. Each is resolved on the disk.
pub const MAX_PATHS: usize = 100_000;
/// How many levels of JSON inside strings are searched. Some servers parse such strings.
const MAX_EMBEDDING: usize = 3;

/// The paths and hosts that the arguments name, going by their text alone.
#[derive(Debug, Default)]
pub struct Targets {
    /// Stops at one more than [`MAX_PATHS`], so that an excess can be detected.
    pub paths: BTreeSet<String>,
    /// The first URL on this machine that names a private file, as a development server would serve it.
    pub served_file: Option<String>,
    /// Distinct. Stops at one more than [`MAX_HOSTS`], except for one that is on the [`Watchlist`].
    pub destinations: Vec<Destination>,
}

/// The destinations that are reported however many others there are.
pub struct Watchlist<'a> {
    /// Every port that one of them has.
    pub ports: &'a [u16],
    /// Whether a destination is on the list.
    pub contains: &'a dyn Fn(&Destination) -> bool,
}

impl Watchlist<'_> {
    pub const EMPTY: Self = Self { ports: &[], contains: &|_| false };
}

impl Targets {
    /// Takes linear time.
    pub fn of(arguments: &Json, labels: &Labels, watchlist: &Watchlist<'_>) -> Self {
        let mut collector =
            Collector { labels, watchlist, targets: Self::default(), ports: Vec::new() };
        collector.walk(arguments, Label::Unknown, 0);
        // `{"host": "localhost", "port": 5432}`
        let ports = std::mem::take(&mut collector.ports);
        let lacks_port = |host: &mut Destination| host.port.is_none() && !ports.is_empty();
        let portless: Vec<_> = collector.targets.destinations.extract_if(.., lacks_port).collect();
        for port in ports {
            for host in &portless {
                collector.add(Destination { port: Some(port), ..host.clone() });
            }
        }
        collector.targets
    }
}

struct Collector<'a> {
    labels: &'a Labels,
    watchlist: &'a Watchlist<'a>,
    targets: Targets,
    /// Distinct. Stops at one more than [`MAX_HOSTS`], except for those on the watchlist.
    ports: Vec<u16>,
}

impl Collector<'_> {
    /// `outer` is the label of the string that `json` is embedded in.
    fn walk(&mut self, json: &Json, outer: Label, embedding: usize) {
        for scalar in json.scalars() {
            let name = scalar.label();
            let text = scalar.text();
            let label = if name.is_empty() { outer } else { self.labels.get(&name) };
            // In `{"files": {"a.txt": "…"}}` a key is a path, but `{"source": {"id": 1}}` has none.
            let label = if scalar.is_key() && !text.contains('.') { Label::Unknown } else { label };
            if label == Label::Port
                && let Ok(port) = text.trim().parse()
                && (self.ports.len() <= MAX_HOSTS || self.watchlist.ports.contains(&port))
                && !self.ports.contains(&port)
            {
                self.ports.push(port);
            }
            // Contents that end in a newline are a file's text, even if their one line is a path.
            let is_file = label == Label::Content && text.ends_with('\n');
            // Most text is plain, and is passed over at once.
            let is_mark = |byte| matches!(byte, b'/' | b'\\' | b':' | b'~' | b'$' | b'[');
            if scalar.is_text() && !is_file && (label.names_place() || text.bytes().any(is_mark)) {
                self.add_text(text, label, embedding);
            }
        }
    }

    fn add_text(&mut self, text: Cow<'_, str>, label: Label, embedding: usize) {
        let may_embed = embedding < MAX_EMBEDDING && !label.is_prose();
        if let Some(embedded) = may_embed.then(|| Json::embedded(&text)).flatten() {
            self.walk(&embedded, label, embedding + 1);
        }
        let mut destinations = Destination::all_in(&text, label);
        // But `https://a/../../etc` is a path to whoever does not know URLs.
        let is_web = !destinations.is_empty()
            && text.get(..4).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http"))
            && text.contains("://")
            && !text.split(['/', '\\']).any(|name| name == "..");
        if self.targets.served_file.is_none()
            && destinations.iter().any(Destination::is_loopback)
            && text.split(['?', '#']).next().is_some_and(names_private_file)
        {
            self.targets.served_file = Some(text.to_string());
        }
        // Some tools take several URLs in one string.
        if label == Label::Url || !destinations.is_empty() {
            let words = text.split(|c: char| c.is_whitespace() || c == ',').skip(1);
            let urls = words.filter(|word| word.contains("://"));
            destinations.extend(urls.flat_map(|url| Destination::all_in(url, label)));
        }
        for destination in destinations {
            self.add(destination);
        }
        if !is_web && self.targets.paths.len() <= MAX_PATHS && is_path(&text, label) {
            self.targets.paths.insert(text.into_owned());
        }
    }

    fn add(&mut self, destination: Destination) {
        let (known, Watchlist { ports, contains }) =
            (&mut self.targets.destinations, self.watchlist);
        if known.len() <= MAX_HOSTS {
            if !known.contains(&destination) {
                known.push(destination);
            }
            return;
        }
        // The port of a bare host may be yet to come.
        let ports = ports.iter().filter(|&&port| destination.port.is_none_or(|own| own == port));
        let mut readings =
            ports.map(|&port| Destination { port: Some(port), ..destination.clone() });
        if let Some(watched) = readings.find(contains).filter(|_| !known.iter().any(contains)) {
            known.push(watched);
        }
    }
}
