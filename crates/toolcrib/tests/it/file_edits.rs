//! A change through the API leaves the rest of a file as its owner wrote it.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Gateway, Sandbox, assert_contains, entries, value};

const STORE: &str = ".toolcrib/toolsets/toolsets.json";

#[tokio::test]
async fn the_config_keeps_its_comments_and_layout() {
    let gateway = Gateway::with(
        "# Our gateway.

# Soon to go.
[sources.old]
root = '~/project'

[sources.git]   # the main one
command = 'uvx' # pinned elsewhere
enabled = false
timeout_seconds = 60.0
env = { A = '1', B = '2' }

[clients.ann]
# Reviewed in March.
toolsets = [
  'Minimal',  # everyone
  'Docs',     # for the handbook
  'Gone',     # for the migration
]
",
    )
    .await;
    let [docs, gone] =
        [gateway.create_toolset("Docs", &[]).await, gateway.create_toolset("Gone", &[]).await];
    let patch = json!({"command": "npx", "env": {"A": null, "C": "3"}});
    for (method, params) in [
        ("source.remove", json!({"name": "old"})),
        ("source.update", json!({"name": "git", "patch": patch})),
        ("source.add", json!({"name": "new", "settings": {"root": "~/project"}})),
        ("toolset.update", json!({"id": docs, "patch": {"name": "Papers"}})),
        ("toolset.delete", json!({"id": gone})),
        ("client.add", json!({"name": "bob@example.com"})),
    ] {
        gateway.rpc(method, params).await;
    }
    insta::assert_snapshot!(gateway.sandbox.config(), @r#"
    # Our gateway.

    [sources.git]   # the main one
    command = "npx" # pinned elsewhere
    enabled = false
    timeout_seconds = 60.0
    env = { B = '2', C = "3" }

    [sources.new]
    root = "~/project"

    [clients.ann]
    # Reviewed in March.
    toolsets = [
      'Minimal',  # everyone
      "Papers",     # for the handbook
    ]

    [clients."bob@example.com"]
    toolsets = ["builtin-minimal"]
    "#);
}

#[tokio::test]
async fn entries_can_be_added_to_a_config_in_any_of_tomls_styles() {
    for config in ["clients.ann.toolsets = []", "clients = { ann = {} }", "[clients]\nann = {}"] {
        let sandbox = Sandbox::new(config);
        sandbox.run("client add bob").await.success();
        sandbox.run("client update ann --toolset ALL").await.success();
        sandbox.run("client remove bob").await.success();
        let clients = sandbox.json("client list").await["clients"].take();
        assert_eq!(clients.as_array().unwrap().len(), 1, "{}", sandbox.config());
        assert_eq!(clients[0]["toolsetIds"], json!(["ALL"]));
    }
}

#[tokio::test]
async fn the_store_keeps_its_comments_and_unknown_fields() {
    let sandbox = Sandbox::new("");
    sandbox.write(
        STORE,
        r#"// Owned by the platform team.
{
  "version": 1,
  "x-owner": 123456789012345678901234567890,
  "toolsets": [
    {
      "id": "git",
      "name": "Git", // short
      "color": "red",
      "tools": [
        // The safe part.
        { "toolId": "git.log", "enabled": true, "ticket": 7 },
        { "toolId": "git.push", "enabled": true },
      ]
    },
    { "id": "old", "name": "Old", "tools": [] }
  ]
}
"#,
    );
    sandbox
        .run("toolset update Git --name Repo --tool git.log:read --remove git.push --tool git.diff")
        .await
        .success();
    sandbox.run("toolset delete Old").await.success();
    insta::with_settings!({filters => vec![(r": \d{13}\b", ": 0")]}, {
        insta::assert_snapshot!(sandbox.read(STORE), @r#"
        // Owned by the platform team.
        {
          "version": 1,
          "x-owner": 123456789012345678901234567890,
          "toolsets": [
            {
              "id": "git",
              "name": "Repo", // short
              "color": "red",
              "tools": [
                // The safe part.
                {
                  "toolId": "git.log",
                  "enabled": true,
                  "ticket": 7,
                  "permissions": ["read"]
                },
                {
                  "toolId": "git.diff",
                  "enabled": true,
                },
              ],
              "updatedAtMs": 0
            }
          ]
        }
        "#);
    });
}

#[tokio::test]
async fn an_entry_that_moves_keeps_its_unknown_fields() {
    let sandbox = Sandbox::new("");
    let mut tools = entries(&["a", "b"]);
    tools[0]["ticket"] = json!(7);
    sandbox.write(
        STORE,
        json!({"version": 1, "toolsets": [{"id": "s", "name": "S", "tools": tools}]}).to_string(),
    );
    let update = json!({"id": "s", "patch": {"tools": entries(&["b", "a"])}});
    sandbox.run(&format!("api toolset.update {update}")).await.success();
    assert_eq!(value(&sandbox.read(STORE))["toolsets"][0]["tools"], json!([tools[1], tools[0]]));
}

#[tokio::test]
async fn a_file_keeps_its_link_its_mode_and_its_line_ends() {
    let sandbox = Sandbox::empty();
    sandbox.write("dotfiles/crib.toml", "\u{feff}# Mine\r\n[clients.ann]\r\n");
    let (real, link) =
        (sandbox.path("dotfiles/crib.toml"), sandbox.path(".toolcrib/toolcrib.toml"));
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    std::fs::create_dir(sandbox.path(".toolcrib")).unwrap();
    symlink(&real, &link).unwrap();
    sandbox.run("client update ann --toolset ALL").await.success();
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(sandbox.config(), "\u{feff}# Mine\r\n[clients.ann]\r\ntoolsets = \"ALL\"\r\n");
}

#[tokio::test]
async fn a_change_builds_on_a_hand_edit_and_never_overwrites_a_broken_one() {
    let gateway = Gateway::with("").await;
    let sandbox = &gateway.sandbox;
    sandbox.configure("[clients.ann]\n");
    gateway.rpc("client.add", json!({"name": "bob"})).await;
    assert_contains(sandbox.config(), "[clients.ann]\n\n[clients.bob]");

    for (path, method, params) in [
        (".toolcrib/secrets.toml", "secret.set", json!({"name": "a", "value": "b"})),
        (".toolcrib/toolcrib.toml", "client.add", json!({"name": "cy"})),
    ] {
        sandbox.write(path, "half = 'writ");
        assert_contains(gateway.rpc_error(method, params).await, ".toml:1: ");
        assert_eq!(sandbox.read(path), "half = 'writ");
    }
}

#[tokio::test]
async fn a_change_that_would_break_the_config_is_refused() {
    let gateway = Gateway::with("[sources.files]\nroot = '~/project'\n").await;
    for (method, params, refusal) in [
        ("source.add", json!({"name": "files", "settings": {"root": "/"}}), "CONFLICT"),
        ("source.add", json!({"name": "a.b", "settings": {"root": "/"}}), "cannot name a source"),
        ("source.add", json!({"name": "a", "settings": {}}), "exactly one of"),
        ("source.update", json!({"name": "files", "patch": {"args": ["x"]}}), "goes only with"),
        ("source.update", json!({"name": "files", "patch": {"readonly": true}}), "unknown field"),
        ("client.add", json!({"name": "a]\n[b"}), "cannot name a client"),
    ] {
        assert_contains(gateway.rpc_error(method, params).await, refusal);
    }
    assert_eq!(gateway.sandbox.config(), "[sources.files]\nroot = '~/project'\n");
}
