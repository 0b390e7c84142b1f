use sha2::{Digest, Sha256};
use toolcrib_json::Json;

/// SHA-256 in hex of `parts`, joined by NUL, which JSON text and names never hold.
///
/// Digests are stored, so this must not change.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            hasher.update([0]);
        }
        hasher.update(part);
    }
    hex::encode(hasher.finalize())
}

/// The first 60 bits of [`digest`], for a key that nodes must agree on and store as a number.
pub fn numeric_digest(parts: &[&str]) -> i64 {
    i64::from_str_radix(crate::truncate(&digest(parts), 15), 16).unwrap_or_default()
}

/// Identifies a result that asks its caller for input. `None` for any other.
pub fn input_request_digest(result: &Json) -> Option<String> {
    let asks = result.get("resultType")?.text()? == "input_required";
    asks.then(|| digest(&[result.canonical().as_str()]))
}
