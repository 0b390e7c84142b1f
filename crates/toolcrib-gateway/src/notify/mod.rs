//! Notifies people of pending approvals. A notification says where to decide, but holds no
//! credential and no arguments.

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

/// More at once would flood the desktop. The approvals list still shows them all.
const MAX_POPUPS: usize = 3;
const POPUP_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_DELIVERIES: usize = 256;

/// Subscribes when it is called, not when it is first polled, and runs until it is dropped.
pub fn run(gateway: Arc<Gateway>) -> impl Future<Output = ()> {
    let mut events = gateway.gate.events();
    let popups = Arc::new(Semaphore::new(MAX_POPUPS));
    let deliveries = Arc::new(Semaphore::new(MAX_DELIVERIES));
    async move {
        loop {
            let approval = match events.recv().await {
                Ok(Event::ApprovalRequested(approval)) => approval,
                Ok(_) | Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            let link = links::approval(&gateway, &approval.id);
            let title = title(&approval);
            let body = body(&approval, link.as_deref());
            tracing::info!("{title}: {}", body.replace('\n', ". "));

            let setup = gateway.setup();
            if setup.definitions.config.spec.approvals.desktop_notifications != Some(false)
                && let Some(mut command) = desktop::notification(&title, &body)
                && let Ok(permit) = popups.clone().try_acquire_owned()
            {
                command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
                command.kill_on_drop(true);
                tokio::spawn(
                    async move { (timeout(POPUP_TIMEOUT, command.status()).await, permit) },
                );
            }
            let Some(webhook) = setup.webhook.clone() else { continue };
            let Ok(permit) = deliveries.clone().try_acquire_owned() else {
                tracing::warn!("the webhook is too far behind to hear of approval {}", approval.id);
                continue;
            };
            tokio::spawn(
                async move { (webhook::deliver(&webhook, &approval, link).await, permit) },
            );
        }
    }
}

fn title(approval: &Approval) -> String {
    let record = &approval.record;
    format!("{} asks for approval", caller(&record.client, record.subject.as_deref()))
}

fn body(approval: &Approval, link: Option<&str>) -> String {
    let in_browser = link.map(|link| format!("at {link} or ")).unwrap_or_default();
    let description = truncate(&approval.description, 200);
    format!("{description}\nDecide {in_browser}with: toolcrib approvals show {}", approval.id)
}
