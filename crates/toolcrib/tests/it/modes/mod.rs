//! Dynamic and search mode, which behave alike in the binary and the library.

mod dynamic;
mod gateway;
mod search;

use serde_json::{Value, json};
use toolcrib::{Catalog, ExposurePolicy, Options, Rule, Tool, Toolset};

use crate::library::App;
use crate::support::{Agent, Answer, Era, Gateway, Upstream, reading, value};

/// Toolset, tool and description. Nobody is offered `vault`, and a rule blocks `mail.purge`.
const TOOLS: [(&str, &str, &str); 5] = [
    ("mail", "purge", "Empty the trash"),
    ("mail", "sendMessage", "Deliver a letter to its recipients"),
    ("notes", "list_notebooks", "Name everything that has been written down"),
    ("shop", "refund", "Pay back an order"),
    ("vault", "crown_jewels", "Deliver the treasure"),
];
const KEYS: [&str; 4] = ["mail", "notes", "shop", "vault"];

#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Arguments {
    /// Where the parcel goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    postcode: Option<u64>,
}

/// Serves [`TOOLS`] to `ann` and `bob`, two toolsets at a time in dynamic mode. A tool answers with
/// its name and arguments.
enum Host {
    Binary(Box<Gateway>, Vec<Upstream>),
    Library(App),
}

impl Host {
    async fn both(mode: &str) -> [Self; 2] {
        [Self::binary(mode).await, Self::library(mode).await]
    }

    async fn binary(mode: &str) -> Self {
        let upstreams = KEYS.map(|key| {
            let tools = TOOLS.iter().filter(|tool| tool.0 == key).map(|(_, name, description)| {
                let mut tool = reading(name);
                tool["description"] = json!(description);
                tool["inputSchema"] = json!(schemars::schema_for!(Arguments));
                tool
            });
            Upstream::new(Era::Modern, tools)
        });
        let source =
            |(key, upstream): (_, &Upstream)| format!("[sources.{key}]\n{}", upstream.over_http());
        let sources: Vec<_> = KEYS.into_iter().zip(&upstreams).map(source).collect();
        let rule = "[[rules]]\ntools = ['mail.purge']\nthen = 'block'\nreason = 'Keep it.'";
        let gateway = Gateway::with(format!("{}\n{rule}\n", sources.join("\n"))).await;
        for key in KEYS {
            let tools = json!([{"toolId": format!("{key}.*"), "enabled": true}]);
            gateway.rpc("toolset.create", json!({"name": key, "tools": tools})).await;
        }
        for name in ["ann", "bob"] {
            let mut settings = json!({"toolsets": KEYS[..3], "mode": mode});
            if mode == "dynamic" {
                settings["max_active_toolsets"] = json!(2);
            }
            gateway.rpc("client.add", json!({"name": name, "settings": settings})).await;
        }
        Self::Binary(Box::new(gateway), upstreams.into())
    }

    async fn library(mode: &str) -> Self {
        let tool = |&(_, name, description): &(&str, &'static str, &str)| {
            let echo = move |arguments: Arguments, _| async move {
                Ok(format!("{name} {}", json!(arguments)))
            };
            Tool::new(name, description, echo)
        };
        let catalog = KEYS.into_iter().fold(Catalog::new(), |catalog, key| {
            let tools = TOOLS.iter().filter(|tool| tool.0 == key).map(tool);
            catalog.toolset(key, tools.fold(Toolset::new(key, ""), Toolset::tool))
        });
        let most = if mode == "dynamic" { 2 } else { KEYS.len() };
        let options = Options::new()
            .mode(serde_json::from_value(json!(mode)).unwrap())
            .exposure(ExposurePolicy::new().denylist(["vault"]).max_active_toolsets(most))
            .rule(Rule::block(["mail.purge"]).reason("Keep it."));
        Self::Library(App::open(catalog, options).await)
    }

    async fn agent(&self, name: &str, era: Era) -> Agent {
        match self {
            Self::Binary(gateway, _) => gateway.agent(name, era).await,
            Self::Library(app) => app.agent(name, era).await,
        }
    }
}

/// The JSON that a meta-tool answers with.
async fn ask(agent: &Agent, tool: &str, arguments: Value) -> Value {
    value(&agent.call(tool, arguments).await.text())
}

async fn enable(agent: &Agent, toolset: &str) -> Value {
    ask(agent, "enable_toolset", json!({"name": toolset})).await
}

async fn call_inner(agent: &Agent, tool: &str) -> Answer {
    agent.call("call_tool", json!({"name": tool, "arguments": {"postcode": 7}})).await
}

/// Checks that `tool` answers about something ungranted as it does about something unheard of.
async fn assert_as_if_absent(agent: &Agent, tool: &str, ungranted: &str) {
    let about = async |name| agent.call(tool, json!({"name": name})).await.failure();
    assert_eq!(about(ungranted).await, about("nothing").await.replace("nothing", ungranted));
}
