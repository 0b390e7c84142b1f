//! Keeps secrets from whoever reads the database or its backups.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use toolcrib_engine::{Problem, StoreError, random};

use crate::tokens::SECRET_KEY_VARIABLE;

/// The first byte of what is stored. The nonce, the encrypted bytes and their tag follow.
const FORMAT: u8 = 1;

pub(super) struct Cipher(LessSafeKey);

impl Cipher {
    pub(super) fn from_environment() -> Result<Self, Problem> {
        let unusable = |why| {
            Problem::new(format!("{SECRET_KEY_VARIABLE} {why}")).hint(
                "it encrypts the secrets in PostgreSQL, and every node needs the same; for a new \
                 database, `openssl rand -hex 32` makes one",
            )
        };
        let written = std::env::var(SECRET_KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty());
        let key = hex::decode(written.ok_or_else(|| unusable("is not set"))?.trim()).ok();
        key.as_deref().and_then(Self::new).ok_or_else(|| unusable("is not 64 hex digits"))
    }

    /// `None` unless the key has 32 bytes.
    pub(super) fn new(key: &[u8]) -> Option<Self> {
        Some(Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).ok()?)))
    }

    /// Bound to `name`, so that one row cannot stand in for another.
    pub(super) fn encrypt(&self, name: &str, plain: &[u8]) -> Result<Vec<u8>, StoreError> {
        let failed = || StoreError(format!("{name} cannot be encrypted"));
        let nonce =
            *random().map_err(|_| failed())?.first_chunk::<NONCE_LEN>().ok_or_else(failed)?;
        let mut body = plain.to_vec();
        let unique = Nonce::assume_unique_for_key(nonce);
        self.0
            .seal_in_place_append_tag(unique, Aad::from(name), &mut body)
            .map_err(|_| failed())?;
        Ok([&[FORMAT][..], &nonce, &body].concat())
    }

    pub(super) fn decrypt(&self, name: &str, stored: &[u8]) -> Result<Vec<u8>, StoreError> {
        let open = || {
            let (nonce, body) = stored.strip_prefix(&[FORMAT])?.split_first_chunk()?;
            let (nonce, mut body) = (Nonce::assume_unique_for_key(*nonce), body.to_vec());
            self.0.open_in_place(nonce, Aad::from(name), &mut body).ok().map(|plain| plain.to_vec())
        };
        open().ok_or_else(|| {
            StoreError(format!("{name} cannot be decrypted with this {SECRET_KEY_VARIABLE}"))
        })
    }
}
