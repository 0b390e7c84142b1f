//! Toolsets that all differ, so that a gateway cannot share one client's grant with another.

use std::ops::Range;

use serde_json::{Value, json};
use toolcrib_json::Object;

use crate::Result;
use crate::client::unique;
use crate::gateway::{Home, client_table};

/// The source that the toolsets select from.
const SOURCE: &str = "up1";
/// How many of its tools an update chooses among.
const FEWEST_TOOLS: u64 = 900;

/// Gives each of these clients a toolset of its own.
pub(crate) fn one_each(home: &Home, clients: Range<usize>) -> Result<()> {
    one_each_in(home, clients, "static")
}

/// The same, in search mode.
pub(crate) fn searching(home: &Home, clients: Range<usize>) -> Result<()> {
    one_each_in(home, clients, "search")
}

fn one_each_in(home: &Home, clients: Range<usize>, mode: &str) -> Result<()> {
    save_toolsets(home, clients.len())?;
    let table = |(set, client)| {
        client_table(client, &format!("toolsets = [\"set{set}\"]\nmode = {mode:?}"))
    };
    home.append(&clients.enumerate().map(table).collect::<String>())
}

/// Gives these clients dynamic mode, and as many toolsets to choose from as there are clients.
pub(crate) fn dynamic(home: &Home, clients: Range<usize>) -> Result<()> {
    save_toolsets(home, clients.len())?;
    let table = |client| client_table(client, "toolsets = \"ALL\"\nmode = \"dynamic\"");
    home.append(&clients.map(table).collect::<String>())
}

/// Changes which tools the first toolset has.
pub(crate) async fn update_toolset(home: &Home) -> Result<()> {
    let patch = json!({"tools": all_but(&[0, 1 + unique() % FEWEST_TOOLS])});
    let params = Object::new().with("id", "set0").with("patch", patch);
    home.admin("toolset.update", params).await.map(drop)
}

fn save_toolsets(home: &Home, count: usize) -> Result<()> {
    let toolset = |number| {
        let id = format!("set{number}");
        json!({"id": id, "name": id, "tools": all_but(&[number])})
    };
    let toolsets: Value = (0..count as u64).map(toolset).collect();
    home.write("toolsets/toolsets.json", &json!({"version": 1, "toolsets": toolsets}).to_string())
}

fn all_but(tools: &[u64]) -> Value {
    let entry =
        |name: &str, enabled| json!({"toolId": format!("{SOURCE}.{name}"), "enabled": enabled});
    let left_out = tools.iter().map(|number| entry(&format!("other_{number}"), false));
    [entry("*", true)].into_iter().chain(left_out).collect()
}
