//! Reads an entry's OAuth settings. Tokens are not imported, so the user logs in again.

use serde_json::Value;
use toolcrib_state::config::OAuthSpec;

use super::{Reader, SkipReason, is_set};

impl Reader<'_> {
    pub(super) fn oauth(&mut self) -> Result<Option<OAuthSpec>, SkipReason> {
        let mut oauth = OAuthSpec::default();
        if self.text(&["authProviderType"])?.is_some_and(|kind| kind != "dynamic_discovery") {
            return Err("toolcrib has no counterpart of its `authProviderType`".into());
        }
        if let Some(scopes) = self.fields.shift_remove("scopes") {
            oauth.scopes = self.scopes("scopes", &scopes)?;
        }
        oauth.client_id = self.text(&["oauthClientId"])?;
        for table in ["oauth", "auth"] {
            let fields = match self.fields.shift_remove(table) {
                Some(Value::Object(fields)) => fields,
                None | Some(Value::Bool(_)) => continue,
                Some(other) if other == "oauth" || !is_set(&other) => continue,
                Some(_) => return Err(format!("toolcrib has no counterpart of its `{table}`")),
            };
            for (key, value) in fields.iter().filter(|(_, value)| is_set(value)) {
                self.setting(&mut oauth, table, key, value)?;
            }
        }
        match oauth.error() {
            Some(fault) => Err(fault.into()),
            None => Ok(Some(oauth).filter(|oauth| *oauth != OAuthSpec::default())),
        }
    }

    fn setting(
        &mut self,
        oauth: &mut OAuthSpec,
        table: &str,
        key: &str,
        value: &Value,
    ) -> Result<(), SkipReason> {
        let place = format!("{table}.{key}");
        // Each app has its own spelling: `clientId`, `client_id`, `CLIENT_ID`.
        match key.to_lowercase().replace('_', "").as_str() {
            "enabled" => {}
            "clientid" => oauth.client_id = Some(self.scalar(&place, value)?),
            "clientsecret" => oauth.client_secret = Some(self.scalar(&place, value)?),
            "issuer" => oauth.issuer = Some(self.scalar(&place, value)?),
            "scopes" | "scope" => oauth.scopes = self.scopes(&place, value)?,
            "redirecturi" => oauth.redirect_url = Some(self.scalar(&place, value)?),
            "callbackport" => {
                let port = self.scalar(&place, value)?;
                oauth.redirect_url = Some(format!("http://localhost:{port}/callback"));
            }
            _ => return Err(format!("toolcrib has no counterpart of its `{place}`")),
        }
        Ok(())
    }

    /// A list, or one text with spaces.
    fn scopes(&mut self, key: &str, written: &Value) -> Result<Vec<String>, SkipReason> {
        let mut scopes = Vec::new();
        for item in written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice) {
            scopes.extend(self.scalar(key, item)?.split_whitespace().map(str::to_owned));
        }
        Ok(scopes)
    }
}
