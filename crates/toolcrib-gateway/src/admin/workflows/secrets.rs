//! Keeps secrets' values out of definitions, and so out of their files and histories.

use toolcrib_engine::{MASKED, Mask};
use toolcrib_json::Json;
use toolcrib_workflow::{Definition, Fault};

use crate::admin::{AdminError, Code, Context, Result};

/// Where it holds the value of a stored secret, or of one of its own `apiKeys`.
pub(super) fn pasted(context: &Context, definition: &Definition) -> Vec<Fault> {
    let (setup, snapshot) = (context.gateway.setup(), context.gateway.gate.snapshot());
    let (stored, own) = (&setup.definitions.secrets, &definition.api_keys().0);
    let masks = [snapshot.mask(), &own_mask(definition)];
    let found = definition.find_secrets(|text| {
        let span = masks.iter().find_map(|mask| mask.spans(text).into_iter().next())?;
        let value = text.get(span.clone());
        let name = stored.names().find(|name| stored.get(name) == value);
        let name = name.or_else(|| {
            own.iter()
                .find_map(|(name, own)| (Some(own.as_str()) == value).then_some(name.as_str()))
        });
        let message = match name {
            Some(name) => {
                format!("it holds the value of the secret {name:?}: {}", remedy(Some(name)))
            }
            None => format!("it holds a credential that toolcrib stores: {}", remedy(None)),
        };
        Some((span.start, message))
    });
    found
        .into_iter()
        .map(|fault| masks.iter().fold(fault, |fault, mask| hide(&fault, mask)))
        .collect()
}

/// Hides the values of its `apiKeys`.
pub(super) fn own_mask(definition: &Definition) -> Mask {
    Mask::new(definition.api_keys().0.values().map(String::as_str)).unwrap_or_default()
}

/// Where it holds what a secret's value is shown as.
pub(super) fn markers(definition: &Definition) -> Vec<Fault> {
    let message = format!("`{MASKED}` stands for a secret's value: {}", remedy(None));
    definition.find_secrets(|text| Some((text.find(MASKED)?, message.clone())))
}

fn remedy(name: Option<&str>) -> String {
    let is_identifier = |name: &str| {
        !name.starts_with(|first: char| first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let member = match name {
        Some(name) if is_identifier(name) => format!(".{name}"),
        _ => format!("[{}]", Json::string(name.unwrap_or("NAME"))),
    };
    format!("add the secret to the workflow's secrets, and read it in code as `secrets{member}`")
}

pub(super) fn refuse_pasted(context: &Context, definition: &Definition) -> Result<()> {
    refuse(definition, &pasted(context, definition), context)
}

/// A marker comes from a workflow that was shown masked, or from a browser's masked draft, unless
/// the saved workflow `id` has as many of its own and hides no value.
pub(super) fn refuse_markers(context: &Context, id: Option<&str>, new: &Definition) -> Result<()> {
    let count = |definition: &Definition| definition.json().as_str().matches(MASKED).count();
    let linked = context.gateway.in_force().derived.clone();
    match id.and_then(|id| linked.folder.get(id)?.ok()).map(|old| &old.definition) {
        Some(old) if count(new) <= count(old) && pasted(context, old).is_empty() => Ok(()),
        _ => refuse(new, &markers(new), context),
    }
}

fn refuse(definition: &Definition, faults: &[Fault], context: &Context) -> Result<()> {
    let Some(fault) = faults.first() else { return Ok(()) };
    let told = definition.titled(fault).to_string();
    let told =
        context.gateway.gate.snapshot().mask().text(&own_mask(definition).text(&told)).into_owned();
    Err(AdminError::new(Code::InvalidRequest, told))
}

pub(super) fn hide(fault: &Fault, mask: &Mask) -> Fault {
    let hidden = |text: &String| mask.text(text).into_owned();
    let [node, edge, field] =
        [&fault.node, &fault.edge, &fault.field].map(|name| name.as_ref().map(hidden));
    Fault { message: hidden(&fault.message), node, edge, field, ..fault.clone() }
}
