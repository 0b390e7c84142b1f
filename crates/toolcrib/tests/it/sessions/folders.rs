//! Which folder a session has, and how it reaches a source's settings.

use serde_json::json;

use super::*;
use crate::support::*;

const NO_FOLDER: &str = "this session has none";

fn with_folder_in_settings(upstream: &Upstream) -> String {
    let [command, address] = upstream.command();
    format!(
        "command = {command:?}\nper_session = true\nenv.PLACE = '${{session:folder}}/x'\n\
         args = [{address:?}, '--in=${{session:folder}}', '$${{session:folder}}']"
    )
}

#[tokio::test]
async fn the_folder_is_the_first_root_or_else_where_the_relay_started() {
    let upstream = upstream();
    let gateway = Gateway::serving(&with_folder_in_settings(&upstream)).await;
    let odd = "my ${HOME} café";
    std::fs::create_dir(gateway.sandbox.path("real")).unwrap();
    std::os::unix::fs::symlink("real", gateway.sandbox.path("link")).unwrap();
    for era in Era::BOTH {
        for (start, roots, expected) in [
            ("a", &[][..], Some("a")),
            (odd, &[], Some(odd)),
            ("a", &["my b", "c"], Some("my b")),
            ("", &["link"], Some("real")),
            ("a", &[""], Some("a")),
            ("", &[], None),
            ("/", &["/"], None),
            ("", &[".toolcrib/toolsets"], None),
        ] {
            let answer = Relay::start(&gateway, "ann", era, start, roots)
                .await
                .call("up__look", json!({}))
                .await;
            let Some(folder) = expected.map(|folder| path(&gateway, folder)) else {
                assert_contains(answer.failure(), NO_FOLDER);
                continue;
            };
            answer.text();
            let launch = last_launch(&upstream);
            assert_eq!(launch["args"][1], format!("--in={folder}"));
            assert_eq!(launch["args"][2], "${session:folder}");
            assert_eq!(
                (&launch["cwd"], &launch["env"]["PLACE"]),
                (&json!(folder), &json!(folder.clone() + "/x"))
            );
        }
    }
}

#[tokio::test]
async fn only_a_caller_on_this_machine_has_a_folder() {
    let upstream = upstream();
    let source = with_folder_in_settings(&upstream);
    let public = "[server]\npublic_url = 'https://tools.example.com'";
    for (server, forwarded) in [("", "x-forwarded-for"), (public, "x-other")] {
        let gateway = Gateway::serving(&format!("{source}\n{server}")).await;
        let post = gateway
            .request("POST", "/mcp")
            .bearer(&gateway.token("ann").await)
            .header(forwarded, "192.0.2.1");
        let post = post
            .header("toolcrib-relay", "1")
            .header("toolcrib-relay-folder", &path(&gateway, "project"));
        let remote = Agent::connect_with(
            post.header("toolcrib-local-key", "guess"),
            Era::Legacy,
            json!({"roots": {}}),
        )
        .await;
        let roots = Relay::roots_at(&gateway, &["project"]);
        assert_contains(remote.call_answering("up__look", &roots).await.0.failure(), NO_FOLDER);

        session_in(&gateway, Era::Legacy, "a").await.call("up__look", json!({})).await.text();
    }
}

#[tokio::test]
async fn the_folder_is_escaped_in_a_url_and_reaches_headers() {
    let upstream = upstream();
    let url = upstream.over_http().replace("/mcp", "/mcp?in=${session:folder}");
    let gateway = Gateway::serving(&format!(
        "{url}\nper_session = true\nheaders.X-In = '${{session:folder}}'"
    ))
    .await;
    session_in(&gateway, Era::Modern, "a b#c").await.call("up__look", json!({})).await.text();
    let folder = path(&gateway, "a b#c");
    assert!(upstream.seen(|seen| seen.headers.iter().any(|headers| headers["x-in"] == *folder)));
}

#[tokio::test]
async fn the_folder_is_refused_where_it_cannot_work() {
    for (source, cause) in [
        ("command = 'x'\nargs = ['${session:folder}']", "it takes `per_session = true`"),
        (
            "url = 'http://127.0.0.1${session:folder}/'\nper_session = true",
            "cannot be part of the host",
        ),
        (
            "url = 'http://127.0.0.1/'\nper_session = true\noauth.client_id = '${session:folder}'",
            "cannot stand here",
        ),
    ] {
        assert_contains(
            Sandbox::new(format!("[sources.up]\n{source}")).run("check").await.failure(),
            cause,
        );
    }
}

#[tokio::test]
async fn a_command_lends_its_folder_only_to_the_source_that_it_calls() {
    let upstream = upstream();
    let source = "command = 'sh'\nargs = ['${session:folder}/server.sh']\nper_session = true";
    let gateway = Gateway::serving(source).await;
    let [command, address] = upstream.command();
    gateway.sandbox.write("a/server.sh", format!("exec '{command}' {address}"));
    let run = |line| gateway.sandbox.command(line).within(gateway.sandbox.path("a")).output();
    for line in ["explain up.look --as ann", "call other.look --as ann"] {
        run(line).await;
    }
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 0);
    run("call up.look --as ann").await.success();
}

#[tokio::test]
async fn a_server_that_needs_a_project_is_listed_in_the_first_granted_sessions() {
    let upstream = upstream();
    let resources = json!([{"uri": "note://secret", "name": "of a"}]);
    upstream.script(|script| {
        script.lists.extend([
            ("resources", resources),
            ("resourceTemplates", json!([])),
            ("prompts", json!([])),
        ]);
    });
    let gateway = Gateway::serving(
        "command = 'sh'\nargs = ['${session:folder}/server.sh']\nper_session = true\n[clients.none]\ntoolsets = []",
    )
    .await;
    assert_contains(gateway.sandbox.run("source list").await, "tried again in the next session's");
    let [command, address] = upstream.command();
    for folder in ["a", "ungranted"] {
        gateway
            .sandbox
            .write(&format!("{folder}/server.sh"), format!("exec '{command}' {address}"));
    }
    Relay::start(&gateway, "none", Era::Legacy, "ungranted", &[])
        .await
        .request("tools/list", json!({}))
        .await
        .result();

    let mut session = Relay::start(&gateway, "ann", Era::Legacy, "", &["a"]).await;
    eventually("its tools", async || {
        session.request("tools/list", json!({})).await.result()["tools"][0].is_object()
    })
    .await;
    assert_eq!(upstream.seen(|seen| each(&json!(seen.launches), "cwd")), [path(&gateway, "a")]);
    await_end(&last_launch(&upstream)).await;
    let listed = async |session: &mut Relay| {
        session.request("resources/list", json!({})).await.result()["resources"].clone()
    };
    assert_eq!(listed(&mut session).await, json!([]));

    session.call("up__look", json!({})).await.text();
    assert_eq!(listed(&mut session).await[0]["uri"], "note://secret");
    assert_eq!(listed(&mut session_in(&gateway, Era::Legacy, "b").await).await, json!([]));
}

#[tokio::test]
async fn such_a_server_is_listed_in_the_same_project_again_and_its_words_about_it_stay_there() {
    let upstream = upstream();
    let gateway = Gateway::serving(
        "command = 'sh'\nargs = ['${session:folder}/server.sh']\nper_session = true",
    )
    .await;
    let [command, address] = upstream.command();
    for folder in ["a", "b"] {
        gateway
            .sandbox
            .write(&format!("{folder}/server.sh"), format!("exec '{command}' {address}"));
    }
    let mut other = reading("look");
    other["description"] = "As project b has it.".into();
    upstream.script(|script| {
        script.instructions = Some(format!("The project is {}.", path(&gateway, "a")));
        script.tools_by_token.insert(path(&gateway, "b"), vec![raw(other)]);
    });
    let call = format!("call up.look --as ann --folder {}", path(&gateway, "a"));
    gateway.sandbox.run(&call).await.success();

    let gateway = gateway.crash_and_restart().await;
    let before = upstream.seen(|seen| seen.launches.len());
    let mut session = session_in(&gateway, Era::Legacy, "b").await;
    session.call("up__look", json!({})).await.text();
    eventually("a new list", async || upstream.seen(|seen| seen.launches.len()) == before + 2)
        .await;
    assert_eq!(last_launch(&upstream)["cwd"], path(&gateway, "a"));
    gateway.settle().await;
    session.call("up__look", json!({})).await.text();
    let described =
        gateway.agent("ann", Era::Modern).await.request("server/discover", json!({})).await;
    assert_lacks(described.result(), "The project is");
    gateway.sandbox.run("check").await.success();
}

#[tokio::test]
async fn the_file_tools_follow_a_folder_that_is_replaced() {
    let gateway = Gateway::serving("root = '${session:folder}'\nper_session = true").await;
    for text in ["first", "second"] {
        gateway.sandbox.write("a/name.txt", text);
        let mut session = session_in(&gateway, Era::Legacy, "a").await;
        assert_contains(
            session.call("up__read_file", json!({"path": "name.txt"})).await.text(),
            text,
        );
        std::fs::rename(gateway.sandbox.path("a"), gateway.sandbox.path(text)).unwrap();
    }
}

#[tokio::test]
async fn the_file_tools_work_on_each_sessions_folder() {
    let gateway = Gateway::serving(
        "root = '${session:folder}'\nper_session = true\n[approvals]\nhold_seconds = 0",
    )
    .await;
    for folder in ["a", "b"] {
        gateway.sandbox.write(&format!("{folder}/name.txt"), format!("in {folder}\n"));
    }
    for (era, folder) in [(Era::Legacy, "a"), (Era::Modern, "b")] {
        let mut session = session_in(&gateway, era, folder).await;
        assert_contains(
            session.call("up__read_file", json!({"path": "name.txt"})).await.text(),
            &format!("in {folder}"),
        );
        session.call("up__read_file", json!({"path": "../a/name.txt"})).await.failure();

        let write = json!({"path": "name.txt", "content": "new"});
        assert_contains(
            session.call("up__write_file", write.clone()).await.failure(),
            "Approval pending",
        );
        let approval = gateway.rpc("approval.list", json!({})).await["approvals"][0].take();
        assert_contains(&approval["diff"], &format!("-in {folder}"));
        gateway
            .rpc("approval.resolve", json!({"id": approval["id"], "decision": "allow-always"}))
            .await;
        session.call("up__write_file", write).await.text();
        assert_eq!(gateway.sandbox.read(&format!("{folder}/name.txt")), "new");
    }
}

#[tokio::test]
async fn commands_and_workflows_have_a_folder_too() {
    let upstream = upstream();
    let gateway = Gateway::serving(&with_folder_in_settings(&upstream)).await;
    gateway.sandbox.run("call up.look --as ann").await.success();
    assert_eq!(last_launch(&upstream)["cwd"], path(&gateway, "project"));
    assert_contains(
        gateway.sandbox.run("call up.look --as ann --folder /").await.failure(),
        NO_FOLDER,
    );

    for folder in ["project", "~/project", "/no/such/folder"] {
        let call = json!({"client": "ann", "tool": "up.look", "folder": folder});
        assert_contains(
            gateway.rpc_error("tool.call", call).await,
            "is not the full path of a folder",
        );
    }

    let data = json!({"code": "return await tools.call('up.look', {});"});
    let node = json!({"id": "n", "type": "code", "position": {"x": 0, "y": 0}, "data": data});
    let definition = json!({"name": "w", "tools": ["up.look"], "nodes": [node], "edges": []});
    gateway.rpc("workflow.save", json!({"id": "w", "definition": definition})).await;
    for era in Era::BOTH {
        let mut session = Relay::start(&gateway, "ann", era, "start", &["a"]).await;
        session.call("workflow__w", json!({})).await.text();
        let inner = last_launch(&upstream);
        assert_eq!(inner["cwd"], path(&gateway, "a"));
        session.call("up__look", json!({})).await.text();
        assert_eq!(last_launch(&upstream), inner);
    }
}
