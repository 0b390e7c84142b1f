//! toolcrib with every check on, in a temporary home.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use toolcrib_json::{Json, Object};

use crate::client::{Client, Endpoint, Era, unique};
use crate::process::{Process, free_port};
use crate::{Result, upstream};

const SECRET: &str = "sk-a-key-that-no-result-may-hold";
const ADMIN_TOKEN: &str = "the-operators-token-for-the-bench";
const SECRET_KEY: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";
/// The tool of `up` that [`Home::allow_a_write`] makes a write. It echoes, as the others do.
pub(crate) const WRITE_TOOL: &str = "other_0";

/// How much there is beside the one tool that is called.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub clients: usize,
    pub rules: usize,
}

impl Size {
    pub(crate) const DEFAULT: Self = Self { clients: 10, rules: 10 };
}

pub(crate) struct Home {
    binary: PathBuf,
    folder: TempDir,
    port: u16,
}

impl Home {
    /// Its sources are `up`, `up1`, `up2` and so on.
    pub(crate) fn new(binary: &Path, upstreams: &[upstream::Args], size: Size) -> Result<Self> {
        Self::within(&std::env::temp_dir(), binary, upstreams, size)
    }

    pub(crate) fn within(
        parent: &Path,
        binary: &Path,
        upstreams: &[upstream::Args],
        size: Size,
    ) -> Result<Self> {
        let folder = TempDir::new_in(parent)?;
        let home = Self { binary: binary.canonicalize()?, folder, port: free_port()? };
        home.configure(upstreams, size)?;
        Ok(home)
    }

    /// A home with nothing but its address, for a node that gets the rest from a database.
    pub(crate) fn bare(binary: &Path) -> Result<Self> {
        let home = Self::new(binary, &[], Size::DEFAULT)?;
        std::fs::write(home.config(), home.server_table())?;
        Ok(home)
    }

    fn server_table(&self) -> String {
        format!("[server]\nlisten = \"127.0.0.1:{}\"\n", self.port)
    }

    /// Every call is judged by a rule on its arguments, and every result is searched for secrets.
    pub(crate) fn configure(&self, upstreams: &[upstream::Args], size: Size) -> Result<()> {
        let mut config = self.server_table();
        for (number, upstream) in upstreams.iter().enumerate() {
            let (command, args) = upstream.command()?;
            let transport = match upstream.url() {
                Some(url) => format!("url = {}\nheaders.X-Api-Key", json!(url)),
                None => {
                    format!("command = {}\nargs = {}\nenv.API_KEY", json!(command), json!(args))
                }
            };
            writeln!(config, "[sources.{}]\n{transport} = {SECRET:?}", source_name(number))?;
        }
        for number in 0..size.clients {
            config += &client_table(number, "toolsets = [\"builtin-minimal\"]");
        }
        let called = ["up.echo", "up.text", "up.structured"].map(str::to_owned);
        let others = (0..size.rules).map(|number| format!("up.other_{}", number % 900));
        for tool in called.into_iter().chain(others) {
            writeln!(config, "[[rules]]\ntools = [{tool:?}]")?;
            writeln!(config, "when = 'args.text == \"forbidden\"'\nthen = \"block\"")?;
        }
        let draft = self.folder.path().join("draft");
        std::fs::write(&draft, config)?;
        Ok(std::fs::rename(draft, self.config())?)
    }

    /// Adds tables to the config.
    pub(crate) fn append(&self, tables: &str) -> Result<()> {
        Ok(std::fs::write(self.config(), std::fs::read_to_string(self.config())? + tables + "\n")?)
    }

    /// A call of [`WRITE_TOOL`] then waits for its record, but for no person.
    pub(crate) fn allow_a_write(&self) -> Result<()> {
        self.append(&format!("[sources.up.effects]\n{WRITE_TOOL} = \"write\""))?;
        self.append(&format!("[[rules]]\ntools = [\"up.{WRITE_TOOL}\"]\nthen = \"allow\""))
    }

    /// Writes a file in the home, and the folders above it.
    pub(crate) fn write(&self, path: &str, content: &str) -> Result<()> {
        let path = self.folder.path().join(path);
        std::fs::create_dir_all(path.parent().ok_or("a file needs a folder")?)?;
        Ok(std::fs::write(path, content)?)
    }

    pub(crate) fn save_workflow(&self, id: &str, definition: &str) -> Result<()> {
        self.write(&format!("tools/{id}/workflow.json"), definition)
    }

    pub(crate) fn config(&self) -> PathBuf {
        self.folder.path().join("toolcrib.toml")
    }

    pub(crate) async fn serve(&self) -> Result<Process> {
        let mut command = Command::new(&self.binary);
        let folder = self.folder.path();
        let log = tempfile::NamedTempFile::new()?;
        command.arg("serve").env("HOME", folder).env("TOOLCRIB_HOME", folder);
        command.env("TOOLCRIB_SECRET_KEY", SECRET_KEY);
        command.env("TOOLCRIB_ADMIN_TOKEN", ADMIN_TOKEN).stderr(log.reopen()?);
        let output = || std::fs::read_to_string(log.path()).unwrap_or_default();
        Process::listening(&mut command, self.port)
            .await
            .map_err(|error| format!("{error}: {}", output()).into())
    }

    pub(crate) fn endpoint(&self, client: usize) -> Endpoint {
        Endpoint { port: self.port, path: "/mcp", token: Some(token(client)), prefix: "up__" }
    }

    pub(crate) async fn admin(&self, method: &str, params: Object) -> Result<Json> {
        let token = Some(ADMIN_TOKEN.to_owned());
        let endpoint = Endpoint { port: self.port, path: "/rpc", token, prefix: "" };
        Client::new(endpoint, Era::Legacy).await?.request(method, params).await
    }

    /// Adds a rule that no call matches, and gives its number.
    pub(crate) async fn add_rule(&self) -> Result<usize> {
        let when = format!("args.text == 'forbidden {}'", unique());
        let rule = json!({"tools": ["up.other_1"], "when": when, "then": "block"});
        let added = self.admin("rule.add", Object::new().with("rule", rule)).await?;
        Ok(added.get("rules").and_then(|rules| rules.items()).ok_or("no rules came back")?.len())
    }

    pub(crate) async fn remove_rule(&self, number: usize) -> Result<()> {
        self.admin("rule.remove", Object::new().with("number", Json::of(&number))).await.map(drop)
    }

    /// Adds a client with the default toolset, and gives its name.
    pub(crate) async fn add_client(&self) -> Result<String> {
        let name = format!("added{}", unique());
        self.admin("client.add", Object::new().with("name", name.as_str())).await?;
        Ok(name)
    }

    /// The next page of the records that match `filter`. It moves `after` past them.
    pub(crate) async fn next_records(
        &self,
        filter: &Object,
        after: &mut Json,
    ) -> Result<Vec<Json>> {
        let filter = filter.clone().with("after", after.clone()).with("limit", Json::of(&1000));
        let page = self.admin("audit.list", filter).await?;
        let records = page.get("records").and_then(|records| records.items()).unwrap_or_default();
        if let Some(last) = records.last() {
            *after = last.get("id").ok_or("a record has no id")?;
        }
        Ok(records)
    }

    /// Shows `visit` the records that match `filter`, oldest first, and counts them.
    pub(crate) async fn each_record(
        &self,
        filter: Object,
        mut visit: impl FnMut(&Json) -> Result<()>,
    ) -> Result<usize> {
        let mut after = Json::of(&0);
        let mut count = 0;
        loop {
            let records = self.next_records(&filter, &mut after).await?;
            if records.is_empty() {
                return Ok(count);
            }
            records.iter().try_for_each(&mut visit)?;
            count += records.len();
        }
    }

    /// Like [`serve`](Self::serve), but also waits for its sources.
    pub(crate) async fn serve_ready(&self) -> Result<Process> {
        let gateway = self.serve().await?;
        self.admin("source.list", Object::new().with("wait", Json::of(&true))).await?;
        Ok(gateway)
    }
}

pub(crate) fn source_name(number: usize) -> String {
    if number == 0 { "up".to_owned() } else { format!("up{number}") }
}

/// The client that [`Home::endpoint`] reaches by this number.
pub(crate) fn client_table(number: usize, settings: &str) -> String {
    format!("[clients.client{number}]\n{settings}\ntoken = {:?}\n", token(number))
}

fn token(client: usize) -> String {
    format!("token-{:016x}", (client as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
