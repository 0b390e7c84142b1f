//! Creates tokens, and reads the home's admin token.

use toolcrib_engine::{Problem, random};

use super::{ADMIN_TOKEN_VARIABLE, Role};
use crate::home::disk::Access;
use crate::home::{Home, disk};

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
