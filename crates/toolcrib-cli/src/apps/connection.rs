//! toolcrib's entry in one app's config, and the receipt that records how to undo the edits.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcrib_engine::{Problem, digest};
use toolcrib_gateway::import::{App, OWN_ENTRY, Server, TOKEN_VARIABLE};
use toolcrib_state::home::disk::Access;
use toolcrib_state::home::{Home, disk};

use super::edit::{Change, Draft};

/// The newest format of receipts that this build reads.
const VERSION: u32 = 1;
/// Codex waits 10 s by default, and the first start of a source can take longer.
const CODEX_START_SECONDS: u32 = 60;

pub(crate) struct Connection {
    home: Home,
    app: App,
    receipt: Receipt,
    /// The copy of the config that was made before this process first changed it.
    pub backup: Option<PathBuf>,
}

/// `connections/APP.json`. It holds the removed entries, including their credentials.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    version: u32,
    client: String,
    file: PathBuf,
    /// The file did not exist.
    is_new_file: bool,
    /// With the digest, this shows whether the token in the entry is still the client's.
    token_issued_at_ms: Option<i64>,
    token_digest: String,
    /// Oldest first.
    changes: Vec<Change>,
}

impl Connection {
    pub(crate) fn load(home: &Home, app: App) -> Result<Option<Self>, Problem> {
        let path = receipt_path(home, app);
        let Some(text) = disk::read(&path)? else { return Ok(None) };
        let receipt = serde_json::from_str(&text.clean).ok();
        let Some(receipt) = receipt.filter(|read: &Receipt| read.version <= VERSION) else {
            let damaged = "this record of a connection is damaged, or from a newer toolcrib";
            let hint =
                "upgrade toolcrib, or restore the app's config from `backups` and delete this";
            return Err(Problem::new(damaged).hint(hint).at(&path, None));
        };
        Ok(Some(Self { home: home.clone(), app, receipt, backup: None }))
    }

    /// A connection that has not been written yet.
    pub(crate) fn new(home: &Home, app: App, client: String, file: PathBuf) -> Self {
        let receipt = Receipt {
            version: VERSION,
            client,
            is_new_file: !file.exists(),
            file,
            token_issued_at_ms: None,
            token_digest: String::new(),
            changes: Vec::new(),
        };
        Self { home: home.clone(), app, receipt, backup: None }
    }

    pub(crate) fn client(&self) -> &str {
        &self.receipt.client
    }

    pub(crate) fn file(&self) -> &Path {
        &self.receipt.file
    }

    /// A config that holds nothing but toolcrib's entry.
    pub(crate) fn sample(&self, token: &str) -> Result<String, Problem> {
        let mut draft = Draft::new("", self.file(), self.app)?;
        draft.set_own_entry(&self.entry(None, token)?)?;
        Ok(draft.text())
    }

    /// Fails if the entry could not be written, or would be of no use.
    pub(crate) fn check(&self) -> Result<(), Problem> {
        let mut draft = self.open()?;
        let refuse =
            |message: &str, hint: &str| Err(Problem::new(message).hint(hint).at(self.file(), None));
        if draft.own_entry().is_some() && self.receipt.changes.is_empty() {
            return refuse(
                "there is an entry `toolcrib` already, which `connect` did not write for this home",
                "remove or rename it first",
            );
        }
        if draft.file.excludes(OWN_ENTRY, None) {
            return refuse(
                "`mcp.allowed` or `mcp.excluded` would keep the entry `toolcrib` off",
                "allow it there first",
            );
        }
        draft.file.servers()?;
        draft.set_own_entry(&self.entry(draft.own_entry(), "")?)
    }

    /// The token in the entry, if it is the one that was issued at that time.
    pub(crate) fn token(&self, issued_at_ms: Option<i64>) -> Result<Option<String>, Problem> {
        let draft = self.open()?;
        let token =
            draft.own_entry().and_then(|entry| entry.get("env")?.get(TOKEN_VARIABLE)?.as_str());
        let is_current = |token: &&str| {
            issued_at_ms == self.receipt.token_issued_at_ms
                && digest(&[token]) == self.receipt.token_digest
        };
        Ok(token.filter(is_current).map(str::to_owned))
    }

    pub(crate) fn write_entry(
        &mut self,
        token: &str,
        issued_at_ms: Option<i64>,
    ) -> Result<(), Problem> {
        let mut draft = self.open()?;
        draft.set_own_entry(&self.entry(draft.own_entry(), token)?)?;
        self.receipt.token_issued_at_ms = issued_at_ms;
        self.receipt.token_digest = digest(&[token]);
        self.commit(draft)
    }

    /// The entries that are on, and so bypass the gateway.
    pub(crate) fn direct_servers(&self) -> Result<Vec<Server>, Problem> {
        Ok(self.open()?.file.servers()?.into_iter().filter(|server| server.is_on).collect())
    }

    pub(crate) fn switch_off(&mut self, chosen: impl Fn(&Server) -> bool) -> Result<(), Problem> {
        let mut draft = self.open()?;
        for server in draft.file.servers()?.iter().filter(|server| server.is_on && chosen(server)) {
            draft.switch_off(server)?;
        }
        self.commit(draft)
    }

    /// Undoes every change to the config, and returns the names of the restored entries.
    pub(crate) fn restore(&mut self) -> Result<Vec<String>, Problem> {
        let mut draft = self.open()?;
        let mut restored = Vec::new();
        for change in self.receipt.changes.iter().rev() {
            restored.extend(draft.undo(change)?);
        }
        restored.reverse();
        let after = draft.text();
        self.save(&draft.original, &after)?;
        if self.receipt.is_new_file && after.is_empty() {
            remove(self.file())?;
        }
        Ok(restored)
    }

    pub(crate) fn forget(&self) -> Result<(), Problem> {
        remove(&receipt_path(&self.home, self.app))
    }

    /// Builds toolcrib's entry, keeping whatever the user added to the `old` one.
    fn entry(&self, old: Option<&Value>, token: &str) -> Result<Value, Problem> {
        let fields =
            |value: Option<&Value>| value.and_then(Value::as_object).cloned().unwrap_or_default();
        let (mut entry, mut env) = (fields(old), fields(old.and_then(|old| old.get("env"))));
        // Desktop apps start commands with a bare environment. The gateway inherits this one.
        env.insert("PATH".into(), search_path().into());
        env.insert(TOKEN_VARIABLE.into(), token.into());
        if matches!(self.app, App::ClaudeCode | App::VsCode) {
            entry.insert("type".into(), "stdio".into());
        }
        entry.insert("command".into(), unicode(&own_program()?)?.into());
        entry.insert("args".into(), json!(["stdio", "--home", unicode(self.home.path())?]));
        entry.insert("env".into(), env.into());
        if self.app == App::Codex {
            entry.entry("startup_timeout_sec").or_insert(CODEX_START_SECONDS.into());
        }
        Ok(entry.into())
    }

    fn open(&self) -> Result<Draft, Problem> {
        Draft::new(&self.read()?, self.file(), self.app)
    }

    fn read(&self) -> Result<String, Problem> {
        let path = self.file();
        // `disk::read` checks the size, but normalizes line endings, so read the file again.
        if disk::read(path)?.is_none() {
            return Ok(String::new());
        }
        let failed = |error| Problem::io("read", path, &error);
        if path.metadata().map_err(failed)?.permissions().readonly() {
            let hint = "make it writable, or edit it where it is generated";
            return Err(Problem::new("the file is read-only").hint(hint).at(path, None));
        }
        String::from_utf8(std::fs::read(path).map_err(failed)?).map_err(|_| {
            Problem::new("the file is not UTF-8 text").hint("save it as UTF-8").at(path, None)
        })
    }

    /// Writes the receipt before the config, because undoing a change that was never made is
    /// harmless.
    fn commit(&mut self, draft: Draft) -> Result<(), Problem> {
        let after = draft.text();
        self.receipt.changes.extend(draft.changes);
        let path = receipt_path(&self.home, self.app);
        let receipt = serde_json::to_vec_pretty(&self.receipt)
            .map_err(|error| Problem::io("write", &path, &error.into()))?;
        disk::write(&path, &receipt, Access::OwnerOnly)?;
        self.save(&draft.original, &after)
    }

    fn save(&mut self, before: &str, after: &str) -> Result<(), Problem> {
        if after == before {
            return Ok(());
        }
        if self.backup.is_none() && !before.is_empty() {
            self.backup = Some(self.back_up(before)?);
        }
        if self.read()? != before {
            return Err(Problem::new("another program changed the file meanwhile")
                .hint(format!("close {} and try again", self.app.title()))
                .at(self.file(), None));
        }
        disk::write(self.file(), after.as_bytes(), Access::AsBefore)
    }

    fn back_up(&self, text: &str) -> Result<PathBuf, Problem> {
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
        let name = self.file().file_name().unwrap_or_default().to_string_lossy();
        let path =
            self.home.path().join("backups").join(format!("{}-{time}-{name}", self.app.id()));
        disk::write(&path, text.as_bytes(), Access::OwnerOnly).map(|()| path)
    }
}

fn receipt_path(home: &Home, app: App) -> PathBuf {
    home.path().join("connections").join(format!("{}.json", app.id()))
}

fn remove(path: &Path) -> Result<(), Problem> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Problem::io("remove", path, &error))
        }
        _ => Ok(()),
    }
}

/// The path of this program. Prefers the one on the `PATH`, which stays valid after an upgrade.
fn own_program() -> Result<PathBuf, Problem> {
    let running = std::env::current_exe()
        .map_err(|error| Problem::new(format!("cannot tell where toolcrib is: {error}")))?;
    let real = running.canonicalize().ok();
    let is_same = |path: &PathBuf| path.is_absolute() && path.canonicalize().ok() == real;
    Ok(which::which("toolcrib").ok().filter(is_same).unwrap_or(running))
}

/// This process's `PATH`, without the folders that depend on where it runs.
fn search_path() -> String {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    std::env::join_paths(folders).unwrap_or_default().to_string_lossy().into_owned()
}

fn unicode(path: &Path) -> Result<&str, Problem> {
    path.to_str().ok_or_else(|| Problem::new(format!("the path {} is not Unicode", path.display())))
}
