//! Logins at stand-ins for well-known providers, written from their documentation and from reports.

use axum::response::IntoResponse;
use http::StatusCode;
use serde_json::{Value, json};

use super::hosted::reply;
use super::stand_in::{
    Form, Habits, RESOURCE_METADATA, SERVER_METADATA, StandIn, resource, server,
};
use super::{source, visit, whoami};
use crate::support::{Gateway, assert_contains};

const CLIENT: &str = "client_id = 'app', client_secret = 'app-secret-1'";
const ENTRA_SCOPE: &str = "api://app/mcp.use";

struct Scene {
    provider: StandIn,
    gateway: Gateway,
}

impl Scene {
    /// `oauth` is the inside of that table, in which `URL` stands for the provider's.
    async fn new(habits: Habits, oauth: &str) -> Self {
        let provider = StandIn::new(habits).await;
        let config = format!(
            "clients.ann.toolsets = 'ALL'\n[sources.up]\nurl = 'URL/mcp'\noauth = {{ {oauth} }}"
        );
        let gateway = Gateway::with(config.replace("URL", &provider.url)).await;
        Self { provider, gateway }
    }

    /// Sets keys of `oauth` by the command, which fails for as long as the login is missing.
    async fn set(&self, pairs: &[&str]) {
        let mut command = self.gateway.sandbox.command("source update up");
        for pair in pairs {
            let pair = pair.replace("URL", &self.provider.url);
            command = command.arg("--set").arg(format!("oauth.{pair}"));
        }
        assert_contains(command.output().await.failure().stderr, "it needs a login");
    }

    /// Asserts that no login begins, and that the hint has this text.
    async fn assert_hint(&self, hint: &str) {
        let refused = self.gateway.sandbox.run("source login up").await.failure();
        assert_contains(refused.stderr, &hint.replace("URL", &self.provider.url));
    }

    async fn begin(&self, params: Value) -> String {
        let begun = self.gateway.rpc("source.login", params).await;
        self.provider.authorize(begun["url"].as_str().unwrap())
    }

    /// Logs in and calls a tool, and calls it again after the token has ended.
    async fn assert_works(&self) {
        let (status, page) = visit(&self.begin(json!({"name": "up"})).await).await;
        assert_eq!(status, 200, "{page}");
        assert_eq!(source(&self.gateway).await["state"], "ready");
        for _ in 0..2 {
            assert_eq!(whoami(&self.gateway, "ann").await.text(), "[masked]");
            self.provider.with(|state| state.access_tokens.clear());
        }
    }

    async fn assert_grant_can_end(&self) {
        self.provider.with(|state| state.refresh_tokens.clear());
        assert_contains(whoami(&self.gateway, "ann").await.failure(), "it needs a login");
    }

    fn asked(&self, name: &str) -> Option<String> {
        self.provider.with(|state| state.asked.get(name).cloned())
    }
}

fn has(form: &Form, name: &str, value: &str) -> bool {
    form.get(name).is_some_and(|given| given == value)
}

/// A tenant in which only administrators may consent, behind the endpoint for all organizations.
fn entra() -> Habits {
    let changes = json!({
        "registration_endpoint": null,
        "code_challenge_methods_supported": null,
        "scopes_supported": ["openid", "profile", "email", "offline_access"],
        "cloud_instance_name": "example.com",
    });
    Habits {
        documents: vec![
            (RESOURCE_METADATA, resource("URL/organizations/v2.0", &[ENTRA_SCOPE])),
            (
                "/organizations/v2.0/.well-known/openid-configuration",
                server("URL/{tenantid}/v2.0", &changes),
            ),
        ],
        refuses: |form| {
            if form.get("resource").is_some_and(|resource| resource != "api://app") {
                Some(("invalid_target", "AADSTS9010010"))
            } else if !form.contains_key("scope") {
                Some(("invalid_request", "AADSTS90009"))
            } else {
                has(form, "prompt", "consent").then_some(("access_denied", "AADSTS90094"))
            }
        },
        is_offline: |asked| {
            asked.get("scope").is_some_and(|scope| scope.contains("offline_access"))
        },
        grant_ended: "interaction_required",
        respond: |status, mut body| {
            body["expires_in"] = "3599".into();
            reply(status, &body)
        },
        ..Habits::default()
    }
}

const ENTRA: &str = "issuer = 'URL/organizations/v2.0', stated_issuer = 'URL/{tenantid}/v2.0', \
    assume_pkce = true, send_resource = false";

#[tokio::test]
async fn the_hints_lead_to_a_login_at_entra() {
    let scene = Scene::new(entra(), "").await;
    let hint = "set `oauth.issuer` to `URL/organizations/v2.0` and `oauth.stated_issuer` to \
        `URL/{tenantid}/v2.0`";
    scene.assert_hint(hint).await;
    scene.set(&["issuer=URL/organizations/v2.0", "stated_issuer=URL/{tenantid}/v2.0"]).await;
    scene.assert_hint("set `oauth.assume_pkce` to true").await;
    scene.set(&["assume_pkce=true"]).await;
    scene.assert_hint("set `oauth.client_id`").await;
    scene.set(&["client_id=app"]).await;

    let mut command = scene.gateway.sandbox.command("source login up").spawn();
    let (_, page) = visit(&scene.provider.authorize(&command.line().await)).await;
    for told in [page, command.finish().await.failure().stderr] {
        assert_contains(&told, "AADSTS9010010");
        assert_contains(&told, "`oauth.send_resource` to false");
    }
    scene.set(&["resource=api://app"]).await;
    scene.assert_works().await;
    assert_eq!(scene.asked("resource").unwrap(), "api://app");
    scene.assert_grant_can_end().await;
}

#[tokio::test]
async fn an_answer_from_entra_may_name_a_tenant_but_no_other_issuer() {
    let scene = Scene::new(entra(), &format!("{CLIENT}, {ENTRA}")).await;
    for (path, expected) in [("a/b/v2.0", 400), ("72f9-88bf/v2.0", 200)] {
        let back = scene.begin(json!({"name": "up"})).await;
        assert_eq!(visit(&format!("{back}&iss={}/{path}", scene.provider.url)).await.0, expected);
    }
    scene.assert_works().await;
    assert_eq!(scene.asked("resource"), None);
}

#[tokio::test]
async fn a_client_inherits_what_describes_the_server_unless_it_has_another_issuer() {
    let machine = format!(
        "grant = 'client_credentials', {CLIENT}, {ENTRA}, extra_params = {{ account = 'robot' }}"
    );
    let scene = Scene::new(entra(), &machine).await;
    assert_eq!(whoami(&scene.gateway, "ann").await.text(), "[masked]");
    assert!(scene.provider.with(|state| has(&state.token_requests[0], "account", "robot")));

    let update = "source update up --set clients.ann.oauth.client_id=anns \
        --set clients.ann.oauth.extra_params.max_age=60";
    scene.gateway.sandbox.run(update).await.success();
    let own = json!({"name": "up", "client": "ann"});
    assert_eq!(visit(&scene.begin(own.clone()).await).await.0, 200);
    assert_eq!((scene.asked("max_age").unwrap(), scene.asked("account")), ("60".to_owned(), None));

    let other = StandIn::new(entra()).await;
    let issuer = format!("{}/organizations/v2.0", other.url);
    let oauth =
        json!({"issuer": issuer, "stated_issuer": format!("{}/{{tenantid}}/v2.0", other.url)});
    let patch = json!({"clients": {"ann": {"oauth": oauth}}});
    scene.gateway.rpc("source.update", json!({"name": "up", "patch": patch})).await;
    assert_contains(scene.gateway.rpc_error("source.login", own).await, "supports PKCE");
}

#[tokio::test]
async fn cognito_needs_only_to_be_believed_about_pkce() {
    let changes = json!({
        "registration_endpoint": null,
        "code_challenge_methods_supported": null,
        "scopes_supported": ["openid", "email", "phone", "profile"],
    });
    let cognito = Habits {
        documents: vec![
            (RESOURCE_METADATA, resource("URL/pool", &["openid"])),
            ("/pool/.well-known/openid-configuration", server("URL/pool", &changes)),
        ],
        refuses: |form| {
            let is_unknown = form.get("scope").is_some_and(|scope| scope != "openid");
            is_unknown.then_some(("invalid_request", "invalid_scope"))
        },
        ..Habits::default()
    };
    let scene = Scene::new(cognito, CLIENT).await;
    scene.assert_hint("set `oauth.assume_pkce` to true").await;
    scene.set(&["assume_pkce=true"]).await;
    scene.assert_works().await;
    let back = scene.begin(json!({"name": "up", "scopes": ["other"]})).await;
    assert_contains(visit(&back).await.1, "set `oauth.scopes`");
}

#[tokio::test]
async fn atlassian_may_state_the_one_issuer_that_was_accepted() {
    let tenant = vec![
        (RESOURCE_METADATA, resource("URL/tenant", &[])),
        ("/tenant/.well-known/oauth-authorization-server", server("URL", &json!({}))),
    ];
    let root = vec![(SERVER_METADATA, server("https://cf.example.com", &json!({})))];
    for (documents, issuer, stated) in
        [(tenant, "URL/tenant", "URL"), (root, "URL/", "https://cf.example.com")]
    {
        let habits = Habits { documents, grant_ended: "unauthorized_client", ..Habits::default() };
        let scene = Scene::new(habits, "").await;
        let hint = format!("`oauth.issuer` to `{issuer}` and `oauth.stated_issuer` to `{stated}`");
        scene.assert_hint(&hint).await;
        scene.set(&[&format!("issuer={issuer}"), "stated_issuer=https://other.example.com"]).await;
        scene.assert_hint(&hint).await;
        scene.set(&[&format!("stated_issuer={stated}")]).await;
        scene.assert_works().await;
        scene.assert_grant_can_end().await;
    }
}

#[tokio::test]
async fn google_gives_a_refresh_token_with_no_setting() {
    let google = Habits {
        documents: vec![
            (RESOURCE_METADATA, resource("URL/", &["https://www.googleapis.com/auth/calendar"])),
            (SERVER_METADATA, server("URL", &json!({"registration_endpoint": null}))),
        ],
        is_offline: |asked| has(asked, "access_type", "offline") && has(asked, "prompt", "consent"),
        ..Habits::default()
    };
    Scene::new(google, CLIENT).await.assert_works().await;
}

#[tokio::test]
async fn github_answers_with_forms_and_refuses_with_200() {
    let metadata = server("URL/login/oauth", &json!({"registration_endpoint": null}));
    let github = Habits {
        documents: vec![
            (RESOURCE_METADATA, resource("URL/login/oauth", &["repo"])),
            ("/.well-known/oauth-authorization-server/login/oauth", metadata),
        ],
        grant_ended: "bad_refresh_token",
        respond: |_, body| {
            let mut form = url::form_urlencoded::Serializer::new(String::new());
            for (name, value) in body.as_object().unwrap() {
                form.append_pair(name, value.to_string().trim_matches('"'));
            }
            ([("content-type", "application/x-www-form-urlencoded")], form.finish()).into_response()
        },
        ..Habits::default()
    };
    let scene = Scene::new(github, "").await;
    scene.assert_hint("set `oauth.client_id` and, if it has one, `oauth.client_secret`").await;
    scene.set(&["client_id=app", "client_secret=app-secret-1"]).await;
    scene.assert_works().await;
    scene.assert_grant_can_end().await;
}

#[tokio::test]
async fn extra_parameters_add_to_the_default_ones_and_replace_them() {
    let auth0 = Habits {
        refuses: |form| {
            let is_lacking = form.contains_key("state") && !has(form, "audience", "a&b=c");
            is_lacking.then_some(("access_denied", "No audience was given"))
        },
        ..Habits::default()
    };
    let scene = Scene::new(auth0, "").await;
    let back = scene.begin(json!({"name": "up"})).await;
    assert_contains(visit(&back).await.1, "set `oauth.extra_params.audience`");
    scene.set(&["extra_params.audience=a&b=c", "extra_params.access_type="]).await;
    scene.assert_works().await;
    assert_eq!(scene.asked("access_type"), None);
}

#[tokio::test]
async fn flaws_that_weaken_no_check_need_no_setting() {
    let flawed = json!({
        "revocation_endpoint": "",
        "authorization_response_iss_parameter_supported": "false",
    });
    for (challenge, place) in [
        ("Bearer resource_metadata=URL/about", "/about"),
        ("Bearer realm=\"mcp\" resource_metadata=\"/about\"", "/about"),
        ("Bearer resource_metadata=\"ftp://localhost/about\"", RESOURCE_METADATA),
    ] {
        let habits = Habits {
            challenge,
            documents: vec![
                (place, resource("URL/tenant/", &[])),
                ("/.well-known/openid-configuration/tenant", server("URL/tenant", &flawed)),
            ],
            respond: |_, mut body| {
                body["token_type"] = Value::Null;
                body["expires_in"] = json!(3599.5);
                body["scope"] = json!(["read"]);
                body["error"] = Value::Null;
                (StatusCode::CREATED, format!("\u{feff}{body}")).into_response()
            },
            ..Habits::default()
        };
        Scene::new(habits, "").await.assert_works().await;
    }
}

#[tokio::test]
async fn a_server_without_metadata_or_with_another_resource_takes_a_setting() {
    let elsewhere = vec![
        (RESOURCE_METADATA, json!({"resource": "api://app"})),
        (SERVER_METADATA, server("URL", &json!({}))),
    ];
    for (documents, hint, setting) in [
        (Vec::new(), "set `oauth.assume_pkce` to true", "assume_pkce=true"),
        (elsewhere, "set `oauth.resource`", "resource=api://app"),
    ] {
        let scene = Scene::new(Habits { documents, ..Habits::default() }, "").await;
        scene.assert_hint(hint).await;
        scene.set(&[setting]).await;
        scene.assert_works().await;
    }
}

#[tokio::test]
async fn no_setting_believes_in_pkce_where_the_server_lists_only_plain() {
    let plain = server("URL", &json!({"code_challenge_methods_supported": ["plain"]}));
    let habits = Habits { documents: vec![(SERVER_METADATA, plain)], ..Habits::default() };
    Scene::new(habits, "assume_pkce = true").await.assert_hint("offers no login with PKCE").await;
}
