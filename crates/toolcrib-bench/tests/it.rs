//! Keeps the harness in working order. Its figures are not looked at here.
#![cfg(all(test, target_os = "linux"))]

use std::path::Path;
use std::process::Command;

#[test]
fn every_workload_gets_its_reply_on_every_way() {
    let bench = Path::new(env!("CARGO_BIN_EXE_toolcrib-bench"));
    let toolcrib = bench.with_file_name("toolcrib");
    assert!(toolcrib.exists(), "test the whole workspace, which builds the gateway too");
    let args = ["speed", "--proxies=toolcrib", "--runs=1", "--seconds=0.01"];
    let output = Command::new(bench).arg("--toolcrib").arg(toolcrib).args(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let table = String::from_utf8(output.stdout).unwrap();
    assert_eq!(table.lines().filter(|row| row.contains(" | 202")).count(), 16, "{table}");
}
