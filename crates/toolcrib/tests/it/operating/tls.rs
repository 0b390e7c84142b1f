//! TLS from certificate files.

use serde_json::json;

use crate::support::{Gateway, Request, Sandbox, assert_contains, assert_lacks, eventually, value};

const CONFIG: &str = "[server]\ntls_certificate = 'cert.pem'\ntls_key = '~/project/tls.txt'\n\
    [sources.files]\nroot = '~/project'\n[clients.ann]\ntoolsets = 'ALL'\n";
const CERTIFICATE: &str = ".toolcrib/cert.pem";
const KEY: &str = "project/tls.txt";

/// A certificate and its key.
fn issue(name: &str) -> (String, String) {
    let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    (issued.cert.pem(), issued.signing_key.serialize_pem())
}

fn secured((certificate, key): &(String, String)) -> Sandbox {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.write(CERTIFICATE, certificate);
    sandbox.write(KEY, key);
    sandbox
}

/// What `toolcrib stdio ARGUMENTS` answers to `tools/list`, trusting only `root`.
async fn list(gateway: &Gateway, token: &str, arguments: &str, root: &str) -> String {
    let sandbox = &gateway.sandbox;
    sandbox.write("root.pem", root);
    let relay = sandbox.command(&format!("stdio {arguments}")).env("TOOLCRIB_TOKEN", token);
    let relay = relay.env("SSL_CERT_FILE", sandbox.path("root.pem").to_str().unwrap());
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    relay.input(format!("{request}\n")).output().await.stdout
}

#[tokio::test]
async fn a_renewed_certificate_is_served_and_a_broken_one_is_not() {
    let (first, second) = (issue("127.0.0.1"), issue("127.0.0.1"));
    let gateway = secured(&first).serve().await;
    let sandbox = &gateway.sandbox;
    let url = format!("--url {}", gateway.greeting["endpoint"].as_str().unwrap());
    let token = sandbox.json("client rotate ann").await["token"].take();
    let list = async |root: &str| list(&gateway, token.as_str().unwrap(), &url, root).await;
    assert_contains(list(&first.0).await, "files__read_file");
    let untrusted = list(&second.0).await;
    assert_contains(&untrusted, "invalid peer certificate");
    assert_contains(&untrusted, "SSL_CERT_FILE");

    sandbox.write(CERTIFICATE, format!("\u{feff}{}", second.0.replace('\n', "\r\n")));
    eventually("a complaint", async || gateway.stderr().contains("is not the key of")).await;
    assert_contains(list(&first.0).await, "files__read_file");

    sandbox.write(KEY, &second.1);
    eventually("the renewal", async || gateway.stderr().contains("certificate is in use")).await;
    assert_contains(list(&second.0).await, "files__read_file");
}

#[tokio::test]
async fn commands_work_whatever_the_certificate_names() {
    let sandbox = secured(&issue("tools.example.com"));
    sandbox.configure(
        CONFIG.replace("[server]", "[server]\npublic_url = 'https://tools.example.com/'"),
    );
    let gateway = sandbox.serve().await;
    let url = gateway.greeting["url"].as_str().unwrap();
    assert_eq!(sandbox.json("status").await["url"], url);
    assert_contains(sandbox.run("console").await.stdout, "https://tools.example.com/#/sign-in/");
    let token = sandbox.json("client rotate ann").await["token"].take();
    assert_contains(list(&gateway, token.as_str().unwrap(), "", "").await, "files__read_file");

    let read = sandbox.command("call files.read_file --as ann").arg(json!({"path": "tls.txt"}));
    let read = read.output().await.failure();
    assert_lacks(&read, "PRIVATE KEY");
    assert_contains(&read, "tls.txt");

    let plain = Request::new(url.strip_prefix("https://").unwrap(), "GET", "/healthz").send().await;
    assert_eq!((plain.status, &*plain.text().await), (400, "Use https:// on this port.\n"));
    sandbox.run("stop").await.success();
    assert_eq!(value(&sandbox.run("--json status").await.stdout)["running"], false);
}

#[tokio::test]
async fn files_that_cannot_serve_are_named() {
    let (pair, other) = (issue("127.0.0.1"), issue("127.0.0.1"));
    for (path, content, complaint) in [
        (CERTIFICATE, &pair.1, "cert.pem holds no certificate"),
        (KEY, &pair.0, "tls.txt holds no private key"),
        (KEY, &other.1, "tls.txt is not the key of"),
        (".toolcrib/toolcrib.toml", &CONFIG.replace("cert.pem", "no.pem"), "there is no file at"),
        (".toolcrib/toolcrib.toml", &"server.tls_key = 'k'".to_owned(), "TLS needs both"),
    ] {
        let sandbox = secured(&pair);
        sandbox.write(path, content);
        for command in ["check", "serve --listen 127.0.0.1:0"] {
            assert_contains(sandbox.run(command).await.failure().stderr, complaint);
        }
    }
}
