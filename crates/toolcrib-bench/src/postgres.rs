//! A real PostgreSQL with its default settings, in a temporary folder.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::{Result, ensure, within};

/// Whom it runs as under root, since it refuses to be root.
const NOBODY: u32 = 65534;
const START_TIMEOUT: Duration = Duration::from_secs(30);
/// It only names the socket: no port is opened.
const PORT: u16 = 5432;

/// Stopped when it is dropped.
pub(crate) struct Postgres {
    server: Child,
    folder: TempDir,
}

impl Postgres {
    pub(crate) async fn start() -> Result<Self> {
        let folder = TempDir::new()?;
        if is_root() {
            chown(&folder, Some(NOBODY), Some(NOBODY))?;
        }
        let mut initdb = program("initdb", folder.path())?;
        initdb.args(["--no-sync", "--auth=trust", "--username=bench", "--encoding=UTF8"]);
        let made = initdb.arg("--no-locale").stderr(Stdio::piped()).output()?;
        ensure(
            made.status.success(),
            &format!("initdb: {}", String::from_utf8_lossy(&made.stderr)),
        )?;

        let mut server = program("postgres", folder.path())?;
        let server = server.args(["-c", "listen_addresses=", "-k"]).arg(folder.path()).spawn()?;
        let postgres = Self { server, folder };
        let mut is_ready = program("pg_isready", postgres.folder.path())?;
        is_ready
            .args(["--username=bench", "--dbname=postgres", "--host"])
            .arg(postgres.folder.path());
        let starting = async {
            while !is_ready.status()?.success() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Ok(())
        };
        within(START_TIMEOUT, "starting PostgreSQL", starting).await?;
        Ok(postgres)
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.folder.path().join(format!(".s.PGSQL.{PORT}"))
    }

    /// Its URL through a relay on this port of loopback, or else through its socket.
    pub(crate) fn url(&self, relay: Option<u16>) -> String {
        match relay {
            Some(port) => format!("postgres://bench@127.0.0.1:{port}/postgres"),
            None => format!("postgres://bench@/postgres?host={}", self.folder.path().display()),
        }
    }
}

impl Drop for Postgres {
    /// A kill would leave its shared memory behind, so that is the last resort.
    fn drop(&mut self) {
        if let Ok(mut control) = program("pg_ctl", self.folder.path()) {
            let _ = control.args(["stop", "--mode=immediate", "--timeout=10"]).status();
        }
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn is_root() -> bool {
    std::fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0)
}

/// From `POSTGRES_BIN`, or else the newest of Debian's, or else `PATH`.
fn program(name: &str, folder: &Path) -> Result<Command> {
    let debians = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debians = debians.map(|version| version.path().join("bin"));
    let has_server = |folder: &PathBuf| folder.join("initdb").exists();
    let on_path = || std::env::split_paths(&std::env::var_os("PATH")?).find(has_server);
    let found = match std::env::var_os("POSTGRES_BIN") {
        Some(chosen) => Some(PathBuf::from(chosen)).filter(has_server),
        None => debians.filter(has_server).max().or_else(on_path),
    };
    let found =
        found.ok_or("PostgreSQL is missing: install it, or set POSTGRES_BIN to its programs")?;
    let mut command = Command::new(found.join(name));
    command.env_clear().env("PGDATA", folder.join("data")).env("PGPORT", PORT.to_string());
    command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    Ok(command)
}
