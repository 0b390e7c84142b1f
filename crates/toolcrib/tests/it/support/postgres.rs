//! A real PostgreSQL server for one test, and a wire to it that the test can break.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};
use tokio_util::task::AbortOnDropHandle;

use super::{Gateway, Sandbox, eventually};

/// Whom it runs as under root, since it refuses to be root.
const NOBODY: u32 = 65534;

/// Stopped when dropped. It has a socket in a folder of its own, and no port unless it is given one.
pub(crate) struct Postgres {
    folder: TempDir,
    server: Child,
    settings: Vec<String>,
    port: u16,
}

impl Postgres {
    pub(crate) const KEY: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

    #[cfg(feature = "postgres-tests")]
    pub(crate) async fn start() -> Self {
        Self::with(5432, &[], &[]).await
    }

    /// `files` are put among its data, and `settings` are such as `ssl=on`.
    #[cfg(feature = "postgres-tests")]
    pub(crate) async fn with(port: u16, settings: &[&str], files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let give_away = |path: &std::path::Path| {
            let owner = geteuid().is_root().then_some(NOBODY);
            std::os::unix::fs::chown(path, owner, owner).unwrap();
        };
        give_away(folder.path());
        let mut initdb = program("initdb", &folder);
        initdb.args([
            "--no-sync",
            "--auth=trust",
            "--username=crib",
            "--encoding=UTF8",
            "--no-locale",
        ]);
        let made = initdb.output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        for (name, content) in files {
            let path = folder.path().join("data").join(name);
            std::fs::write(&path, content).unwrap();
            std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .unwrap();
            give_away(&path);
        }
        let own = [
            format!("unix_socket_directories={}", folder.path().display()),
            format!("port={port}"),
            "listen_addresses=".to_owned(),
            "fsync=off".to_owned(),
        ];
        let settings: Vec<_> =
            own.into_iter().chain(settings.iter().map(|&it| it.to_owned())).collect();
        let postgres = Self { server: launch(&folder, &settings), folder, settings, port };
        postgres.await_start().await;
        postgres
    }

    /// Ends it without a checkpoint or a goodbye, as a crash would.
    pub(crate) fn crash(&mut self) {
        if self.server.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&self.server), Signal::QUIT).unwrap();
            self.server.wait().unwrap();
        }
    }

    pub(crate) async fn restart(&mut self) {
        self.crash();
        self.server = launch(&self.folder, &self.settings);
        self.await_start().await;
    }

    pub(crate) fn url(&self) -> String {
        self.url_of("postgres")
    }

    pub(crate) fn url_of(&self, database: &str) -> String {
        let socket = self.folder.path().display().to_string().replace('/', "%2F");
        format!("postgres://crib@{socket}:{}/{database}", self.port)
    }

    /// What makes a config that of a node.
    pub(crate) fn setting(&self) -> String {
        Self::setting_for(&self.url())
    }

    pub(crate) fn setting_for(url: &str) -> String {
        format!("\n[store]\nurl = '{url}'\n")
    }

    /// A machine that has the key.
    pub(crate) fn machine() -> Sandbox {
        Sandbox::empty().env("TOOLCRIB_SECRET_KEY", Self::KEY)
    }

    /// One more node, whose home has nothing but this URL.
    pub(crate) async fn node_at(url: &str) -> Gateway {
        let machine = Self::machine();
        machine.configure(Self::setting_for(url));
        let node = machine.serve().await;
        node.settle().await;
        node
    }

    /// The first column of each row.
    pub(crate) async fn sql(&self, sql: &str) -> Vec<String> {
        let answers = self.connect().await.unwrap().simple_query(sql).await.unwrap();
        let first = |answer| match answer {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        answers.into_iter().filter_map(first).collect()
    }

    /// A connection that has run `sql`, and keeps its locks until it is dropped.
    pub(crate) async fn holding(&self, sql: &str) -> Client {
        let client = self.connect().await.unwrap();
        client.batch_execute(sql).await.unwrap();
        client
    }

    /// All that it holds, as a backup shows it.
    pub(crate) fn dump(&self) -> String {
        let dumped = program("pg_dump", &self.folder).arg(self.url()).output().unwrap();
        assert!(dumped.status.success(), "{}", String::from_utf8_lossy(&dumped.stderr));
        String::from_utf8(dumped.stdout).unwrap()
    }

    async fn connect(&self) -> Option<Client> {
        let (client, connection) = tokio_postgres::connect(&self.url(), NoTls).await.ok()?;
        tokio::spawn(connection);
        Some(client)
    }

    async fn await_start(&self) {
        eventually("PostgreSQL to start", async || self.connect().await.is_some()).await;
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

fn launch(folder: &TempDir, settings: &[String]) -> Child {
    let mut server = program("postgres", folder);
    server.args(settings.iter().flat_map(|setting| ["-c", setting]));
    server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// From `POSTGRES_BIN`, or the newest of Debian's, or `PATH`.
fn program(name: &str, folder: &TempDir) -> Command {
    let debians = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debians =
        debians.map(|version| version.path().join("bin")).filter(|it| it.join("initdb").exists());
    let chosen = std::env::var_os("POSTGRES_BIN").map(PathBuf::from).or(debians.max());
    let path = chosen.map(|folder| folder.join(name)).or_else(|| which::which(name).ok());
    let Some(path) = path else {
        panic!("{name} is missing: install PostgreSQL, or set POSTGRES_BIN")
    };
    let mut command = Command::new(path);
    command.env_clear().env("PGDATA", folder.path().join("data")).current_dir(folder.path());
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Sound,
    /// Nothing passes, and nothing is closed.
    Frozen,
    /// Connections are closed.
    Cut,
    /// The next statement that says this is committed, and its answer is lost.
    LosesCommit(&'static str),
}

/// A port on loopback that leads to a [`Postgres`].
pub(crate) struct Wire {
    pub url: String,
    condition: watch::Sender<Condition>,
    _carrying: AbortOnDropHandle<()>,
}

impl Wire {
    pub(crate) async fn to(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("postgres://crib@{}/postgres", listener.local_addr().unwrap());
        let socket = postgres.folder.path().join(format!(".s.PGSQL.{}", postgres.port));
        let condition = watch::Sender::new(Condition::Sound);
        let shared = condition.clone();
        let carrying = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((node, _)) = listener.accept().await {
                connections.spawn(carry(node, socket.clone(), shared.clone()));
            }
        });
        Self { url, condition, _carrying: AbortOnDropHandle::new(carrying) }
    }

    pub(crate) fn freeze(&self) {
        self.condition.send_replace(Condition::Frozen);
    }

    pub(crate) fn cut(&self) {
        self.condition.send_replace(Condition::Cut);
    }

    pub(crate) fn mend(&self) {
        self.condition.send_replace(Condition::Sound);
    }

    pub(crate) fn lose_commit_after(&self, words: &'static str) {
        self.condition.send_replace(Condition::LosesCommit(words));
    }

    pub(crate) fn is_sound(&self) -> bool {
        *self.condition.borrow() == Condition::Sound
    }
}

async fn carry(
    mut node: TcpStream,
    socket: PathBuf,
    condition: watch::Sender<Condition>,
) -> Option<()> {
    node.set_nodelay(true).ok()?;
    let (mut server, mut changes) =
        (UnixStream::connect(socket).await.ok()?, condition.subscribe());
    let (mut asked, mut answered) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let now = *changes.wait_for(|it| *it != Condition::Frozen).await.ok()?;
        if now == Condition::Cut {
            return None;
        }
        tokio::select! {
            biased;
            _ = changes.changed() => {}
            size = node.read(&mut asked) => {
                let sent = &asked[..size.ok().filter(|&size| size > 0)?];
                server.write_all(sent).await.ok()?;
                let (Condition::LosesCommit(words), sent) = (now, String::from_utf8_lossy(sent)) else {
                    continue;
                };
                if sent.contains(words) {
                    server.read(&mut answered).await.ok().filter(|&size| size > 0)?;
                    condition.send_replace(Condition::Sound);
                    return None;
                }
            }
            size = server.read(&mut answered) => {
                node.write_all(&answered[..size.ok().filter(|&size| size > 0)?]).await.ok()?;
            }
        }
    }
}
