//! The five tools, and what each call to one goes through: a blocking thread, the boundary, and a
//! check that its path still means what was judged.

mod edit;
mod list;
mod read;
mod search;
mod write;

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolcrib_engine::{
    ClearedCall, Description, Mask, Offer, Output, Preview, SourceError, TypedTool,
};
use toolcrib_json::{Json, Object};
use toolcrib_policy::Effect;

use crate::boundary::{Place, Root, Visit};
use crate::change::take_turn;
use crate::fault::Fault;

/// Calls that one source works on at once. The rest wait, within their timeout.
const MOST_CONCURRENT: usize = 8;

/// A tool's arguments, and what it does with them at the place that their path leads to. Blocks.
trait Operation: DeserializeOwned + JsonSchema + Send + 'static {
    const DESCRIPTION: Description<'static>;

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
    fn preview(&self, place: &Place<'_>, mask: &Mask) -> Result<Preview, Fault>;

    fn run(&self, place: &Place<'_>, call: &ClearedCall) -> Result<Output, Fault>;
}

pub(crate) fn offer(root: Root) -> Vec<Offer> {
    let source = (Arc::new(root), Arc::new(Semaphore::new(MOST_CONCURRENT)));
    vec![
        Tool::<read::ReadFile>::offer(source.clone()),
        Tool::<list::ListFiles>::offer(source.clone()),
        Tool::<search::SearchFiles>::offer(source.clone()),
        Tool::<write::WriteFile>::offer(source.clone()),
        Tool::<edit::EditFile>::offer(source),
    ]
}

struct Tool<O> {
    root: Arc<Root>,
    workers: Arc<Semaphore>,
    operation: PhantomData<fn(O)>,
}

impl<O: Operation> Tool<O> {
    const WRITES: bool = !matches!(O::DESCRIPTION.effect, Effect::Read);

    fn offer((root, workers): (Arc<Root>, Arc<Semaphore>)) -> Offer {
        let mut offer = Offer::typed(Self { root, workers, operation: PhantomData });
        if let Some((definition, schema)) = offer.definition.object().zip(O::output_schema()) {
            offer.definition = definition.with("outputSchema", schema).into();
        }
        offer
    }

    fn locate<'a>(visit: &'a Visit<'a>, operation: &O) -> Result<Place<'a>, Fault> {
        let place = Place::find(visit, operation.path())?;
        if Self::WRITES {
            place.admit_writing()?;
        }
        Ok(place)
    }

    /// Does `work` on a blocking thread, which is told to stop if the future is dropped.
    async fn at_place<T: Send + 'static>(
        &self,
        operation: O,
        work: impl FnOnce(&O, &Place<'_>) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, SourceError> {
        let permit = self.workers.clone().acquire_owned().await;
        let (root, cancelled) = (self.root.clone(), CancellationToken::new());
        let _cancel_on_drop = cancelled.clone().drop_guard();
        let working = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let visit = Visit::new(&root, cancelled);
            (Self::locate(&visit, &operation).and_then(|place| work(&operation, &place)))
                .map_err(|fault| fault.about(operation.path()))
        });
        working.await.map_err(|error| SourceError::PossiblyRan(error.to_string()))?
    }
}

#[async_trait]
impl<O: Operation> TypedTool for Tool<O> {
    type Arguments = O;

    fn describe(&self) -> Description<'_> {
        O::DESCRIPTION
    }

    async fn resolve(&self, operation: O) -> Result<Object, SourceError> {
        let resolve = |operation: &O, place: &Place<'_>| {
            Ok(operation.defaulted().with("path", &*place.path()))
        };
        self.at_place(operation, resolve).await
    }

    async fn preview(&self, operation: O, mask: &Mask) -> Result<Option<Preview>, SourceError> {
        let mask = mask.clone();
        self.at_place(operation, move |it, place| it.preview(place, &mask)).await.map(Some)
    }

    async fn run(&self, operation: O, call: ClearedCall) -> Result<Output, SourceError> {
        self.at_place(operation, move |operation, place| {
            let path = place.path();
            if call.resolved().is_some_and(|it| {
                it.get("path").is_none_or(|it| it.text().as_deref() != Some(&path))
            }) {
                return Err(Fault::Moved);
            }
            if !Self::WRITES {
                return operation.run(place, &call);
            }
            let _turn = take_turn(place.file()?.0);
            // Whoever had the turn before may have made or replaced the file.
            let place = Self::locate(place.trail.visit, operation)?;
            if place.path() == path { operation.run(&place, &call) } else { Err(Fault::Moved) }
        })
        .await
    }
}

fn the_root() -> String {
    ".".to_owned()
}

fn every_file() -> String {
    "**/*".to_owned()
}

/// The line above a diff that tells of the keys which a change removes from its file.
fn lost_keys(count: usize) -> String {
    match count {
        0 => String::new(),
        1 => "[This removes a key or secret from the file. It is shown masked.]\n".to_owned(),
        _ => format!(
            "[This removes {count} keys or secrets from the file. They are shown masked.]\n"
        ),
    }
}

/// The preview of a call that changes nothing.
fn prompt(description: String) -> Preview {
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
        let workers = Arc::new(Semaphore::new(1));
        let root = Arc::new(Root::plain(folder.path()));
        let tool = Tool::<ReadFile> { root, workers: workers.clone(), operation: PhantomData };
        let ((start, started), (resume, resumed)) = (oneshot::channel(), oneshot::channel());
        let (report, reported) = oneshot::channel();
        let call = tool.at_place(ReadFile::resolved(".").to().unwrap(), |_, place| {
            start.send(place.trail.visit.proceed().is_ok()).unwrap();
            resumed.blocking_recv().unwrap();
            report.send(place.trail.visit.proceed().is_ok()).unwrap();
            Ok(())
        });
        tokio::select! {
            _ = call => panic!("the call cannot end yet"),
            was_wanted = started => assert!(was_wanted.unwrap()),
        }
        assert_eq!(workers.available_permits(), 0);
        resume.send(()).unwrap();
        assert!(!reported.await.unwrap());
        drop(workers.acquire().await);
    }
}
