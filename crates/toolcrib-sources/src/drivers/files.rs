//! A folder, offered through the file tools.

use std::num::NonZeroUsize;
use std::sync::Arc;

use async_trait::async_trait;
use lru::LruCache;
use same_file::Handle;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use toolcrib_engine::{
    ClearedCall, Location, Source, SourceError, ToolSpec, blocking, path_with_folder,
};
use toolcrib_files::Settings;
use toolcrib_json::Json;

use crate::driver::{SourceDriver, StartContext, StartError, Started, fingerprint};

/// How many sessions' folders stay open. Another is opened again when it is needed.
const MAX_OPEN_FOLDERS: NonZeroUsize = NonZeroUsize::new(32).expect("it is not zero");

pub struct FilesDriver(pub Settings);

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

    async fn start(&self, context: StartContext<'_>) -> Result<Started, StartError> {
        let Some(empty) = context.folder else {
            return Ok(Started::Tools(open(self.0.clone()).await?));
        };
        // The tools are the same in every folder.
        let mut specs = open(Settings { root: empty.into(), ..self.0.clone() }).await?;
        let open = Mutex::new(LruCache::new(MAX_OPEN_FOLDERS));
        let folders = Arc::new(Folders { settings: self.0.clone(), open });
        for spec in &mut specs {
            spec.source =
                Arc::new(SessionTool { folders: folders.clone(), name: spec.name.clone() });
        }
        Ok(Started::Tools(specs))
    }
}

async fn open(settings: Settings) -> Result<Vec<ToolSpec>, String> {
    blocking(move || toolcrib_files::open(&settings)).await.map_err(|error| error.to_string())
}

/// The file tools for each session's folder.
struct Folders {
    settings: Settings,
    open: Mutex<LruCache<String, OpenFolder>>,
}

struct OpenFolder {
    /// Tells whether the path still names this folder.
    handle: Option<Handle>,
    tools: Vec<ToolSpec>,
}

/// One of the file tools, on the folder of whichever session calls it.
struct SessionTool {
    folders: Arc<Folders>,
    name: String,
}

#[async_trait]
impl Source for SessionTool {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        let tool = match call.client().folder.clone() {
            Some(folder) => self.in_folder(&folder).await?,
            None => None,
        };
        let tool =
            tool.ok_or_else(|| SourceError::NeverSent("this session has no folder".to_owned()))?;
        tool.run(call).await
    }

    async fn in_folder(&self, folder: &str) -> Result<Option<Arc<dyn Source>>, SourceError> {
        let Folders { settings, open: opened } = &*self.folders;
        let root = path_with_folder(&settings.root, folder);
        let path = root.clone();
        let handle = blocking(move || Handle::from_path(path).ok()).await;
        let mut opened = opened.lock().await;
        if opened.peek(folder).is_none_or(|known| known.handle != handle) {
            let tools = open(Settings { root, ..settings.clone() }).await;
            let tools = tools.map_err(SourceError::NeverSent)?;
            opened.put(folder.to_owned(), OpenFolder { handle, tools });
        }
        let mut tools = opened.get(folder).into_iter().flat_map(|known| &known.tools);
        Ok(tools.find(|spec| spec.name == self.name).map(|spec| spec.source.clone()))
    }

    fn root(&self, folder: &str) -> Option<String> {
        let root = path_with_folder(&self.folders.settings.root, folder);
        root.canonicalize().ok()?.to_str().map(str::to_owned)
    }
}
