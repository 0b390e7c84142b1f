//! Starts each proxy in front of an upstream. The peers run without authentication and logs.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::client::{Endpoint, Era};
use crate::gateway::{Home, Size};
use crate::process::{Process, free_port};
use crate::{Result, upstream};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Proxy {
    Nginx,
    #[expect(clippy::enum_variant_names, reason = "that is its name")]
    McpProxy,
    Supergateway,
    Toolcrib,
    /// Another build of toolcrib.
    #[value(skip)]
    Baseline,
}

/// supergateway would listen on every interface.
const ON_LOOPBACK: &str = "data:text/javascript,import{Server as S}from'node:net';\
    const l=S.prototype.listen;S.prototype.listen=function(p,f){return l.call(this,p,'127.0.0.1',f)}";

pub(crate) struct Running {
    pub process: Process,
    pub endpoint: Endpoint,
    _files: (TempDir, Option<Home>),
}

impl Proxy {
    /// The upstream to put behind it for a client of `upstream`'s era, if it supports one.
    pub(crate) fn upstream_for(self, upstream: upstream::Args) -> Option<upstream::Args> {
        match self {
            Self::Nginx => Some(upstream).filter(|upstream| upstream.port.is_some()),
            // It serves both eras, and speaks to its backends in the old one.
            Self::McpProxy => Some(upstream::Args { era: Era::Legacy, ..upstream }),
            Self::Supergateway => Some(upstream).filter(|upstream| upstream.era == Era::Legacy),
            Self::Toolcrib | Self::Baseline => Some(upstream),
        }
    }

    pub(crate) async fn start(self, toolcrib: &Path, upstream: upstream::Args) -> Result<Running> {
        let folder = TempDir::new()?;
        let port = free_port()?;
        let config = folder.path().join("config.toml");
        let mut command = Command::new(self.to_string());
        let mut endpoint = Endpoint { port, path: "/mcp", token: None, prefix: "" };
        let (program, args) = upstream.command()?;
        match self {
            Self::Toolcrib | Self::Baseline => {
                let home = Home::new(toolcrib, &[upstream], Size::DEFAULT)?;
                let process = home.serve_ready().await?;
                let endpoint = home.endpoint(0);
                return Ok(Running { process, endpoint, _files: (folder, Some(home)) });
            }
            Self::Nginx => {
                std::fs::write(&config, nginx_config(port, upstream.port.unwrap_or_default()))?;
                command.args(["-e", "stderr", "-p"]).arg(folder.path()).arg("-c").arg(config);
            }
            Self::McpProxy => {
                let backend = match upstream.url() {
                    Some(url) => format!("transport = \"http\"\nurl = {}", json!(url)),
                    None => format!(
                        "transport = \"stdio\"\ncommand = {}\nargs = {}",
                        json!(program),
                        json!(args)
                    ),
                };
                let settings = format!(
                    "[proxy]\nname = \"bench\"\nseparator = \"__\"\nlisten = {{ host = \"127.0.0.1\", port = {port} }}\n\
                     [observability]\nlog_level = \"error\"\n[[backends]]\nname = \"up\"\n{backend}\n"
                );
                std::fs::write(&config, settings)?;
                command.arg("--config").arg(config).stderr(Stdio::null());
                (endpoint.path, endpoint.prefix) = ("/", "up__");
            }
            // It only bridges HTTP and stdio, so an HTTP upstream needs two instances in a row.
            Self::Supergateway => {
                let child = match upstream.url() {
                    Some(url) => format!("supergateway --logLevel none --streamableHttp {url}"),
                    None => format!("'{program}' {}", args.join(" ")),
                };
                command.args(["--stateful", "--logLevel=none", "--outputTransport=streamableHttp"]);
                command.args([format!("--port={port}"), format!("--stdio={child}")]);
                command.env("NODE_OPTIONS", format!("--import=\"{ON_LOOPBACK}\""));
            }
        }
        let process = Process::listening(command.env("HOME", folder.path()), port).await?;
        Ok(Running { process, endpoint, _files: (folder, None) })
    }
}

/// One process that keeps its connections alive on both sides, and never buffers on disk.
fn nginx_config(port: u16, upstream: u16) -> String {
    format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{
           access_log off; keepalive_requests 100000000;
           client_body_temp_path a; proxy_temp_path b; fastcgi_temp_path c; uwsgi_temp_path d; scgi_temp_path e;
           upstream up {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 100000000; }}
           server {{
             listen 127.0.0.1:{port};
             location / {{
               proxy_pass http://up; proxy_http_version 1.1; proxy_set_header Connection \"\";
               proxy_max_temp_file_size 0; proxy_buffer_size 128k; proxy_buffers 8 128k;
             }}
           }}
         }}"
    )
}
