//! A port on loopback that leads to a socket, and makes it seem far away.
//!
//! It uses threads, since tokio's timers round up to whole milliseconds.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Result, millis, percentile};

const PINGS: usize = 50;

/// Takes no more connections once it is dropped.
pub(crate) struct Relay {
    pub port: u16,
    is_closed: Arc<AtomicBool>,
}

impl Relay {
    pub(crate) fn start(socket: PathBuf, round_trip: Duration) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let relay = Self { port: listener.local_addr()?.port(), is_closed: Arc::default() };
        let is_closed = relay.is_closed.clone();
        thread::spawn(move || {
            for near in listener.incoming().take_while(|_| !is_closed.load(Ordering::SeqCst)) {
                // The other side learns of a failure, as its connection closes.
                let _ = near.and_then(|near| join(near, &socket, round_trip / 2));
            }
        });
        Ok(relay)
    }

    /// The median time in ms that a byte really takes through such a relay and back.
    pub(crate) fn measure(round_trip: Duration) -> Result<f64> {
        let folder = TempDir::new()?;
        let socket = folder.path().join("echo");
        let echo = UnixListener::bind(&socket)?;
        thread::spawn(move || echo.accept().and_then(|(far, _)| io::copy(&mut &far, &mut &far)));
        let relay = Self::start(socket, round_trip)?;
        let mut stream = TcpStream::connect(("127.0.0.1", relay.port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        let ping = |_| {
            let sent_at = Instant::now();
            stream.write_all(&[0])?;
            stream.read_exact(&mut [0])?;
            Ok(millis(sent_at.elapsed()))
        };
        Ok(percentile((0..PINGS).map(ping).collect::<Result<Vec<_>>>()?, 50))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn join(near: TcpStream, socket: &Path, delay: Duration) -> io::Result<()> {
    near.set_nodelay(true)?;
    let far = UnixStream::connect(socket)?;
    carry(near.try_clone()?, far.try_clone()?, delay, UnixStream::shutdown);
    carry(far, near, delay, TcpStream::shutdown);
    Ok(())
}

/// One thread stamps what arrives and another delivers it, so that delays overlap as on a wire.
fn carry<To: Write + Send + 'static>(
    mut from: impl Read + Send + 'static,
    mut to: To,
    delay: Duration,
    shutdown: fn(&To, Shutdown) -> io::Result<()>,
) {
    let (wire, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let size = from.read(&mut buffer).ok().filter(|size| *size > 0)?;
            if wire.send((Instant::now() + delay, buffer.get(..size)?.to_vec())).is_err() {
                return Some(());
            }
        }
    });
    thread::spawn(move || {
        let _ = arrivals.into_iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        shutdown(&to, Shutdown::Both)
    });
}
