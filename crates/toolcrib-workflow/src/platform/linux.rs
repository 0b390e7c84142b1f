//! Confines a worker with resource limits, Landlock and a seccomp filter.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use landlock::{
    ABI, Access, AccessFs, AccessNet, RestrictionStatus, Ruleset, RulesetAttr, RulesetError,
    RulesetStatus, Scope,
};
use rustix::process::{Resource, Rlimit, getrlimit, nice, setrlimit};

use super::{Confinement, seccomp};

/// Twice the largest heap that a workflow may ask for.
const MAX_WORKER_BYTES: u64 = 1 << 30;
const NICENESS: i32 = 5;
/// Older kernels enforce the part that they know.
const NEWEST: ABI = ABI::V10;

/// A confinement that is under way. It takes two steps because Landlock binds only the threads that
/// start after it, and the filter lets none start.
pub(crate) struct Restrictions {
    has_landlock: bool,
}

impl Restrictions {
    /// Must be called before the process has a second thread.
    pub(crate) fn begin() -> io::Result<Self> {
        // A core dump would hold secrets.
        for (resource, max) in [(Resource::Data, MAX_WORKER_BYTES), (Resource::Core, 0)] {
            let max = Some(getrlimit(resource).current.map_or(max, |now| now.min(max)));
            setrlimit(resource, Rlimit { current: max, maximum: max })?;
        }
        // A busy script must not take the processor from calls. If this fails, it only runs faster.
        let _ = nice(NICENESS);
        let is_enforced = |status: RestrictionStatus| status.ruleset != RulesetStatus::NotEnforced;
        Ok(Self { has_landlock: apply_landlock().is_ok_and(is_enforced) })
    }

    /// Must be called by the last thread that starts. Fails unless Landlock or the filter is in
    /// force.
    pub(crate) fn complete(self) -> io::Result<Confinement> {
        if let Err(cause) = seccomp::apply()
            && !self.has_landlock
        {
            return Err(io::Error::other(format!(
                "this system offers neither Landlock nor seccomp ({cause}); \
                 enable one of them in the kernel or the container"
            )));
        }
        let own_port = (Ipv4Addr::LOCALHOST, 0);
        Ok(Confinement {
            files: File::open("/").is_err(),
            tcp: TcpListener::bind(own_port).is_err(),
            udp: UdpSocket::bind(own_port).is_err(),
        })
    }
}

fn apply_landlock() -> Result<RestrictionStatus, RulesetError> {
    Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .restrict_self()
}
