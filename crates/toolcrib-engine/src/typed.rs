//! Tools written in Rust. One argument type gives the schema, the validation and the handler's
//! input, and one effect gives both the policy's view and the advertised hints, so none can drift.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolcrib_json::{Json, Kind, Object};
use toolcrib_policy::Effect;

use crate::{
    ClearedCall, Mask, Preview, Source, SourceError, ToolSpec, truncate, without_position,
};

/// What a [`TypedTool`] says about itself.
#[derive(Clone, Copy, Debug)]
pub struct Description<'a> {
    /// Its name within its source.
    pub name: &'a str,
    /// What it does, for a model.
    pub summary: &'a str,
    pub effect: Effect,
    pub tags: &'a [&'a str],
}

/// A tool over a typed argument struct. See [`Source`] for the methods' duties.
#[async_trait]
pub trait TypedTool: Send + Sync + 'static {
    /// Its doc comments become the schema's descriptions.
    type Arguments: DeserializeOwned + JsonSchema + Send;

    fn describe(&self) -> Description<'_>;

    async fn run(
        &self,
        arguments: Self::Arguments,
        call: ClearedCall,
    ) -> Result<Output, SourceError>;

    /// See [`Source::root`].
    fn root(&self) -> Option<&str> {
        None
    }

    /// The members that rules should see in place of, or beside, those that were sent.
    async fn resolve(&self, _arguments: Self::Arguments) -> Result<Object, SourceError> {
        Ok(Object::new())
    }

    async fn preview(
        &self,
        _arguments: Self::Arguments,
        _mask: &Mask,
    ) -> Result<Option<Preview>, SourceError> {
        Ok(None)
    }
}

/// An MCP tool result.
#[derive(Clone, Debug)]
pub struct Output(Object);

impl Output {
    pub fn text(text: &str) -> Self {
        let block = Object::new().with("type", "text").with("text", text);
        Self(Object::new().with("content", Json::array([&block.into()])))
    }

    /// `value` as JSON text and, if it is an object, as `structuredContent` too.
    pub fn json(value: &impl Serialize) -> Self {
        let value = Json::of(value);
        let Self(result) = Self::text(value.as_str());
        let structured = (value.kind() == Kind::Object).then_some(value);
        Self(result.with_some("structuredContent", structured))
    }

    /// A string as it is, and anything else as [`json`](Self::json) does.
    pub fn of(value: &impl Serialize) -> Self {
        let value = Json::of(value);
        value.text().map_or_else(|| Self::json(&value), |text| Self::text(&text))
    }

    /// A failure that a model can read and act on.
    pub fn error(message: &str) -> Self {
        Self(Self::text(message).0.with("isError", Json::of(&true)))
    }

    /// Adds a block of text after the others.
    #[must_use]
    pub fn and_text(self, text: &str) -> Self {
        let blocks = |output: &Self| output.0.get("content").and_then(Json::items);
        let blocks = [blocks(&self), blocks(&Self::text(text))];
        Self(self.0.with("content", Json::array(blocks.iter().flatten().flatten())))
    }
}

impl From<Output> for Json {
    fn from(output: Output) -> Self {
        output.0.into()
    }
}

impl ToolSpec {
    pub fn typed<T: TypedTool>(tool: T) -> Self {
        let Description { name, summary, effect, tags } = tool.describe();
        // Inlined and without a dialect, because several clients understand neither.
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T::Arguments>();
        schema.remove("title");
        schema.remove("description");
        schema.ensure_object().entry("type").or_insert_with(|| "object".into());
        let definition = json!({"name": name, "description": summary, "inputSchema": schema, "annotations": hints(effect)});
        Self {
            name: name.to_owned(),
            definition: definition.into(),
            effect: Some(effect),
            tags: tags.iter().map(|&tag| tag.to_owned()).collect(),
            source: Arc::new(Typed(tool)),
        }
    }
}

/// The `annotations` that tell clients of this effect.
pub fn hints(effect: Effect) -> Value {
    match effect {
        Effect::Read => json!({"readOnlyHint": true}),
        Effect::Write => json!({"readOnlyHint": false, "openWorldHint": false}),
        Effect::Execute | Effect::Unknown => json!({"readOnlyHint": false}),
    }
}

struct Typed<T>(T);

#[async_trait]
impl<T: TypedTool> Source for Typed<T> {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        self.0.run(parse(call.arguments())?, call).await.map(Json::from)
    }

    fn root(&self, _: &str) -> Option<String> {
        self.0.root().map(str::to_owned)
    }

    async fn resolve(&self, _: &str, arguments: &Json) -> Result<Json, SourceError> {
        let replacements = self.0.resolve(parse(arguments)?).await?;
        let mut resolved = arguments.object().unwrap_or_default();
        replacements.iter().for_each(|(key, value)| resolved.set(key.into_owned(), value.clone()));
        Ok(resolved.into())
    }

    async fn preview(
        &self,
        _: &str,
        arguments: &Json,
        mask: &Mask,
    ) -> Result<Option<Preview>, SourceError> {
        self.0.preview(parse(arguments)?, mask).await
    }
}

fn parse<T: DeserializeOwned>(arguments: &Json) -> Result<T, SourceError> {
    let mut reader = serde_json::Deserializer::from_str(arguments.as_str());
    serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        // A position in the request's text means nothing to a model.
        let cause = error.to_string();
        let cause = truncate(without_position(&cause), 500);
        SourceError::Failed(format!("Invalid arguments: {cause}"))
    })
}
