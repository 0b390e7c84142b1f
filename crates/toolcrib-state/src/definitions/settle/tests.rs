use std::fs::{self, File};

use toolcrib_testing::timed;

use super::*;
use crate::home::disk::Access;

/// A home whose config toolcrib has written.
async fn used_home() -> (tempfile::TempDir, Home) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::locate(Some(folder.path().into())).unwrap();
    let (_lock, files) = Debouncer::new(&home).lock_settled().await.unwrap();
    files.write(&home.config(), b"# Ours".into(), Access::AsBefore).unwrap();
    await_closed(&home);
    (folder, home)
}

/// A child that another test is starting has a copy of every descriptor for a moment, in which a
/// paused clock would run far ahead.
fn await_closed(home: &Home) {
    let began = std::time::Instant::now();
    while platform::has_writer(&home.config()) == Some(true) {
        assert!(began.elapsed() < Duration::from_mins(1), "the config stays open");
        std::thread::yield_now();
    }
}

async fn wait(home: &Home) -> Duration {
    await_closed(home);
    let (time, locked) = timed(Debouncer::new(home).lock_settled()).await;
    locked.unwrap();
    time
}

#[tokio::test(start_paused = true)]
async fn a_hand_edit_settles_in_2500_ms_and_our_own_at_once() {
    let (_folder, home) = used_home().await;
    assert_eq!(wait(&home).await, Duration::ZERO);

    fs::write(home.config(), "# Theirs").unwrap();
    let file = File::open(home.config()).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_hours(1)).unwrap();
    assert_eq!(wait(&home).await.as_millis() / 100, 25, "dated ahead");
    file.set_modified(SystemTime::now() - SETTLE_TIME).unwrap();
    assert_eq!(wait(&home).await, Duration::ZERO, "edited long ago");
    fs::remove_file(home.config()).unwrap();
    assert_eq!(wait(&home).await.as_millis() / 100, 25, "missing");
}

#[cfg(target_os = "linux")]
#[tokio::test(start_paused = true)]
async fn a_file_that_stays_open_is_waited_for_10_seconds() {
    let (_folder, home) = used_home().await;
    let _writer = File::options().append(true).open(home.config()).unwrap();
    let (time, locked) = timed(Debouncer::new(&home).lock_settled()).await;
    assert!(locked.err().unwrap().message.contains("open for writing"));
    assert_eq!(time.as_secs(), 10);
}

#[tokio::test]
async fn a_file_that_changes_during_an_edit_is_not_overwritten() {
    let (_folder, home) = used_home().await;
    let (_lock, files) = Debouncer::new(&home).lock_settled().await.unwrap();
    fs::write(home.config(), "# Theirs").unwrap();
    let refused = files.write(&home.config(), b"# Next".into(), Access::AsBefore).unwrap_err();
    assert!(refused.message.contains("was not overwritten"), "{refused}");
    assert_eq!(fs::read_to_string(home.config()).unwrap(), "# Theirs");
}
