//! What the name of a variable, header, flag, parameter or JSON key says of its value.

/// The kind of credential that a name implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Chosen by a person, so it can hold anything.
    Password,
    /// Issued by a service.
    Token,
    /// A token after any scheme.
    Authorization,
    Cookie,
    /// A credential or an ordinary setting, as under `AUTH` or `MAPS_KEY`.
    Possible,
    /// A bare `key`, which often names a field.
    Field,
    /// A credential only if it looks generated, as under `session` or `sig`.
    Generated,
}

const PASSWORDS: &str = "password passwd passphrase mnemonic";
const TOKEN_ENDINGS: &str =
    "secret token apikey secretkey accesskey privatekey accountkey masterkey bearer";
/// A name that ends in one of these says something about a credential, and holds none.
const DESCRIPTIONS: &str = "file files path dir directory folder url uri endpoint host server \
    domain port region limit length size count ttl timeout expiry expires seconds mode type \
    method scheme provider strategy policy algorithm format version name prefix scope scopes \
    audience issuer realm tenant project user email env var variable stdin prompt command \
    enabled disabled required description field column address location source database \
    manager store helper vault backend";
/// These can also say which of several credentials it is, as in `GITHUB_TOKEN_USER`.
const OWNERS: &str = "user project server database source region env";
/// Words before `key` that show that it is not a credential.
const KEY_USES: &str = "sort partition primary foreign cache routing project space issue object \
    row hash range group idempotency hot mon tur";
/// These start the names of switches and amounts.
const SWITCHES: &str = "no use max min disable enable skip require allow";

pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(super) fn kind_of(name: &str) -> Option<Kind> {
    let words = words_of(name);
    let (first, last) = (words.first()?, words.last()?);
    let joined = words.concat();
    let has_word = |list: &str| words.iter().any(|word| is_among(list, word));
    let has_part = |list: &str| list.split(' ').any(|part| joined.contains(part));
    let key_use = joined.strip_suffix("key").or(joined.strip_suffix("keys"));
    let is_other_id = last == "id" && !has_part("secret key token session");

    if is_among("PWD OLDPWD", name) || is_other_id {
        None
    } else if is_among(SWITCHES, first) || is_among(OWNERS, last) {
        (has_part(PASSWORDS) || has_part(TOKEN_ENDINGS)).then_some(Kind::Generated)
    } else if is_description(name) {
        None
    } else if has_part(PASSWORDS)
        || is_among("pass pw dbpass pgpass sshpass", last)
        || last.ends_with("pwd")
    {
        Some(Kind::Password)
    } else if joined.ends_with("authorization") {
        Some(Kind::Authorization)
    } else if is_among("cookie cookies", last) {
        Some(Kind::Cookie)
    } else if TOKEN_ENDINGS.split(' ').any(|ending| joined.ends_with(ending)) {
        Some(Kind::Token)
    } else if key_use == Some("") {
        Some(Kind::Field)
    } else if key_use.is_some_and(|rest| is_key_use(rest, &words)) || has_part("tokeniz") {
        Some(Kind::Generated)
    } else if has_part("token secret credential authorization cookie")
        || has_word("pat pass pwd auth jwt creds")
        || words.iter().any(|word| word.ends_with("key") || word.ends_with("keys"))
    {
        Some(Kind::Possible)
    } else {
        (has_word("sig signature session license hmac salt") || joined == "code")
            .then_some(Kind::Generated)
    }
}

/// Whether a value with this name is always a credential.
pub fn is_credential_name(name: &str) -> bool {
    matches!(kind_of(name), Some(Kind::Password | Kind::Token | Kind::Authorization))
}

fn is_key_use(before_key: &str, words: &[String]) -> bool {
    is_among(KEY_USES, before_key) || matches!(words, [.., word, _] if is_among(KEY_USES, word))
}

pub(super) fn is_description(name: &str) -> bool {
    let is_joined =
        |word: &str| "file path dir url name".split(' ').any(|ending| word.ends_with(ending));
    words_of(name).last().is_some_and(|last| is_among(DESCRIPTIONS, last) || is_joined(last))
}

pub(super) fn is_identifier(name: &str) -> bool {
    words_of(name).last().is_some_and(|last| last == "id")
}

/// Whether its value may be a login without a scheme, such as `scott/tiger@db`.
pub(super) fn is_connection(name: &str) -> bool {
    words_of(name).iter().any(|word| is_among("dsn conn connect connection", word))
}

/// In lower case, from `API_KEY`, `--api-key` or `apiKey`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for character in name.chars() {
        if follows_lower && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lower = character.is_ascii_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_ascii_alphabetic());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether a variable or header of this name may get a new value and still mean the same account.
/// Stored approvals are bound to digests that depend on this, so it does not follow [`kind_of`].
pub fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 7] =
        ["token", "secret", "password", "passwd", "credential", "authorization", "cookie"];
    let name = name.to_ascii_lowercase();
    let is_secret_word =
        |word: &str| word.ends_with("key") || matches!(word, "pat" | "pass" | "auth" | "dsn");
    let is_description =
        ["file", "path", "dir", "url", "limit", "tokens"].iter().any(|end| name.ends_with(end));
    !is_description
        && (ANYWHERE.iter().any(|word| name.contains(word))
            || name.split(|c: char| !c.is_ascii_alphanumeric()).any(is_secret_word))
}
