//! What the `home` guard protects, and whether a path or a host is part of that.

use std::net::UdpSocket;
use std::path::{Path, PathBuf};

use toolcrib_policy::guard::Destination;
use toolcrib_policy::{fold, windows_name};

/// The gateway's own files and addresses.
#[derive(Debug, Default)]
pub struct GatewayHome {
    /// The home folder first, and then what belongs to it but lies elsewhere. All are absolute.
    pub files: Vec<PathBuf>,
    /// The configured address, used if this process has no listener itself.
    pub listen: Option<Destination>,
    pub public: Option<Destination>,
}

impl GatewayHome {
    pub(super) fn is_at(&self, host: &Destination, listeners: &[Destination]) -> bool {
        // Only an address of this machine can be bound. Nothing is sent, and no name is looked up.
        let is_local =
            || host.address().is_some_and(|address| UdpSocket::bind((address, 0)).is_ok());
        let reaches = |own: &Destination| {
            let is_wildcard = own.address().is_some_and(|address| address.is_unspecified());
            own.port == host.port
                && (own.host == host.host
                    || (own.is_loopback() && host.is_loopback())
                    || (is_wildcard && is_local()))
        };
        self.addresses(listeners).any(reaches)
    }

    pub(super) fn addresses<'a>(
        &'a self,
        listeners: &'a [Destination],
    ) -> impl Iterator<Item = &'a Destination> {
        let configured = self.listen.iter().filter(|_| listeners.is_empty());
        listeners.iter().chain(configured).chain(&self.public)
    }

    /// Whether `names` end in the home folder's name and a path in it, which must be an existing
    /// file unless the folder is `.toolcrib`. This catches a path whose start is unknown here, as
    /// in a container, under a client's root or in a diff.
    pub(super) fn has_file_named(&self, names: &[&str]) -> bool {
        /// More components than any path in the home folder has.
        const MAX_DEPTH: usize = 8;
        let Some(home) = self.files.first() else { return false };
        let Some(name) = home.file_name() else { return false };
        let name = folded_name(&name.to_string_lossy());
        let suffixes =
            (2..=MAX_DEPTH).filter_map(|length| names.get(names.len().checked_sub(length)?..));
        suffixes.filter_map(<[_]>::split_first).any(|(first, rest)| {
            folded_name(first) == name
                && (name == ".toolcrib" || home.join(rest.join("/")).is_file())
        })
    }
}

/// The components of `path`, folded so that names which any file system treats as equal are equal.
pub(super) fn folded(path: &Path) -> Vec<String> {
    path.iter().map(|name| folded_name(&name.to_string_lossy())).collect()
}

fn folded_name(name: &str) -> String {
    fold(windows_name(name))
}
