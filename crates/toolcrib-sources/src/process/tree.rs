//! A child process together with all that it starts.

use std::io;

use tokio::process::{Child, Command};

use super::confinement::Confinement;

/// Dropping this kills them. On Unix so does the death of this process, even by `kill -9`.
pub(crate) struct ProcessTree {
    /// The process group on Unix, and the first process on Windows.
    id: u32,
    _warden: Option<Child>,
}

impl ProcessTree {
    pub(super) fn spawn(
        command: &mut Command,
        confinement: Option<&Confinement>,
    ) -> io::Result<(Child, Self)> {
        let warden = warden();
        let leader = warden.as_ref().and_then(Child::id);
        #[cfg(unix)]
        command.process_group(leader.and_then(|id| id.try_into().ok()).unwrap_or(0));
        command.kill_on_drop(true);
        let child = match confinement {
            Some(confinement) => confinement.spawn(command)?,
            None => command.spawn()?,
        };
        let id = leader.or(child.id()).ok_or(io::ErrorKind::NotFound)?;
        Ok((child, Self { id, _warden: warden }))
    }

    /// Asks them to stop, where the system has a way to ask.
    pub(super) fn terminate(&self) {
        #[cfg(unix)]
        self.signal(rustix::process::Signal::TERM);
    }

    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        if let Some(group) = self.id.try_into().ok().and_then(rustix::process::Pid::from_raw) {
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal(rustix::process::Signal::KILL);
        #[cfg(not(unix))]
        let _ = std::process::Command::new("taskkill")
            .args(["/T", "/F", "/PID", &self.id.to_string()])
            .output();
    }
}

/// Leads a new process group, and kills it when its input closes, which the kernel sees to however
/// this process ends. A parent-death signal would reach only the child, and not what `npx` or a
/// wrapper script starts.
#[cfg(unix)]
fn warden() -> Option<Child> {
    use std::process::Stdio;

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' HUP INT TERM; read -r _; kill -KILL 0", "toolcrib-warden"]);
    shell.env_clear().current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn warden() -> Option<Child> {
    None
}
