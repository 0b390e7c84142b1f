//! Every admin method: its name, the scope that it needs, whether it is a change (and so is
//! recorded), its handler, its params and its result. The params' doc comment describes it.

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use toolcrib_json::Json;
use toolcrib_state::database::AuditFilter;
use toolcrib_state::tokens::Scope;
use toolcrib_state::toolsets::Export;

use super::approvals::standing;
use super::audit::series;
use super::params::{Call, Removed, parse};
use super::rules::{drafts, replay, suggest};
use super::sources::{logins, profiles, reviews};
use super::toolsets::{preview, reports, store, transfer};
use super::workflows::{changes, history, trials};
use super::{
    Context, Result, approvals, apps, audit, calls, clients, config, impact, matrix, operators,
    rules, secrets, sources, status, tools, toolsets, workflows,
};
use crate::login::LoggedOut;
use crate::runtime::offline;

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

macro_rules! methods {
    (@changes change) => { true };
    (@changes read) => { false };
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
                Ok(Box::pin(async move { $handler(&context, params).await.map(|result: $result| Json::of(&result)) }))
            },
            #[cfg(debug_assertions)]
            reread: |params| parse::<$params>($name, params).map(|params| Json::of(&params)),
        }),*];
    };
}

methods! {
    "gateway.status"     Read      read   status::get:              status::Get => status::Status;
    "gateway.stop"       Admin     change status::stop:             status::Stop => status::Stopping;

    "config.get"         Admin     read   config::get:              config::Get => config::Text;
    "config.set"         Admin     change config::set:              config::Set => config::Text;

    "toolset.list"       Read      read   toolsets::list:           toolsets::List => toolsets::Many;
    "toolset.get"        Read      read   toolsets::get:            toolsets::Get => toolsets::One;
    "toolset.create"     Admin     change store::save:              toolsets::Create => toolsets::One;
    "toolset.update"     Admin     change store::save:              toolsets::Update => toolsets::One;
    "toolset.delete"     Admin     change store::save:              toolsets::Delete => toolsets::Deleted;
    "toolset.duplicate"  Admin     change store::save:              toolsets::Duplicate => toolsets::One;
    "toolset.getDefault" Read      read   toolsets::get_default:    toolsets::GetDefault => toolsets::DefaultSet;
    "toolset.setDefault" Admin     change store::save:              toolsets::SetDefault => toolsets::DefaultSet;
    "toolset.export"     Read      read   transfer::export:         transfer::ExportAll => Export;
    "toolset.import"     Admin     change store::save:              transfer::Import => transfer::Imported;
    "toolset.restore"    Admin     change transfer::restore:        transfer::Restore => transfer::Restored;
    "toolset.report"     Read      read   reports::report:          reports::Get => reports::Reports;
    "toolset.preview"    Read      read   preview::get:             preview::Get => preview::Preview;
    "toolset.suggest"    Read      read   reports::suggest:         reports::Suggest => reports::Suggestion;

    "client.list"        Read      read   clients::list:            clients::List => clients::Many;
    "client.apps"        Read      read   apps::list:               apps::List => apps::Many;
    "client.add"         Admin     change clients::add:             clients::Add => clients::WithToken;
    "client.update"      Admin     change clients::update:          clients::Update => clients::One;
    "client.rotate"      Admin     change clients::rotate:          clients::Rotate => clients::WithToken;
    "client.remove"      Admin     change clients::remove:          clients::Remove => Removed;

    "source.list"        Read      read   sources::list:            sources::List => sources::Many;
    "source.status"      Read      read   sources::status:          sources::GetStatus => sources::One;
    "source.log"         Read      read   sources::log:             sources::GetLog => sources::Log;
    "source.add"         Admin     change sources::add:             sources::Add => sources::One;
    "source.import"      Admin     change sources::import::import:  sources::import::Import => sources::import::Imported;
    "source.planImport"  Admin     read   sources::import::preview: sources::import::Preview => sources::import::Imported;
    "source.impact"      Read      read   sources::impact::get:     sources::impact::Get => sources::impact::Impact;
    "source.profiles"    Read      read   profiles::list:           profiles::List => profiles::Many;
    "source.update"      Admin     change sources::update:          sources::Update => sources::One;
    "source.remove"      Admin     change sources::remove:          sources::Remove => Removed;
    "source.restart"     Write     change sources::restart:         sources::Restart => sources::One;
    "source.login"       Admin     change logins::begin:            logins::Begin => logins::Begun;
    "source.finishLogin" Admin     change logins::finish:           logins::Finish => sources::One;
    "source.logout"      Admin     change logins::logout:           logins::Logout => LoggedOut;
    "source.review"      Read      read   reviews::list:            reviews::List => reviews::Many;
    "source.accept"      Admin     change reviews::accept:          reviews::Accept => reviews::Accepted;

    "tool.list"          Read      read   tools::list:              tools::List => tools::Many;
    "tool.export"        Read      read   tools::export:            tools::Export => offline::Catalog;
    "tool.call"          Admin     read   calls::call:              calls::CallTool => calls::Called;
    "policy.explain"     Read      read   calls::explain:           calls::Explain => calls::Explanation;
    "policy.matrix"      Read      read   matrix::get:              matrix::Get => matrix::Matrix;
    "policy.impact"      Read      read   impact::get:              impact::Get => impact::Impact;

    "workflow.list"      Read      read   workflows::list:          workflows::List => workflows::Many;
    "workflow.get"       Read      read   workflows::get:           workflows::Get => workflows::One;
    "workflow.save"      Admin     change changes::save:            changes::Save => workflows::One;
    "workflow.delete"    Admin     change changes::delete:          changes::Delete => Removed;
    "workflow.check"     Admin     read   trials::check:            trials::Check => trials::Checked;
    "workflow.run"       Admin     read   trials::run:              trials::Run => trials::Ran;
    "workflow.history"   Read      read   history::list:            history::List => history::Versions;
    "workflow.version"   Read      read   history::version:         history::GetVersion => history::Version;
    "workflow.restore"   Admin     change history::restore:         history::Restore => workflows::One;

    "rule.list"          Read      read   rules::list:              rules::List => rules::Many;
    "rule.add"           Admin     change rules::add:               rules::Add => rules::Many;
    "rule.update"        Admin     change rules::update:            rules::Update => rules::Many;
    "rule.remove"        Admin     change rules::remove:            rules::Remove => rules::Many;
    "rule.check"         Read      read   drafts::check:            drafts::Check => drafts::Checked;
    "rule.try"           Read      read   drafts::try_out:          drafts::Try => calls::Explanation;
    "rule.replay"        Read      read   replay::replay:           replay::Replay => replay::Replayed;
    "rule.suggest"       Read      read   suggest::suggest:         suggest::Suggest => suggest::Suggestions;

    "approval.list"      Approvals read   approvals::list:          approvals::List => approvals::Many;
    "approval.get"       Approvals read   approvals::get:           approvals::Get => approvals::One;
    "approval.resolve"   Approvals change approvals::resolve:       approvals::Resolve => approvals::One;
    "approval.standing"  Approvals read   standing::list:           standing::List => standing::Many;
    "approval.revoke"    Approvals change standing::revoke:         standing::Revoke => Removed;

    "audit.list"         Read      read   audit::list:              AuditFilter => audit::Page;
    "audit.series"       Read      read   series::get:              series::Get => series::Series;

    "secret.list"        Read      read   secrets::list:            secrets::List => secrets::Names;
    "secret.set"         Admin     change secrets::set:             secrets::Set => secrets::Names;
    "secret.remove"      Admin     change secrets::remove:          secrets::Remove => Removed;

    "operator.list"      Admin     read   operators::list:          operators::List => operators::Many;
    "operator.add"       Admin     change operators::add:           operators::Add => operators::WithToken;
    "operator.rotate"    Admin     change operators::rotate:        operators::Rotate => operators::WithToken;
    "operator.remove"    Admin     change operators::remove:        operators::Remove => Removed;
}
