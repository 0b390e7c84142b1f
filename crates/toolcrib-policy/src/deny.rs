//! Which files are private. Judges text, and never looks at a disk.

use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::names::{fold, windows_path};

/// What the file tools refuse, and the `private_files` guard asks about.
pub const DEFAULT_DENY: &[&str] = &[
    // Environments.
    ".env",
    ".env.*",
    "!.env.example",
    "!.env.sample",
    "!.env.template",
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

/// The most names that one entry of [`DEFAULT_DENY`] has.
const MAX_DEFAULT_NAMES: usize = 3;

/// [`DEFAULT_DENY`] and a source's own globs. As in a `.gitignore`, the last that matches decides.
pub struct Deny(Gitignore);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the deny glob `{glob}` is not valid: {cause}")]
pub struct DenyError {
    pub glob: String,
    pub cause: String,
}

impl Deny {
    /// Adds `globs` to the default ones. One that starts with `!` exempts files.
    pub fn new(globs: &[String]) -> Result<Self, DenyError> {
        let invalid = |glob: &str, cause: String| DenyError { glob: glob.to_owned(), cause };
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for glob in DEFAULT_DENY.iter().copied().chain(globs.iter().map(String::as_str)) {
            let line = line(glob).map_err(|cause| invalid(glob, cause.to_owned()))?;
            builder.add_line(None, &line).map_err(|error| match error {
                ignore::Error::Glob { err, .. } => invalid(glob, err),
                other => invalid(glob, other.to_string()),
            })?;
        }
        builder.build().map(Self).map_err(|error| invalid(&globs.join(", "), error.to_string()))
    }

    /// Whether `path` itself is denied. The caller must check its parent folders.
    pub fn matches(&self, path: &str, is_folder: bool) -> bool {
        let path = fold(path);
        let on_windows = windows_path(&path);
        let is_denied = |path: &str| self.0.matched(path, is_folder).is_ignore();
        is_denied(&path) || (on_windows != path && is_denied(&on_windows))
    }
}

/// Whether the path with these names, or a folder above it, is on the default list.
pub fn is_private(names: &[&str]) -> bool {
    static DEFAULT: LazyLock<Result<Deny, DenyError>> = LazyLock::new(|| Deny::new(&[]));
    let Ok(deny) = &*DEFAULT else { return true };
    let ending_at = |end: usize| names.get(end.saturating_sub(MAX_DEFAULT_NAMES)..end);
    (1..=names.len()).filter_map(ending_at).any(|names| deny.matches(&names.join("/"), true))
}

/// `glob` as a line of a `.gitignore`. One that would silently deny nothing is refused.
fn line(glob: &str) -> Result<String, &'static str> {
    let (negation, glob) = glob.strip_prefix('!').map_or(("", glob), |rest| ("!", rest));
    if glob.starts_with("~/") || glob.split('/').any(|name| name == "..") {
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
