//! Every admin method: its name, the scope that it needs, whether it is a change (and so is
//! recorded), its handler, its params and its result. The params' doc comment describes it.

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toolcrib_json::Json;
use toolcrib_state::database::AuditFilter;
use toolcrib_state::tokens::Scope;
use toolcrib_state::toolsets::Export;

use super::params::{Removed, parse};
use super::workflows::{changes, history, trials};
use super::{
    Context, Result, approvals, audit, calls, clients, config, impact, logins, matrix, operators,
    regrant, reviews, rule_drafts, rules, secrets, series, sources, standing, status, tools,
    toolset_preview, toolset_reports, toolset_transfer, toolsets, workflows,
};

type Work = BoxFuture<'static, Result<Json>>;

pub struct Method {
    pub name: &'static str,
    pub scope: Scope,
    pub changes: bool,
    pub params: fn(&mut SchemaGenerator) -> Schema,
    pub result: fn(&mut SchemaGenerator) -> Schema,
    /// Checks the params. Nothing happens until the work is awaited.
    pub prepare: fn(Context, &Json) -> Result<Work>,
    /// Reads the params and writes them again, for the fuzzer.
    #[cfg(debug_assertions)]
    pub reread: fn(&Json) -> Result<Json>,
}

/// The params of a method, which know their method.
pub trait Call: Serialize {
    const METHOD: &'static str;
    type Result: Serialize + DeserializeOwned;
}

macro_rules! methods {
    (@changes change) => { true };
    (@changes look) => { false };
    ($($name:literal $scope:ident $kind:ident $handler:path: $params:ty => $result:ty;)*) => {
        $(impl Call for $params {
            const METHOD: &'static str = $name;
            type Result = $result;
        })*

        pub static METHODS: &[Method] = &[$(Method {
            name: $name,
            scope: Scope::$scope,
            changes: methods!(@changes $kind),
            params: <$params>::json_schema,
            result: SchemaGenerator::subschema_for::<$result>,
            prepare: |context, params| {
                let params: $params = parse($name, params)?;
                Ok(Box::pin(async move { $handler(&context, params).await.map(|it: $result| Json::of(&it)) }))
            },
            #[cfg(debug_assertions)]
            reread: |params| parse::<$params>($name, params).map(|it| Json::of(&it)),
        }),*];
    };
}

methods! {
    "gateway.status"     Read      look   status::get:               status::Get => status::Status;
    "gateway.stop"       Admin     change status::stop:              status::Stop => status::Stopping;

    "config.get"         Admin     look   config::get:               config::Get => config::Text;
    "config.set"         Admin     change config::set:               config::Set => config::Text;

    "toolset.list"       Read      look   toolsets::list:            toolsets::List => toolsets::Many;
    "toolset.get"        Read      look   toolsets::get:             toolsets::Get => toolsets::One;
    "toolset.create"     Admin     change regrant::save:             toolsets::Create => toolsets::One;
    "toolset.update"     Admin     change regrant::save:             toolsets::Update => toolsets::One;
    "toolset.delete"     Admin     change regrant::save:             toolsets::Delete => toolsets::Deleted;
    "toolset.duplicate"  Admin     change regrant::save:             toolsets::Duplicate => toolsets::One;
    "toolset.getDefault" Read      look   toolsets::get_default:     toolsets::GetDefault => toolsets::DefaultSet;
    "toolset.setDefault" Admin     change regrant::save:             toolsets::SetDefault => toolsets::DefaultSet;
    "toolset.export"     Read      look   toolset_transfer::export:  toolset_transfer::ExportAll => Export;
    "toolset.import"     Admin     change regrant::save:             toolset_transfer::Import => toolset_transfer::Imported;
    "toolset.restore"    Admin     change toolset_transfer::restore: toolset_transfer::Restore => toolset_transfer::Restored;
    "toolset.report"     Read      look   toolset_reports::report:   toolset_reports::Get => toolset_reports::Reports;
    "toolset.preview"    Read      look   toolset_preview::get:      toolset_preview::Get => toolset_preview::Preview;
    "toolset.suggest"    Read      look   toolset_reports::suggest:  toolset_reports::Suggest => toolset_reports::Suggestion;

    "client.list"        Read      look   clients::list:             clients::List => clients::Many;
    "client.add"         Admin     change clients::add:              clients::Add => clients::WithToken;
    "client.update"      Admin     change clients::update:           clients::Update => clients::One;
    "client.rotate"      Admin     change clients::rotate:           clients::Rotate => clients::WithToken;
    "client.remove"      Admin     change clients::remove:           clients::Remove => Removed;

    "source.list"        Read      look   sources::list:             sources::List => sources::Many;
    "source.status"      Read      look   sources::status:           sources::GetStatus => sources::One;
    "source.log"         Read      look   sources::log:              sources::GetLog => sources::Log;
    "source.add"         Admin     change sources::add:              sources::Add => sources::One;
    "source.import"      Admin     change sources::import::import:   sources::import::Import => sources::import::Imported;
    "source.planImport"  Admin     look   sources::import::preview:  sources::import::Preview => sources::import::Imported;
    "source.impact"      Read      look   sources::impact::get:      sources::impact::Get => sources::impact::Impact;
    "source.update"      Admin     change sources::update:           sources::Update => sources::One;
    "source.remove"      Admin     change sources::remove:           sources::Remove => Removed;
    "source.restart"     Write     change sources::restart:          sources::Restart => sources::One;
    "source.login"       Admin     change logins::begin:             logins::Begin => logins::Begun;
    "source.finishLogin" Admin     change logins::finish:            logins::Finish => sources::One;
    "source.logout"      Admin     change logins::logout:            logins::Logout => logins::LoggedOut;
    "source.review"      Read      look   reviews::list:             reviews::List => reviews::Many;
    "source.accept"      Admin     change reviews::accept:           reviews::Accept => reviews::Accepted;

    "tool.list"          Read      look   tools::list:               tools::List => tools::Many;
    "tool.call"          Admin     look   calls::call:               calls::CallTool => calls::Called;
    "policy.explain"     Read      look   calls::explain:            calls::Explain => calls::Explanation;
    "policy.matrix"      Read      look   matrix::get:               matrix::Get => matrix::Matrix;
    "policy.impact"      Read      look   impact::get:               impact::Get => impact::Impact;

    "workflow.list"      Read      look   workflows::list:           workflows::List => workflows::Many;
    "workflow.get"       Read      look   workflows::get:            workflows::Get => workflows::One;
    "workflow.save"      Admin     change changes::save:             changes::Save => workflows::One;
    "workflow.delete"    Admin     change changes::delete:           changes::Delete => Removed;
    "workflow.check"     Admin     look   trials::check:             trials::Check => trials::Checked;
    "workflow.run"       Admin     look   trials::run:               trials::Run => trials::Ran;
    "workflow.history"   Read      look   history::list:             history::List => history::Versions;
    "workflow.version"   Read      look   history::version:          history::GetVersion => history::Version;
    "workflow.restore"   Admin     change history::restore:          history::Restore => workflows::One;

    "rule.list"          Read      look   rules::list:               rules::List => rules::Many;
    "rule.add"           Admin     change rules::add:                rules::Add => rules::Many;
    "rule.update"        Admin     change rules::update:             rules::Update => rules::Many;
    "rule.remove"        Admin     change rules::remove:             rules::Remove => rules::Many;
    "rule.check"         Read      look   rule_drafts::check:        rule_drafts::Check => rule_drafts::Checked;
    "rule.try"           Read      look   rule_drafts::try_out:      rule_drafts::Try => calls::Explanation;

    "approval.list"      Approvals look   approvals::list:           approvals::List => approvals::Many;
    "approval.get"       Approvals look   approvals::get:            approvals::Get => approvals::One;
    "approval.resolve"   Approvals change approvals::resolve:        approvals::Resolve => approvals::One;
    "approval.standing"  Approvals look   standing::list:            standing::List => standing::Many;
    "approval.revoke"    Approvals change standing::revoke:          standing::Revoke => Removed;

    "audit.list"         Read      look   audit::list:               AuditFilter => audit::Page;
    "audit.series"       Read      look   series::get:               series::Get => series::Series;

    "secret.list"        Read      look   secrets::list:             secrets::List => secrets::Names;
    "secret.set"         Admin     change secrets::set:              secrets::Set => secrets::Names;
    "secret.remove"      Admin     change secrets::remove:           secrets::Remove => Removed;

    "operator.list"      Admin     look   operators::list:           operators::List => operators::Many;
    "operator.add"       Admin     change operators::add:            operators::Add => operators::WithToken;
    "operator.rotate"    Admin     change operators::rotate:         operators::Rotate => operators::WithToken;
    "operator.remove"    Admin     change operators::remove:         operators::Remove => Removed;
}
