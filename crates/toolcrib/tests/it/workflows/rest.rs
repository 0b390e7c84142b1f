//! `/api/tools/…`

use super::*;

fn request(gateway: &Gateway, method: &str, path: &str) -> Request {
    gateway.request(method, &format!("/api/tools/{path}")).bearer(&gateway.admin_token())
}

async fn exchange(request: Request) -> (u16, Value) {
    let response = request.send().await;
    (response.status, response.json().await)
}

#[tokio::test]
async fn a_definition_is_created_listed_replaced_and_deleted() {
    let (gateway, agent) = alone().await;
    assert_eq!(exchange(request(&gateway, "GET", "list")).await, (200, json!([])));
    let mut definition = script_with("", json!({"name": " My First Tool! "}));
    let (status, created) = exchange(request(&gateway, "POST", "create").body(&definition)).await;
    definition["id"] = json!("my-first-tool");
    definition["lastModified"] = created["lastModified"].clone();
    assert_eq!((status, &created), (201, &definition));
    assert_eq!(exchange(request(&gateway, "GET", "my-first-tool")).await, (200, definition));
    let entry = json!({"id": "my-first-tool", "name": " My First Tool! ", "description": "", "lastModified": created["lastModified"]});
    assert_eq!(exchange(request(&gateway, "GET", "list")).await, (200, json!([entry])));

    let (status, replaced) =
        exchange(request(&gateway, "PUT", "my-first-tool").body(script("return { a: 1 }"))).await;
    assert_eq!((status, &replaced["name"]), (200, &json!("Script")));
    assert_eq!(call(&agent, "my-first-tool").await.text(), r#"{"a":1}"#);

    for _ in 0..2 {
        let deleted = request(&gateway, "DELETE", "my-first-tool").send().await;
        assert_eq!((deleted.status, deleted.text().await), (204, String::new()));
    }
    assert_eq!(
        exchange(request(&gateway, "GET", "my-first-tool")).await,
        (404, json!({"message": "Tool definition not found"}))
    );
}

#[tokio::test]
async fn a_taken_or_empty_id_gets_a_suffix() {
    let (gateway, _) = alone().await;
    let mut ids = Vec::new();
    for more in [json!({"id": "My_Id"}), json!({"id": "my-id"}), json!({"name": "!"})] {
        let (_, created) =
            exchange(request(&gateway, "POST", "create").body(script_with("", more))).await;
        ids.push(created["id"].as_str().unwrap().to_owned());
    }
    assert!(
        ids[0] == "my-id" && ids[1].starts_with("my-id-") && ids[2].starts_with("tool-"),
        "{ids:?}"
    );
}

#[tokio::test]
async fn put_creates_and_keeps_unknown_keys_and_every_digit() {
    const UNKNOWN: &str = r#""zeta":{"big":12345678901234567890123,"odd":1.50}"#;
    let (gateway, _) = alone().await;
    let body = format!(r#"{{"name":"N",{UNKNOWN},"nodes":[],"edges":[]}}"#);
    assert_eq!(request(&gateway, "PUT", "create").body(body).send().await.status, 200);
    let text = request(&gateway, "GET", "create").send().await.text().await;
    assert_contains(text.replace(' ', ""), UNKNOWN);
    assert_contains(
        gateway.sandbox.read(&file("create")),
        "{\n  \"name\": \"N\",\n  \"zeta\": {\n    \"big\": 1234",
    );
}

#[tokio::test]
async fn if_match_detects_a_concurrent_edit() {
    let (gateway, _) = alone().await;
    let put = |code| request(&gateway, "PUT", "w").body(script(code));
    let tag = put("1").send().await.headers["etag"].to_str().unwrap().to_owned();
    assert_eq!(put("2").header("if-match", &tag).send().await.status, 200);
    assert_eq!(put("3").header("if-match", &tag).send().await.status, 409);
}

#[tokio::test]
async fn a_bad_body_is_a_400_with_issues() {
    let (gateway, _) = alone().await;
    for (body, cause) in [
        ("{", "not JSON"),
        ("[]", "must be a JSON object"),
        (r#"{"nodes": []}"#, "`name`"),
        (r#"{"name": "a", "nodes": [{"id": 1}]}"#, "nodes[0].id"),
    ] {
        let (status, error) = exchange(request(&gateway, "POST", "create").body(body)).await;
        assert_eq!(status, 400);
        assert_contains(&error["message"], cause);
        assert_contains(&error["issues"][0]["message"], cause);
    }
    assert_eq!(request(&gateway, "PUT", "..%2Fout").body(script("")).send().await.status, 400);
    assert_eq!(request(&gateway, "POST", "w").send().await.status, 405);
}

#[tokio::test]
async fn the_routes_need_an_operator_with_the_scope() {
    let (gateway, _) = alone().await;
    let list = || gateway.request("GET", "/api/tools/list");
    assert_eq!(list().send().await.status, 401);
    assert_eq!(list().bearer(&gateway.token("agent").await).send().await.status, 401);
    let reader = gateway.operator("reader", &["operator.read"]).await;
    assert_eq!(list().bearer(&reader).send().await.status, 200);
    let put = gateway.request("PUT", "/api/tools/w").bearer(&reader).body(script(""));
    assert_eq!(exchange(put).await, (403, json!({"message": "missing scope: operator.admin"})));
}
