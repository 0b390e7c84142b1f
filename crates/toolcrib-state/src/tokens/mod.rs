//! Tokens and sessions as they are issued and stored. Checking a request's is the gateway's job.

mod session;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Problem, TokenHash, random};

pub(crate) use self::session::MAX_PER_ISSUER;
pub use self::session::{Person, SessionTable, StoredSession};
use crate::home::Home;
use crate::home::disk::{self, Access};

pub const ADMIN_TOKEN_VARIABLE: &str = "TOOLCRIB_ADMIN_TOKEN";
/// Holds the key under which secrets are stored in PostgreSQL.
pub(crate) const SECRET_KEY_VARIABLE: &str = "TOOLCRIB_SECRET_KEY";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Client,
    Operator,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredToken {
    pub role: Role,
    pub name: String,
    pub hash: TokenHash,
    pub scopes: Vec<Scope>,
    pub created_at_ms: i64,
}

/// What an operator may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Scope {
    /// See definitions, health and the log.
    #[serde(rename = "operator.read")]
    Read,
    /// That, and restart sources.
    #[serde(rename = "operator.write")]
    Write,
    /// See and decide approvals, and nothing else.
    #[serde(rename = "operator.approvals")]
    Approvals,
    /// Everything.
    #[serde(rename = "operator.admin")]
    Admin,
}

impl Scope {
    pub fn covers(self, needed: Self) -> bool {
        self == needed || matches!((self, needed), (Self::Admin, _) | (Self::Write, Self::Read))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// 256 random bits, behind a prefix that tells people and secret scanners what they are.
pub fn new_token(role: Role) -> Result<String, Problem> {
    let prefix = if role == Role::Client { "tcc" } else { "tco" };
    Ok(format!("{prefix}_{}", hex::encode(random()?)))
}

/// From the environment, or else from the home. With `create`, a missing one is made.
pub fn admin_token(home: &Home, create: bool) -> Result<String, Problem> {
    let path = home.admin_token();
    let given = std::env::var(ADMIN_TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty());
    let token = match given {
        Some(token) => Some(token),
        None => disk::read(&path)?.map(|text| text.clean),
    };
    match token.as_deref().map(str::trim) {
        Some("") => Err(Problem::new("the admin token is empty")
            .hint("delete the file to get a new one")
            .at(&path, None)),
        Some(token) => Ok(token.to_owned()),
        None if create => {
            let token = new_token(Role::Operator)?;
            disk::write(&path, format!("{token}\n").as_bytes(), Access::OwnerOnly)?;
            Ok(token)
        }
        None => Err(Problem::new("the running gateway needs an operator's token")
            .hint(format!("set {ADMIN_TOKEN_VARIABLE}"))),
    }
}
