//! Everything that differs between Linux, macOS and Windows. No other file asks which it is.

use std::fs::{File, Metadata};
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the system keeps a worker from doing, as the worker found by trying. JavaScript has no way
/// to do these things at all: this is what holds if the engine itself has a flaw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Confinement {
    /// It cannot open files or folders.
    pub files: bool,
    /// It cannot use TCP.
    pub tcp: bool,
    /// It cannot use UDP.
    pub udp: bool,
}

/// Gives up, for this thread and those that it starts, all that the kernel lets a process give up.
#[cfg(target_os = "linux")]
pub(crate) fn confine() -> io::Result<Confinement> {
    use std::net::{Ipv4Addr, TcpListener, UdpSocket};

    use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, Scope};
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// Twice the largest heap that a workflow may ask for.
    const MAX_WORKER_BYTES: u64 = 1 << 30;
    /// Older kernels enforce the part that they know.
    const NEWEST: ABI = ABI::V10;

    // A core dump would hold secrets.
    for (resource, most) in [(Resource::Data, MAX_WORKER_BYTES), (Resource::Core, 0)] {
        let most = Some(getrlimit(resource).current.map_or(most, |now| now.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    let deny_all = || {
        Ruleset::default()
            .handle_access(AccessFs::from_all(NEWEST))?
            .handle_access(AccessNet::from_all(NEWEST))?
            .scope(Scope::from_all(NEWEST))?
            .create()?
            .restrict_self()
    };
    deny_all().map_err(io::Error::other)?;
    let own_port = (Ipv4Addr::LOCALHOST, 0);
    Ok(Confinement {
        files: File::open("/").is_err(),
        tcp: TcpListener::bind(own_port).is_err(),
        udp: UdpSocket::bind(own_port).is_err(),
    })
}

#[cfg(not(target_os = "linux"))]
#[expect(clippy::unnecessary_wraps, reason = "it can fail on Linux")]
pub(crate) fn confine() -> io::Result<Confinement> {
    Ok(Confinement::default())
}

/// The running program. On Linux this is that very file, even after another has taken its name.
pub(crate) fn own_program() -> PathBuf {
    let link = Path::new("/proc/self/exe");
    if cfg!(target_os = "linux") && link.exists() {
        return link.into();
    }
    std::env::current_exe().unwrap_or_default()
}

/// Keeps the terminal's Ctrl-C from a worker, whose run the gateway may want to let finish.
pub(crate) fn detach(worker: &mut tokio::process::Command) {
    #[cfg(unix)]
    worker.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        worker.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }
}

/// Makes a rename in `folder` durable. Windows cannot open a folder for this, and need not.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Differs after a write, on Unix even one that keeps the size and sets the time back.
pub(crate) fn change_mark(file: &Metadata) -> impl Hash + use<> {
    #[cfg(unix)]
    let more = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let more = file.created().ok();
    (file.len(), file.modified().ok(), more)
}
