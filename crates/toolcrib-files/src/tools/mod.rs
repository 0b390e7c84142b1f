//! The five tools, and what each call to one goes through: a blocking thread, the boundary, and a
//! check that its path still means what was judged.

mod edit;
mod list;
mod read;
mod search;
mod write;

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;
use toolcrib_engine::{
    ClearedCall, Description, Mask, Output, Preview, SourceError, ToolSpec, TypedTool,
};
use toolcrib_json::{Json, Object};
use toolcrib_policy::Effect;
use toolcrib_shares::{Pool, caller};

use crate::boundary::{Intent, ResolvedPath, Root, RootAccess};
use crate::change::lock_name;
use crate::error::FileError;

/// Calls that one source works on at once. The rest wait, within their timeout.
const MAX_CONCURRENT: usize = 16;
const MAX_CONCURRENT_PER_CALLER: usize = 4;

/// A tool's arguments, and what it does with them once their path is resolved. Blocks.
trait FileTool: DeserializeOwned + JsonSchema + Send + 'static {
    const DESCRIPTION: Description<'static>;
    const INTENT: Intent = Intent::Find;

    fn path(&self) -> &str;

    /// The schema of its `structuredContent`, if it gives any.
    fn output_schema() -> Option<Json> {
        None
    }

    /// The arguments that have defaults, with their values in this call.
    fn defaulted(&self) -> Object {
        Object::new()
    }

    /// Fails if the call cannot work, so that nobody is asked about it.
    fn preview(&self, resolved: &ResolvedPath<'_>, mask: &Mask) -> Result<Preview, FileError>;

    fn run(&self, resolved: &ResolvedPath<'_>, call: &ClearedCall) -> Result<Output, FileError>;
}

pub(crate) fn specs(root: Root) -> Vec<ToolSpec> {
    let (root, slots) = (Arc::new(root), Pool::new(MAX_CONCURRENT, MAX_CONCURRENT_PER_CALLER));
    vec![
        Tool::<read::ReadFile>::spec(&root, &slots),
        Tool::<list::ListFiles>::spec(&root, &slots),
        // A search keeps a core busy, and must not make its own caller's reads wait either.
        Tool::<search::SearchFiles>::spec(&root, &Pool::of_cores()),
        Tool::<write::WriteFile>::spec(&root, &slots),
        Tool::<edit::EditFile>::spec(&root, &slots),
    ]
}

struct Tool<O> {
    root: Arc<Root>,
    slots: Pool,
    operation: PhantomData<fn(O)>,
}

impl<O: FileTool> Tool<O> {
    const WRITES: bool = !matches!(O::DESCRIPTION.effect, Effect::Read);

    fn spec(root: &Arc<Root>, slots: &Pool) -> ToolSpec {
        let (root, slots) = (root.clone(), slots.clone());
        let mut spec = ToolSpec::typed(Self { root, slots, operation: PhantomData });
        if let Some((definition, schema)) = spec.definition.object().zip(O::output_schema()) {
            spec.definition = definition.with("outputSchema", schema).into();
        }
        spec
    }

    fn locate<'a>(
        access: &'a RootAccess<'a>,
        operation: &O,
    ) -> Result<ResolvedPath<'a>, FileError> {
        let resolved = ResolvedPath::new(access, operation.path())?;
        if Self::WRITES {
            resolved.check_writable()?;
        }
        Ok(resolved)
    }

    /// Does `work` on a blocking thread, which is told to stop if the future is dropped.
    async fn with_resolved<T: Send + 'static>(
        &self,
        operation: O,
        work: impl FnOnce(&O, &ResolvedPath<'_>) -> Result<T, FileError> + Send + 'static,
    ) -> Result<T, SourceError> {
        let root = self.root.clone();
        let cancelled = CancellationToken::new();
        let _cancel_on_drop = cancelled.clone().drop_guard();
        let work = move || {
            let access = RootAccess::new(&root, cancelled);
            (Self::locate(&access, &operation).and_then(|resolved| work(&operation, &resolved)))
                .map_err(|error| error.for_path(operation.path()))
        };
        let worked = self.slots.run(&caller(), || catch_unwind(AssertUnwindSafe(work))).await;
        worked.map_err(|_| SourceError::PossiblyRan("the tool panicked".to_owned()))?
    }
}

#[async_trait]
impl<O: FileTool> TypedTool for Tool<O> {
    type Arguments = O;

    fn describe(&self) -> Description<'_> {
        O::DESCRIPTION
    }

    fn root(&self) -> Option<&str> {
        self.root.real_path()
    }

    async fn resolve(&self, operation: O) -> Result<Object, SourceError> {
        let resolve = |operation: &O, resolved: &ResolvedPath<'_>| {
            Ok(operation.defaulted().with("path", &*resolved.path()))
        };
        self.with_resolved(operation, resolve).await
    }

    async fn preview(&self, operation: O, mask: &Mask) -> Result<Option<Preview>, SourceError> {
        let mask = mask.clone();
        let preview = move |operation: &O, resolved: &ResolvedPath<'_>| {
            resolved.check_lookalikes(O::INTENT)?;
            operation.preview(resolved, &mask)
        };
        self.with_resolved(operation, preview).await.map(Some)
    }

    async fn run(&self, operation: O, call: ClearedCall) -> Result<Output, SourceError> {
        self.with_resolved(operation, move |operation, resolved| {
            let path = resolved.path();
            let has_moved = |judged: &Json| {
                judged.get("path").is_none_or(|judged| judged.text().as_deref() != Some(&path))
            };
            if call.resolved().is_some_and(has_moved) {
                return Err(FileError::Moved);
            }
            if !Self::WRITES {
                resolved.check_lookalikes(O::INTENT)?;
                return operation.run(resolved, &call);
            }
            let _lock = lock_name(resolved.file()?.0);
            // Whoever held the lock before may have made or replaced the file.
            let resolved = Self::locate(resolved.dirs.access, operation)?;
            if resolved.path() != path {
                return Err(FileError::Moved);
            }
            resolved.check_lookalikes(O::INTENT)?;
            operation.run(&resolved, &call)
        })
        .await
    }
}

fn default_path() -> String {
    ".".to_owned()
}

fn default_glob() -> String {
    "**/*".to_owned()
}

/// The line above a diff that says how many keys the change removes.
fn lost_keys_note(count: usize) -> String {
    match count {
        0 => String::new(),
        1 => "[This removes a key or secret from the file. It is shown masked.]\n".to_owned(),
        _ => format!(
            "[This removes {count} keys or secrets from the file. They are shown masked.]\n"
        ),
    }
}

/// The preview of a call that changes nothing.
fn read_preview(description: String) -> Preview {
    Preview { description, ..Preview::default() }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::read::ReadFile;
    use super::*;

    #[tokio::test]
    async fn dropping_a_call_tells_its_work_to_stop() {
        let folder = tempfile::tempdir().unwrap();
        let slots = Pool::new(1, 1);
        let root = Arc::new(Root::plain(folder.path()));
        let operation = Tool::<ReadFile> { root, slots: slots.clone(), operation: PhantomData };
        let ((start, started), (resume, resumed)) = (oneshot::channel(), oneshot::channel());
        let (report, reported) = oneshot::channel();
        let call = operation.with_resolved(
            ReadFile::resolved_arguments(".").to().unwrap(),
            |_, resolved| {
                start.send(resolved.dirs.access.check_cancelled().is_ok()).unwrap();
                resumed.blocking_recv().unwrap();
                report.send(resolved.dirs.access.check_cancelled().is_ok()).unwrap();
                Ok(())
            },
        );
        tokio::select! {
            _ = call => panic!("the call cannot end yet"),
            was_wanted = started => assert!(was_wanted.unwrap()),
        }
        assert!(slots.try_take(&caller(), 1).is_none());
        resume.send(()).unwrap();
        assert!(!reported.await.unwrap());
        drop(slots.take(&caller(), 1).await);
    }
}
