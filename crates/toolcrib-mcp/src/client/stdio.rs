//! The stdio transport: a message on each line of two pipes.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::duplex::{Queue, Shared};
use crate::message::{MAX_REPLY_BYTES, single_line};
use crate::wire::{Line, Lines, write_lines};

/// How long a server that has closed its input may go on answering.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
/// The most bytes of messages that share a write. All of them count as possibly delivered, even if
/// the server has stopped reading.
const MAX_BATCH_BYTES: usize = 4096;

/// Serves the pipes until they end or the link is stopped.
pub(super) async fn run(
    reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
    queue: Queue,
) {
    let shared = queue.shared.clone();
    let cause = tokio::select! {
        cause = read(&shared, reader) => cause,
        cause = write(&mut writer, queue) => cause,
        cause = shared.stopped() => cause,
    };
    writer.shutdown().now_or_never();
    drop(writer);
    shared.end(&cause);
}

async fn write(writer: &mut (impl AsyncWrite + Unpin), mut queue: Queue) -> String {
    let mut left_over = None;
    loop {
        let mut lines = match left_over.take() {
            Some(line) => line,
            None => single_line(queue.next().await.message),
        };
        if lines.len() < MAX_BATCH_BYTES {
            // Lets other calls that are ready join this write, which saves system calls and
            // wake-ups.
            tokio::task::yield_now().await;
            (lines, left_over) = batch(lines, &mut queue);
        }
        if let Err(error) = write_lines(writer, lines).await {
            tokio::time::sleep(EXIT_TIMEOUT).await;
            return format!("cannot write to the server: {error}");
        }
    }
}

/// `first` with the lines that wait behind it, and the one that did not fit any more.
fn batch(first: Bytes, queue: &mut Queue) -> (Bytes, Option<Bytes>) {
    let mut lines = Vec::from(first);
    while let Some(next) = queue.next().now_or_never() {
        let next = single_line(next.message);
        if lines.len() + next.len() >= MAX_BATCH_BYTES {
            return (lines.into(), Some(next));
        }
        lines.push(b'\n');
        lines.extend_from_slice(&next);
    }
    (lines.into(), None)
}

async fn read(shared: &Arc<Shared>, reader: impl AsyncRead + Unpin) -> String {
    let mut lines = Lines::new(reader, MAX_REPLY_BYTES);
    loop {
        match lines.next().await {
            Ok(Some(Line::Text(line))) => shared.receive_text(line).await,
            Ok(Some(Line::TooLong(outline))) => {
                let fault = format!("is larger than {} MiB", MAX_REPLY_BYTES >> 20);
                shared.inbound.log(format!("skipped a line that {fault}"));
                shared.fail_unreadable(outline, &fault);
            }
            Ok(None) => return "the server closed its output".to_owned(),
            Err(error) => return format!("cannot read from the server: {error}"),
        }
    }
}
