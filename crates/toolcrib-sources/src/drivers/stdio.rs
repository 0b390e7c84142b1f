//! An MCP server that runs as a child process.

use async_trait::async_trait;
use serde_json::{Value, json};
use toolcrib_engine::credentials::is_secret_name;
use toolcrib_engine::{LocalServer, Location};
use toolcrib_mcp::Era;
use toolcrib_mcp::client::ConnectError;

use super::mcp;
use crate::driver::{SourceDriver, StartContext, StartError, Started, fingerprint};
use crate::process::{Child, ProcessOutput, Program};

pub struct StdioDriver(pub Program);

#[async_trait]
impl SourceDriver for StdioDriver {
    fn location(&self) -> Location {
        let Program { args, env, cwd, own_folder, .. } = &self.0;
        let homes = env.iter().filter(|(name, _)| matches!(name.as_str(), "HOME" | "USERPROFILE"));
        Location::Local(LocalServer {
            cwd: cwd.clone(),
            own_folder: own_folder.clone(),
            user_homes: homes.map(|(_, home)| home.into()).chain(std::env::home_dir()).collect(),
            settings: args.iter().chain(env.iter().map(|(_, value)| value)).cloned().collect(),
        })
    }

    /// Leaves out variables with a secret's name, so that a new key keeps the approvals. One in the
    /// arguments counts, since it can mean another place or account.
    fn target(&self) -> Value {
        let Program { command, args, env, cwd, .. } = &self.0;
        let plain: Vec<_> = env.iter().filter(|(name, _)| !is_secret_name(name)).collect();
        let cwd = cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        json!([command.to_string_lossy(), args, plain, cwd])
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(&self.0)
    }

    async fn start(&self, context: StartContext<'_>) -> Result<Started, StartError> {
        let in_folder = context.folder.map(|folder| self.0.in_folder(folder));
        loop {
            let log = context.log.clone();
            let (child, pipes) =
                Child::spawn(in_folder.as_ref().unwrap_or(&self.0), move |line| log(line))?;
            *context.child = Some(child);
            *context.printed.lock() = Some(ProcessOutput::default());
            match mcp::connect(pipes, &context).await {
                Ok(started) => return Ok(started),
                // Some legacy servers exit on a request that they do not know.
                Err(ConnectError::ClosedDuringProbe) if context.known_era.is_none() => {
                    *context.known_era = Some(Era::Legacy);
                }
                Err(error) => {
                    // So the probe was not to blame.
                    *context.known_era = None;
                    return Err(match error {
                        ConnectError::Failed(cause) => StartError::Failed(cause),
                        closed => StartError::Closed(closed.to_string()),
                    });
                }
            }
        }
    }
}
