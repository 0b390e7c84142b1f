//! toolcrib with every check on, in a temporary home.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use toolcrib_json::{Json, Object};

use crate::client::{Client, Endpoint, Era};
use crate::process::{Process, free_port};
use crate::{Result, upstream};

const SECRET: &str = "sk-a-key-that-no-result-may-hold";
const ADMIN_TOKEN: &str = "the-operators-token-for-the-bench";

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

    /// Every call is judged by a rule on its arguments, and every result is searched for secrets.
    pub(crate) fn configure(&self, upstreams: &[upstream::Args], size: Size) -> Result<()> {
        let mut config = format!("[server]\nlisten = \"127.0.0.1:{}\"\n", self.port);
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
            writeln!(config, "[clients.client{number}]")?;
            writeln!(config, "toolsets = [\"builtin-minimal\"]\ntoken = {:?}", token(number))?;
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

    pub(crate) fn config(&self) -> PathBuf {
        self.folder.path().join("toolcrib.toml")
    }

    pub(crate) async fn serve(&self) -> Result<Process> {
        let mut command = Command::new(&self.binary);
        let folder = self.folder.path();
        let log = tempfile::NamedTempFile::new()?;
        command.arg("serve").env("HOME", folder).env("TOOLCRIB_HOME", folder);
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

    /// Shows `visit` the records that match `filter`, oldest first, and counts them.
    pub(crate) async fn each_record(
        &self,
        filter: Object,
        mut visit: impl FnMut(&Json) -> Result<()>,
    ) -> Result<usize> {
        let mut after = Some(Json::of(&0));
        let mut count = 0;
        while let Some(last) = after {
            let filter = filter.clone().with("after", last).with("limit", Json::of(&1000));
            let page = self.admin("audit.list", filter).await?;
            let records =
                page.get("records").and_then(|records| records.items()).unwrap_or_default();
            records.iter().try_for_each(&mut visit)?;
            after = records.last().and_then(|record| record.get("id"));
            count += records.len();
        }
        Ok(count)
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

fn token(client: usize) -> String {
    format!("token-{:016x}", (client as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
