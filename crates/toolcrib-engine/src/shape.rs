//! What the operator makes of a tool: another name and description, and arguments that are fixed.

use toolcrib_json::{Json, Object};
use toolcrib_policy::fold;

use crate::{CallError, FOLDER_PLACEHOLDER, with_folder};

/// The keywords under which a schema can spread one object's properties.
const BRANCHES: [&str; 3] = ["allOf", "anyOf", "oneOf"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub name: Option<String>,
    pub description: Option<String>,
    pub fixed: Vec<Fixed>,
}

/// An argument that the gateway supplies. Its strings can hold [`FOLDER_PLACEHOLDER`].
#[derive(Clone, PartialEq, derive_more::Debug)]
pub struct Fixed {
    pub name: String,
    /// What rules, approvers and the log see. A reference to a secret stays one here, or a rule
    /// could be used to guess the secret.
    pub shown: Json,
    /// What the tool gets.
    #[debug(skip)]
    pub sent: Json,
}

impl Shape {
    /// Adds those of a source's fixed arguments that `definition` has, and this does not fix itself.
    pub(crate) fn inheriting(mut self, fixed: &[Fixed], definition: &Json) -> Self {
        if !fixed.is_empty() {
            let names = argument_names(definition);
            let is_wanted = |one: &&Fixed| names.contains(&one.name) && !self.fixes(&one.name);
            let inherited: Vec<_> = fixed.iter().filter(is_wanted).cloned().collect();
            self.fixed.extend(inherited);
        }
        self
    }

    pub fn fixes(&self, argument: &str) -> bool {
        self.fixed.iter().any(|fixed| fixed.name == argument)
    }

    pub(crate) fn needs_folder(&self) -> bool {
        let mut scalars = self.fixed.iter().flat_map(|fixed| fixed.sent.scalars());
        scalars.any(|scalar| scalar.text().contains(FOLDER_PLACEHOLDER))
    }

    /// `definition` as clients get it, but for its name.
    pub(crate) fn definition(&self, definition: &Json) -> Json {
        if self.description.is_none() && self.fixed.is_empty() {
            return definition.clone();
        }
        let mut shaped = definition.object().unwrap_or_default();
        if let Some(description) = &self.description {
            shaped.set("description", description.as_str());
        }
        if let Some(schema) = shaped.get("inputSchema").filter(|_| !self.fixed.is_empty()) {
            let schema = self.without_fixed(&inlined(schema));
            shaped.set("inputSchema", schema);
        }
        shaped.into()
    }

    fn without_fixed(&self, schema: &Json) -> Json {
        let Some(members) = schema.object() else { return schema.clone() };
        let shaped = members.filter_map(|key, value| {
            Some(match (key, value.items(), value.object()) {
                ("properties", _, Some(properties)) => properties
                    .filter_map(|name, schema| (!self.fixes(name)).then(|| schema.clone()))
                    .into(),
                ("required", Some(names), _) => {
                    let is_free = |name: &&Json| !name.text().is_some_and(|name| self.fixes(&name));
                    let free: Vec<_> = names.iter().filter(is_free).collect();
                    (!free.is_empty()).then(|| Json::array(free))?
                }
                (_, Some(branches), _) if BRANCHES.contains(&key) => {
                    let shaped: Vec<_> =
                        branches.iter().map(|one| self.without_fixed(one)).collect();
                    Json::array(&shaped)
                }
                _ => value.clone(),
            })
        });
        shaped.into()
    }

    /// Refuses arguments that name a fixed one, in any case: some servers ignore that.
    pub(crate) fn check(&self, sent: &Json) -> Result<(), CallError> {
        let members = (!self.fixed.is_empty()).then(|| sent.object()).flatten().unwrap_or_default();
        let is_fixed = |name: &str| self.fixed.iter().any(|fixed| fold(&fixed.name) == fold(name));
        match members.iter().find(|(name, _)| is_fixed(name)) {
            Some((name, _)) => Err(CallError::Failed(format!(
                "The gateway sets `{name}` itself, so the call did not run. Leave that argument out."
            ))),
            None => Ok(()),
        }
    }

    /// `arguments` with the fixed ones, as they are judged and recorded.
    pub(crate) fn shown(&self, arguments: &Json, folder: Option<&str>) -> Json {
        self.fill(arguments, folder, |fixed| &fixed.shown)
    }

    /// The same, as the tool gets them.
    pub(crate) fn sent(&self, arguments: &Json, folder: Option<&str>) -> Json {
        self.fill(arguments, folder, |fixed| &fixed.sent)
    }

    fn fill(&self, arguments: &Json, folder: Option<&str>, value: fn(&Fixed) -> &Json) -> Json {
        if self.fixed.is_empty() {
            return arguments.clone();
        }
        let mut members = arguments.object().unwrap_or_default();
        for fixed in &self.fixed {
            let value = value(fixed).replace_scalars(|scalar| {
                let text = scalar.text();
                text.contains(FOLDER_PLACEHOLDER).then(|| with_folder(&text, folder.unwrap_or("")))
            });
            members.set(fixed.name.clone(), value);
        }
        members.into()
    }
}

/// The top-level arguments that a tool's schema names.
pub fn argument_names(definition: &Json) -> Vec<String> {
    let mut pending = Vec::from_iter(definition.get("inputSchema").as_ref().map(inlined));
    let mut names = Vec::new();
    while let Some(schema) = pending.pop() {
        let properties = schema.get("properties").and_then(|all| all.object()).unwrap_or_default();
        names.extend(properties.iter().map(|(name, _)| name.into_owned()));
        pending.extend(BRANCHES.iter().filter_map(|key| schema.get(key)?.items()).flatten());
    }
    names
}

/// `schema` with the target of its own `$ref` in place of that, as some generators put all there.
fn inlined(schema: &Json) -> Json {
    let inline = || {
        let mut members = schema.object()?;
        let reference = members.remove("$ref")?;
        let reference = reference.text()?;
        let (section, name) = reference.strip_prefix("#/")?.split_once('/')?;
        let target: Object = schema.get(section)?.get(name)?.object()?;
        for (key, value) in target.iter() {
            if members.get(&key).is_none() {
                members.set(key.into_owned(), value.clone());
            }
        }
        Some(members.into())
    };
    inline().unwrap_or_else(|| schema.clone())
}
