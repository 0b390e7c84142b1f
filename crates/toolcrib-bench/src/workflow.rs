//! How long an agent waits for a pure workflow of three nodes, with the audit log on.

use std::path::Path;
use std::time::Instant;

use serde_json::json;
use toolcrib_json::Object;

use crate::client::{Client, Era};
use crate::gateway::{Home, Size};
use crate::{Result, ensure, percentile};

const WARM_UP: usize = 200;
const CALLS: usize = 3000;
pub(crate) const DEFINITION: &str =
    include_str!("../../../examples/workflows/next-version/workflow.json");

pub(crate) async fn run(toolcrib: &Path) -> Result<()> {
    let home = Home::new(toolcrib, &[], Size::DEFAULT)?;
    home.save_workflow("next-version", DEFINITION)?;
    let _gateway = home.serve_ready().await?;
    let mut client = Client::connect(home.endpoint(0), Era::Modern).await?;

    let arguments = json!({"current": "1.4.2", "messages": ["fix: a", "feat: b"]});
    let params = Object::new().with("name", "workflow__next-version").with("arguments", arguments);
    let mut times = Vec::new();
    for _ in 0..WARM_UP + CALLS {
        let began = Instant::now();
        let result = client.request("tools/call", params.clone()).await?;
        times.push(began.elapsed().as_secs_f64() * 1e3);
        let version = result.get("structuredContent").and_then(|output| output.get("version"));
        ensure(version == Some("1.5.0".into()), &format!("a wrong answer: {result}"))?;
    }
    let [p50, p99] = [50, 99].map(|rank| percentile(times.iter().skip(WARM_UP).copied(), rank));
    println!("{CALLS} calls, one after another: median {p50:.2} ms, p99 {p99:.2} ms");
    Ok(())
}
