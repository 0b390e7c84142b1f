//! A folder, offered through the file tools.

use async_trait::async_trait;
use serde_json::{Value, json};
use toolcrib_engine::{Location, blocking};

use crate::driver::{SourceDriver, StartContext, StartError, Started, fingerprint};

pub struct FilesDriver(pub toolcrib_files::Settings);

#[async_trait]
impl SourceDriver for FilesDriver {
    fn location(&self) -> Location {
        Location::Files
    }

    fn target(&self) -> Value {
        json!(self.0.root.to_string_lossy())
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(&self.0)
    }

    async fn start(&self, _: StartContext<'_>) -> Result<Started, StartError> {
        let settings = self.0.clone();
        let specs = blocking(move || toolcrib_files::open(&settings)).await;
        specs.map(Started::Tools).map_err(|error| error.to_string().into())
    }
}
