//! The `deny` globs. Judges text, and never looks at a disk.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::name::{bare_path, fold};
use crate::OpenError;

/// What is denied unless [`Settings::deny`](crate::Settings::deny) says otherwise.
pub const DEFAULT_DENY: &[&str] = &[
    // Environments.
    ".env",
    ".env.*",
    ".envrc",
    // Keys.
    ".ssh/",
    ".gnupg/",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.ppk",
    "*.jks",
    "*.keystore",
    "*.kdbx",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    // Credentials.
    ".aws/",
    ".azure/",
    ".kube/",
    ".config/gcloud/",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".git-credentials",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".vault-token",
    "*.tfstate",
    "*.tfstate.backup",
    // MCP clients' configs, which hold tokens, and their backups.
    ".mcp.json*",
    "mcp.json*",
    "mcp_config.json*",
    "claude_desktop_config.json*",
    ".claude.json*",
    ".codex/config.toml*",
    ".gemini/settings.json*",
    // Those clients' own logins.
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
];

pub(super) struct Deny(Gitignore);

impl Deny {
    /// `roots` are the root's absolute spellings.
    pub(super) fn new(globs: Option<&[String]>, roots: &[PathBuf]) -> Result<Self, OpenError> {
        let globs =
            globs.map_or(DEFAULT_DENY.to_vec(), |it| it.iter().map(AsRef::as_ref).collect());
        let invalid = |glob: &str, cause: String| OpenError::Glob { glob: glob.to_owned(), cause };
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for glob in &globs {
            let line = line(glob, roots).map_err(|cause| invalid(glob, cause.to_owned()))?;
            builder.add_line(None, &line).map_err(|error| match error {
                ignore::Error::Glob { err, .. } => invalid(glob, err),
                other => invalid(glob, other.to_string()),
            })?;
        }
        builder.build().map(Self).map_err(|error| invalid(&globs.join(", "), error.to_string()))
    }

    /// Whether `path` itself is denied. The folders above it are the caller's to ask about.
    pub(super) fn matches(&self, path: &str, is_folder: bool) -> bool {
        let path = fold(path);
        let bare = bare_path(&path);
        let is_denied = |path: &str| self.0.matched(path, is_folder).is_ignore();
        is_denied(&path) || (bare != path && is_denied(&bare))
    }
}

/// `glob` as a line of a `.gitignore`. One that would silently deny nothing is refused.
fn line(glob: &str, roots: &[PathBuf]) -> Result<String, &'static str> {
    let (negation, glob) = glob.strip_prefix('!').map_or(("", glob), |rest| ("!", rest));
    let is_below = |root: &PathBuf| root.parent().is_some() && Path::new(glob).starts_with(root);
    if glob.starts_with("~/") || glob.split('/').any(|it| it == "..") || roots.iter().any(is_below)
    {
        return Err("write it relative to the root");
    }
    let (start, glob) = match glob.strip_prefix("./").or_else(|| glob.strip_prefix('/')) {
        Some(anchored) => ("/", anchored),
        None if glob.starts_with("**/") => ("", glob),
        None => ("**/", glob),
    };
    if glob.trim().is_empty() {
        return Err("it is empty");
    }
    Ok(format!("{negation}{start}{}", fold(glob)))
}
