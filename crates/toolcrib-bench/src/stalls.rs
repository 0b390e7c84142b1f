//! Connections that go quiet at each stage of a request, beside a client that must not notice.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;
use tokio::time::{sleep, timeout};

use crate::client::{Client, Endpoint, Era, unique};
use crate::gateway::{Home, Size};
use crate::workload::{Workload, echo_text};
use crate::{Result, ensure, upstream};

const OF_EACH_KIND: usize = 250;
/// Their results are more than the system buffers for one connection.
const UNREAD_CALLS: usize = 60;
const TIMEOUT: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Stall {
    #[strum(to_string = "Sends nothing")]
    BeforeRequest,
    #[strum(to_string = "Stops in its headers")]
    InHeaders,
    #[strum(to_string = "Stops in its body")]
    InBody,
    #[strum(to_string = "Calls for 100 KB results, and never reads")]
    InReply,
}

impl Stall {
    const ALL: [Self; 4] = [Self::BeforeRequest, Self::InHeaders, Self::InBody, Self::InReply];

    /// Gives the seconds until the gateway hung up, and its last line.
    async fn hold(self, endpoint: &Endpoint) -> Result<(u64, String)> {
        let body = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"up__text","arguments":{"text":""}}}"#;
        let token = endpoint.token.as_deref().unwrap_or_default();
        let length = body.len();
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n"
        );
        let sent = match self {
            Self::BeforeRequest => String::new(),
            Self::InHeaders => head,
            Self::InBody => format!("{head}\r\n{{"),
            Self::InReply => format!("{head}\r\n{body}").repeat(UNREAD_CALLS),
        };
        let socket = TcpSocket::new_v4()?;
        socket.set_recv_buffer_size(4096)?;
        let mut stream = socket.connect(([127, 0, 0, 1], endpoint.port).into()).await?;
        stream.write_all(sent.as_bytes()).await?;
        let started_at = Instant::now();
        let mut output = String::new();
        if self == Self::InReply {
            // Without reading, only a failed write shows that the other side is gone.
            while stream.write_all(b"\n").await.is_ok() {
                sleep(Duration::from_millis(500)).await;
            }
        } else {
            stream.read_to_string(&mut output).await?;
        }
        Ok((started_at.elapsed().as_secs(), output.lines().last().unwrap_or_default().to_owned()))
    }
}

pub(crate) async fn run(toolcrib: &Path) -> Result<()> {
    let upstream = upstream::Args::modern_http(100)?;
    let _upstream = upstream.start().await?;
    let home = Home::new(toolcrib, &[upstream], Size::DEFAULT)?;
    let gateway = home.serve_ready().await?;
    let mut bystander = Client::connect(home.endpoint(1), Era::Modern).await?;
    let cost = || Result::Ok((gateway.memory_kib()? >> 10, gateway.descriptors()?));
    let before = cost()?;
    let endpoint = home.endpoint(0);
    let is_over = Cell::new(false);

    let stalling = async {
        let of_kind =
            |kind: Stall| try_join_all([kind; OF_EACH_KIND].map(|stall| stall.hold(&endpoint)));
        let ends = timeout(TIMEOUT, try_join_all(Stall::ALL.map(of_kind))).await;
        is_over.set(true);
        ends.map_err(|_| "a stalled connection was never closed")?
    };
    let calling = async {
        let mut peak = before;
        let mut slowest = Duration::ZERO;
        while !is_over.get() {
            let text = echo_text(unique());
            let started_at = Instant::now();
            Workload::Echo.check(&bystander.call("echo", &text).await?, &text)?;
            let (memory, open) = cost()?;
            peak = (peak.0.max(memory), peak.1.max(open));
            slowest = slowest.max(started_at.elapsed());
            sleep(Duration::from_millis(100)).await;
        }
        Ok((peak, slowest))
    };
    let (ends, (peak, slowest)) = tokio::try_join!(stalling, calling)?;

    println!("| Each of {OF_EACH_KIND} connections | Closed after, s | Is told |\n|---|--:|---|");
    for (kind, ends) in Stall::ALL.iter().zip(ends) {
        let (seconds, output) = ends.into_iter().max().unwrap_or_default();
        println!("| {kind} | {seconds} | {output} |");
    }
    // Connections to the upstream stay warm for a while.
    let deadline = Instant::now() + TIMEOUT;
    while cost()?.1 > before.1 + 2 && Instant::now() < deadline {
        sleep(Duration::from_secs(1)).await;
    }
    let after = cost()?;
    println!("\nOwn MiB and descriptors: {before:?} before, {peak:?} at most, {after:?} after.");
    println!("Another client's calls were all answered, the slowest in {slowest:.0?}.");
    ensure(after.1 <= before.1 + 2, "descriptors were left open")
}
