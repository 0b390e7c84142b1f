//! Confines a child and all that it starts, without containers or privileges. Only Linux can.

use std::io;
use std::path::PathBuf;

use tokio::process::{Child, Command};

/// All that a child may reach, beside the system's programs, libraries and settings.
#[derive(Clone, Debug, Hash)]
pub struct Confinement {
    /// What it may read and run.
    pub read: Vec<PathBuf>,
    /// What it may also change.
    pub write: Vec<PathBuf>,
    /// Out of reach even below one of those.
    pub hidden: Vec<PathBuf>,
    /// Whether it may open sockets.
    pub network: bool,
}

impl Confinement {
    /// Starts nothing unless all of it can be enforced.
    #[cfg(target_os = "linux")]
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut files = Some(linux::file_rules(self, command.as_std().get_program().as_ref())?);
        let sockets = (!self.network).then(linux::socket_filter).transpose()?;
        // In the child, because a confined process may inspect any thread that is confined alike.
        let confine = move || {
            let failed = || io::Error::from(io::ErrorKind::Unsupported);
            files.take().ok_or_else(failed)?.restrict_self().map_err(|_| failed())?;
            sockets.as_deref().map_or(Ok(()), seccompiler::apply_filter).map_err(|_| failed())
        };
        #[expect(unsafe_code, reason = "there is no safe way to act between fork and exec")]
        // SAFETY: `confine` only makes system calls on what was prepared above. It takes no lock
        // and allocates nothing.
        unsafe {
            command.pre_exec(confine);
        }
        command.spawn()
    }

    #[cfg(not(target_os = "linux"))]
    #[expect(clippy::unused_self, reason = "Linux needs it")]
    pub(super) fn spawn(&self, _: &mut Command) -> io::Result<Child> {
        Err(io::Error::other("`sandbox` needs Linux; remove it to run this source unconfined"))
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::path::{Path, PathBuf};

    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
        RulesetCreatedAttr, Scope, path_beneath_rules,
    };
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    use super::Confinement;

    /// Of `/proc` only what is about the machine: other processes' arguments can hold keys.
    const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /usr /etc /nix/store /sys \
                          /proc/cpuinfo /proc/meminfo /proc/stat /proc/sys /proc/version \
                          /run/systemd/resolve /dev/random /dev/urandom /dev/zero";
    /// The first that can keep a file from being truncated.
    const NEEDED: ABI = ABI::V3;
    /// Later ones also close devices, Unix sockets and signals to other processes.
    const NEWEST: ABI = ABI::V10;

    pub(crate) fn file_rules(
        confinement: &Confinement,
        program: &Path,
    ) -> io::Result<RulesetCreated> {
        let hidden: Vec<PathBuf> = confinement.hidden.iter().map(|path| real(path)).collect();
        let given = |paths: &[PathBuf]| {
            paths.iter().map(|path| granted(path, &hidden)).collect::<io::Result<Vec<_>>>()
        };
        let system = SYSTEM.split(' ').map(Path::new).chain([program]);
        let system = system.filter_map(|path| path.canonicalize().ok());
        let read = around(system.chain(given(&confinement.read)?), &hidden)?;
        let write =
            around(given(&confinement.write)?.into_iter().chain(["/dev/null".into()]), &hidden)?;
        let rules = || {
            Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::from_all(NEEDED))?
                .set_compatibility(CompatLevel::BestEffort)
                .handle_access(AccessFs::from_all(NEWEST))?
                .scope(Scope::from_all(NEWEST))?
                .create()?
                .add_rules(path_beneath_rules(read, AccessFs::from_read(NEWEST)))?
                .add_rules(path_beneath_rules(write, AccessFs::from_all(NEWEST)))
        };
        rules().map_err(|cause: landlock::RulesetError| {
            io::Error::other(format!("its sandbox needs Landlock as of Linux 6.2, which this kernel does not enforce ({cause})"))
        })
    }

    /// Landlock knows only TCP on most kernels, so the calls that make any socket are refused.
    pub(crate) fn socket_filter() -> io::Result<BpfProgram> {
        /// x86-64 kernels can offer each call a second time, under the x32 ABI.
        const X32: i64 = 0x4000_0000;
        let calls = [libc::SYS_socket, libc::SYS_io_uring_setup].map(|call| [call, call | X32]);
        let rules = calls.into_iter().flatten().map(|call| (call, Vec::new())).collect();
        let refusal = SeccompAction::Errno(libc::EACCES.unsigned_abs());
        let compile = || -> Result<BpfProgram, seccompiler::BackendError> {
            let machine = std::env::consts::ARCH.try_into()?;
            SeccompFilter::new(rules, SeccompAction::Allow, refusal, machine)?.try_into()
        };
        compile().map_err(|cause| {
            io::Error::other(format!(
                "the network cannot be taken from it on this machine ({cause})"
            ))
        })
    }

    fn granted(path: &Path, hidden: &[PathBuf]) -> io::Result<PathBuf> {
        let unusable = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!("its sandbox names {}: {cause}", path.display()))
        };
        let path = path.canonicalize().map_err(|error| unusable(&error))?;
        if hidden.iter().any(|hidden| path.starts_with(hidden)) {
            return Err(unusable(&"toolcrib's own files are always out of reach"));
        }
        Ok(path)
    }

    /// Landlock has no exceptions, so a folder that holds something hidden is given entry by entry.
    fn around(
        paths: impl Iterator<Item = PathBuf>,
        hidden: &[PathBuf],
    ) -> io::Result<Vec<PathBuf>> {
        let (mut open, mut reachable): (Vec<PathBuf>, _) = (paths.collect(), Vec::new());
        while let Some(path) = open.pop() {
            // A rule on a link would hold for its target, which can be anywhere.
            if path.is_symlink() || hidden.iter().any(|hidden| path.starts_with(hidden)) {
                continue;
            }
            if hidden.iter().any(|hidden| hidden.starts_with(&path)) {
                open.extend(path.read_dir()?.filter_map(Result::ok).map(|entry| entry.path()));
            } else {
                reachable.push(path);
            }
        }
        Ok(reachable)
    }

    /// With links followed as far as the path exists.
    fn real(path: &Path) -> PathBuf {
        let resolve = |existing: &Path| {
            Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
        };
        path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
    }
}
