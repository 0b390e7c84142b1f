//! `toolcrib status` and `toolcrib stop`

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};
use toolcrib_engine::Problem;
use toolcrib_gateway::admin::{self, status};
use toolcrib_gateway::import::App;
use toolcrib_serve::listener::DRAIN_TIMEOUT;
use toolcrib_state::definitions::Definitions;

use super::{Admin, Outcome, output};
use crate::apps::{Connection, connected_projects};

/// The code with which service managers say that something does not run.
const NOT_RUNNING: u8 = 3;
/// How long the sources get to stop, after calls in flight have drained.
const EXIT_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) async fn status(admin: &Admin) -> Outcome {
    let mut apps = Vec::new();
    for app in App::all() {
        apps.extend(Connection::load(&admin.home, app, None)?.map(|_| app.id()));
    }
    let projects = connected_projects(&admin.home)?;
    let show_apps = || {
        output::line(format!("Connected apps: {}", output::list(&apps)));
        for project in &projects {
            let (app, folder) = (project.app.id(), project.folder.display());
            output::line(format!("Connected for {folder}: {app}, as `{}`", project.client));
        }
    };
    let home = admin.home.path().display().to_string();
    let Some(address) = admin.home.running_gateway().await else {
        admin.show(
            json!({"running": false, "home": home, "apps": apps, "projects": projects}),
            |_| {
                output::line(format!("No gateway runs for {home}"));
                show_apps();
            },
        )?;
        return Ok(ExitCode::from(NOT_RUNNING));
    };
    let status::Status { version, store, problems, .. } =
        admin.call(status::Get::default()).await?;
    let listed = admin.call(admin::sources::List { wait: None }).await?.sources;
    let (url, pid) = (address.url, address.pid);
    let report = json!({
        "running": true, "home": home, "apps": apps, "url": url, "pid": pid, "version": version,
        "projects": projects, "store": store, "sources": listed, "problems": problems,
    });
    admin.show(report, |_| {
        output::heading(format!("toolcrib {version} runs at {url} (process {pid}) for {home}"));
        if let Some(store) = &store {
            output::line(format!("Shared store: {store}"));
        }
        show_apps();
        let rows = listed.iter().map(|source| [source.name.clone(), output::health(source)]);
        output::table(["SOURCE", "STATE"], rows, "No sources.");
        // Leave out the problems on disk, which every command prints at its end.
        let on_disk = Definitions::problems_on_disk(&admin.home);
        let is_other =
            |problem: &&Problem| on_disk.iter().all(|other| other.message != problem.message);
        problems.iter().filter(is_other).for_each(output::report);
    })
}

pub(super) async fn stop(admin: &Admin) -> Outcome {
    let Some(address) = admin.home.running_gateway().await else {
        return admin.show(json!({"stopped": false}), |_| output::line("No gateway runs."));
    };
    let pid = address.pid;
    // Stopping is recorded like any change, and so needs the store.
    admin.call(status::Stop { pid }).await.map_err(|problem| match problem.hint {
        Some(_) => problem,
        None => problem.hint(format!("`kill {pid}` stops it in the same way")),
    })?;
    let ended = timeout(DRAIN_TIMEOUT + EXIT_TIMEOUT, async {
        while admin.home.running_gateway().await.is_some_and(|running| running.pid == pid) {
            sleep(POLL_INTERVAL).await;
        }
    });
    ended.await.map_err(|_| {
        Problem::new(format!("the gateway (process {pid}) was told to stop, but still runs"))
    })?;
    admin.show(json!({"stopped": true}), |_| output::line("Stopped the gateway."))
}
