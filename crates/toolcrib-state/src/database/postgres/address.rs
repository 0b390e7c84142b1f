//! From `[store] url` to a connection. No error here repeats the URL, which can hold a password.

use std::borrow::Cow;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;
use toolcrib_engine::Problem;

use crate::config::{Secrets, Variables};

/// Silence after which TCP checks that the database is still there.
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);

/// Has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    /// Blocks while certificates are read.
    pub(super) fn parse(written: &str) -> Result<Self, Problem> {
        if written.contains("${secret:") {
            return Err(Problem::new("the store's URL cannot use a secret, which it would hold")
                .hint("take the password from the environment: ${VARIABLE}"));
        }
        let url = Variables::new(&Secrets::default()).expand(written, true)?;
        let rest = ["postgres://", "postgresql://"]
            .iter()
            .find_map(|scheme| url.trim().strip_prefix(scheme));
        let rest = rest.ok_or_else(|| malformed("it does not start with postgres://"))?;
        // Split at the last `@`, so that no part of a password is shown as the host.
        let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if credentials.contains('?') {
            return Err(malformed(
                "write a `?` before the host as %3F, and an `@` after it as %40",
            ));
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for setting in query.split('&').filter(|setting| !setting.is_empty()) {
            match setting.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => roots = Some(decoded(value)),
                _ => others.push(setting),
            }
        }
        let mut config: Config = format!("postgres://{place}?{}", others.join("&"))
            .parse()
            .map_err(|error| malformed(&cause(&error)))?;
        if config.get_hosts().is_empty() {
            return Err(malformed("it names no host"));
        }
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        if !user.is_empty() {
            config.user(decoded(user));
        }
        if !password.is_empty() {
            config.password(Cow::from(percent_decode_str(password)));
        }
        if config.get_application_name().is_none() {
            config.application_name("toolcrib");
        }
        let is_plain = roots.is_none() && config.get_hosts().iter().all(is_local);
        let mode = match mode {
            Some("disable") => SslMode::Disable,
            None if is_plain => SslMode::Disable,
            Some("prefer") => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(malformed("its `sslmode` is not disable, prefer or require")),
        };
        config.ssl_mode(mode).keepalives_idle(TCP_KEEPALIVE);
        let roots = match roots.as_deref() {
            _ if mode == SslMode::Disable => Vec::new(),
            None | Some("system") => rustls_native_certs::load_native_certs().certs,
            Some(path) => certificates_in(path)?,
        };
        let tls =
            toolcrib_http::tls_config(roots).map_err(|error| Problem::new(error.to_string()))?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }

    /// Such as `db.example.com:5432/toolcrib`.
    pub(super) fn name(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(host)) => host.as_str(),
            _ => "a local socket",
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        let database = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        format!("{host}:{port}/{database}")
    }

    pub(super) fn password(&self) -> Option<String> {
        self.config.get_password().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

fn malformed(why: &str) -> Problem {
    Problem::new(format!("the store's URL cannot be used: {why}"))
        .hint("write it like postgres://USER:${PASSWORD}@HOST:5432/DATABASE")
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn is_local(host: &Host) -> bool {
    !matches!(host, Host::Tcp(name) if !toolcrib_http::is_loopback(name))
}

fn certificates_in(path: &str) -> Result<Vec<CertificateDer<'static>>, Problem> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let cause = match read {
        Ok(found) if !found.is_empty() => return Ok(found),
        Ok(_) => "it holds no certificate in PEM".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Problem::new(format!("cannot use {path} as `sslrootcert`: {cause}")))
}

/// What the server or the system said, without the details, which can quote a row.
pub(super) fn cause(error: &Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

/// What to do about the `cause` of a failed connection.
pub(super) fn connection_hint(cause: &str) -> &'static str {
    if cause.contains("certificate not valid for name") {
        "write the host in the URL as its certificate names it"
    } else if cause.contains("certificate expired") || cause.contains("certificate not valid yet") {
        "check this machine's clock, and the dates of the server's certificate"
    } else if cause.contains("certificate") {
        "name its authority's certificate in the URL: ?sslrootcert=/path/to/ca.pem"
    } else if cause.contains("does not support TLS") {
        "on a network that you trust, add ?sslmode=disable to the URL"
    } else {
        "check the URL, and that PostgreSQL 14 or newer runs there"
    }
}

#[cfg(test)]
mod tests {
    use rustls::CertificateError::{ExpiredContext, NotValidYetContext};
    use rustls::pki_types::UnixTime;

    use super::*;

    #[test]
    fn a_certificate_outside_its_dates_is_not_blamed_on_its_authority() {
        let time = UnixTime::now();
        for error in [
            ExpiredContext { time, not_after: time },
            NotValidYetContext { time, not_before: time },
        ] {
            assert!(connection_hint(&rustls::Error::from(error).to_string()).contains("dates"));
        }
    }

    #[test]
    fn only_this_machine_is_reached_without_tls_unasked() {
        let mode = |url| Address::parse(url).unwrap().config.get_ssl_mode();
        assert_eq!(mode("postgres://me@db.example.com/x"), SslMode::Require);
        assert_eq!(mode("postgres://me@localhost,db.example.com/x"), SslMode::Require);
        assert_eq!(mode("postgres://me@db.example.com/x?sslmode=disable"), SslMode::Disable);
        assert_eq!(mode("postgres://me@[::1]:5433/x"), SslMode::Disable);
        assert_eq!(mode("postgres:///x?host=/run/postgresql"), SslMode::Disable);
    }

    #[test]
    fn a_password_needs_no_escaping_and_stays_out_of_the_name() {
        let address = Address::parse("postgresql://me:a@b/c:d%21@localhost:6000/x").unwrap();
        assert_eq!(address.password().unwrap(), "a@b/c:d!");
        assert_eq!(address.name(), "localhost:6000/x");
    }
}
