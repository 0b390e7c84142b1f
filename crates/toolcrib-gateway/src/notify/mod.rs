//! Tells people that a call waits for them. A notice says how to decide, never carries the power
//! to, and leaves the arguments out.

mod desktop;
mod webhook;

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout;
use toolcrib_engine::{Approval, Event, caller, truncate};

use crate::runtime::{Gateway, links};

/// More than this at once would bury a desktop. The list has them all.
const MOST_POPUPS: usize = 3;
const POPUP_DEADLINE: Duration = Duration::from_secs(10);
const MOST_DELIVERIES: usize = 256;

/// Hears approvals from the moment it is called, and runs until it is dropped.
pub fn run(gateway: Arc<Gateway>) -> impl Future<Output = ()> {
    let mut events = gateway.gate.events();
    let (popups, deliveries) =
        (Arc::new(Semaphore::new(MOST_POPUPS)), Arc::new(Semaphore::new(MOST_DELIVERIES)));
    async move {
        loop {
            let approval = match events.recv().await {
                Ok(Event::ApprovalRequested(approval)) => approval,
                Ok(_) | Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            let link = links::approval(&gateway, &approval.id);
            let (title, body) = (title(&approval), body(&approval, link.as_deref()));
            tracing::info!("{title}: {}", body.replace('\n', ". "));

            let setup = gateway.setup();
            if setup.definitions.config.spec.approvals.desktop_notifications != Some(false)
                && let Some(mut command) = desktop::notification(&title, &body)
                && let Ok(place) = popups.clone().try_acquire_owned()
            {
                command
                    .stdin(Stdio::null())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .kill_on_drop(true);
                tokio::spawn(
                    async move { (timeout(POPUP_DEADLINE, command.status()).await, place) },
                );
            }
            match (setup.webhook.clone(), deliveries.clone().try_acquire_owned()) {
                (Some(webhook), Ok(place)) => {
                    tokio::spawn(async move {
                        (webhook::deliver(&webhook, &approval, link).await, place)
                    });
                }
                (Some(_), Err(_)) => tracing::warn!(
                    "the webhook is too far behind to hear of approval {}",
                    approval.id
                ),
                (None, _) => {}
            }
        }
    }
}

fn title(approval: &Approval) -> String {
    let record = &approval.record;
    format!("{} asks for approval", caller(&record.client, record.subject.as_deref()))
}

fn body(approval: &Approval, link: Option<&str>) -> String {
    let in_browser = link.map(|link| format!("at {link} or ")).unwrap_or_default();
    format!(
        "{}\nDecide {in_browser}with: toolcrib approvals show {}",
        truncate(&approval.description, 200),
        approval.id
    )
}
