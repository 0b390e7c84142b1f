//! A user's home, a toolcrib home and a project folder, and commands run among them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::{Gateway, soon, value};

/// `HOME` is a temporary folder that holds `.toolcrib` and `project`, where commands start.
#[derive(Clone)]
pub(crate) struct Sandbox {
    user: PathBuf,
    env: BTreeMap<String, String>,
    _folder: Arc<TempDir>,
}

impl Sandbox {
    /// Before the first run.
    pub(crate) fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = folder.path().canonicalize().unwrap();
        std::fs::create_dir(user.join("project")).unwrap();
        let env = [("HOME", user.to_str().unwrap()), ("PATH", "/usr/bin:/bin")];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { user, env, _folder: Arc::new(folder) }
    }

    pub(crate) fn new(config: impl AsRef<str>) -> Self {
        let sandbox = Self::empty();
        sandbox.configure(config);
        sandbox
    }

    /// Sets a variable for every later command.
    pub(crate) fn env(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    /// Like every path here, relative to the user's home: `.toolcrib/state.db`, `project/a.txt`.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.user.join(path).components().collect()
    }

    pub(crate) fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Saves in one step, as editors do. A file of the home is dated back, so that it has settled.
    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let is_definition = path.starts_with(".toolcrib/");
        let (path, draft) = (self.path(path), self.path("draft"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&draft, content).unwrap();
        if is_definition {
            let earlier = SystemTime::now() - Duration::from_secs(3);
            std::fs::File::open(&draft).unwrap().set_modified(earlier).unwrap();
        }
        std::fs::rename(draft, path).unwrap();
    }

    /// The names of the files at the top of the toolcrib home whose bytes include `text`.
    pub(crate) fn home_files_holding(&self, text: &str) -> Vec<String> {
        let files = self.path(".toolcrib").read_dir().unwrap().map(Result::unwrap);
        let holding = files.filter(|file| {
            String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default()).contains(text)
        });
        holding.map(|file| file.file_name().into_string().unwrap()).collect()
    }

    pub(crate) fn config(&self) -> String {
        self.read(".toolcrib/toolcrib.toml")
    }

    pub(crate) fn configure(&self, config: impl AsRef<str>) {
        self.write(".toolcrib/toolcrib.toml", config.as_ref());
    }

    /// `line` is split at spaces. [`Run::arg`] adds an argument that holds some.
    pub(crate) fn command(&self, line: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolcrib"));
        command.args(line.split_whitespace()).env_clear().envs(&self.env);
        command.current_dir(self.path("project")).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Run { command, input: Vec::new(), sandbox: self.clone() }
    }

    pub(crate) async fn run(&self, line: &str) -> Output {
        self.command(line).output().await
    }

    /// What a command that must succeed prints with `--json`.
    pub(crate) async fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).await.success().json()
    }

    /// Starts the gateway on a free port.
    pub(crate) async fn serve(&self) -> Gateway {
        Gateway::start(self.clone()).await
    }
}

/// A command that has yet to start.
pub(crate) struct Run {
    command: Command,
    input: Vec<u8>,
    sandbox: Sandbox,
}

impl Run {
    pub(crate) fn arg(mut self, arg: impl fmt::Display) -> Self {
        self.command.arg(arg.to_string());
        self
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn within(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// For a command whose output goes elsewhere than to the test.
    pub(crate) async fn printing_to(mut self, file: impl Into<Stdio>) -> Output {
        let child = self.command.stdout(file).spawn().unwrap();
        let output = soon("the command's end", child.wait_with_output()).await.unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Output { code: output.status.code(), stdout: String::new(), stderr }
    }

    /// What [`Self::output`] feeds it.
    pub(crate) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub(crate) fn spawn(mut self) -> Running {
        let mut child = self.command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let stderr = Arc::<Mutex<String>>::default();
        let collected = stderr.clone();
        let collecting = tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                collected.lock().extend([&line, "\n"]);
            }
        });
        Running { child, stdout, stderr, collecting, sandbox: self.sandbox }
    }

    pub(crate) async fn output(mut self) -> Output {
        let input = std::mem::take(&mut self.input);
        let mut running = self.spawn();
        // A command may end without reading it.
        let _ = running.child.stdin.as_mut().unwrap().write_all(&input).await;
        running.finish().await
    }
}

/// A process, which is killed when this is dropped.
pub(crate) struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    stderr: Arc<Mutex<String>>,
    collecting: JoinHandle<()>,
    sandbox: Sandbox,
}

impl Running {
    pub(crate) async fn send(&mut self, line: impl fmt::Display) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    /// The next line on stdout.
    pub(crate) async fn line(&mut self) -> String {
        let mut line = String::new();
        if soon("a line of output", self.stdout.read_line(&mut line)).await.unwrap() == 0 {
            soon("the end of stderr", &mut self.collecting).await.unwrap();
            panic!("the command ended:\n{}", self.stderr());
        }
        line.trim_end().to_owned()
    }

    /// So far.
    pub(crate) fn stderr(&self) -> String {
        self.stderr.lock().clone()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap();
        kill_process(pid, signal).unwrap();
    }

    /// Closes its input and waits for its end.
    pub(crate) async fn finish(mut self) -> Output {
        drop(self.child.stdin.take());
        let mut stdout = String::new();
        soon("the end of stdout", self.stdout.read_to_string(&mut stdout)).await.unwrap();
        let code = soon("the command's end", self.child.wait()).await.unwrap().code();
        soon("the end of stderr", &mut self.collecting).await.unwrap();
        let portable = |text: &str| text.replace(self.sandbox.user.to_str().unwrap(), "~");
        Output { code, stdout: portable(&stdout), stderr: portable(&self.stderr()) }
    }
}

impl Drop for Running {
    #[expect(clippy::print_stderr, reason = "it explains a failing test")]
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- stderr of a command that was still running\n{}", self.stderr());
        }
    }
}

/// How a command ended, with the user's home written as `~`. It displays as a snapshot.
#[derive(Debug)]
pub(crate) struct Output {
    /// `None` after a fatal signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{self}");
        self
    }

    #[track_caller]
    pub(crate) fn failure(self) -> Self {
        assert_eq!(self.code, Some(1), "{self}");
        self
    }

    pub(crate) fn json(&self) -> Value {
        value(&self.stdout)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit: {}", self.code.unwrap_or(-1))?;
        let streams = [("stdout", &self.stdout), ("stderr", &self.stderr)];
        let mut used = streams.into_iter().filter(|(_, text)| !text.is_empty());
        used.try_for_each(|(name, text)| write!(f, "--- {name}\n{text}"))
    }
}
