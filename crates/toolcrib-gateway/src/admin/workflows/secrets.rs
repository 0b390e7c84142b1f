//! Keeps secrets' values out of definitions, and so out of their files and histories.

use toolcrib_engine::{MASKED, Mask};
use toolcrib_json::Json;
use toolcrib_workflow::{Definition, Fault};

use crate::admin::{AdminError, Code, InForce, Result};

/// The places where `definition` holds the value of a stored secret or of one of its `apiKeys`.
pub(super) fn pasted(in_force: &InForce, definition: &Definition) -> Vec<Fault> {
    let stored = &in_force.setup.definitions.secrets;
    let own = &definition.api_keys().0;
    let masks = [in_force.snapshot.mask(), &own_mask(definition)];
    let found = definition.find_secrets(|text| {
        let span = masks.iter().find_map(|mask| mask.spans(text).into_iter().next())?;
        let value = text.get(span.clone());
        let name = stored.names().find(|name| stored.get(name) == value);
        let own_name = || own.iter().find(|(_, own)| Some(own.as_str()) == value);
        let name = name.or_else(|| Some(own_name()?.0.as_str()));
        let message = match name {
            Some(name) => {
                format!("it holds the value of the secret {name:?}: {}", advice(Some(name)))
            }
            None => format!("it holds a credential that toolcrib stores: {}", advice(None)),
        };
        Some((span.start, message))
    });
    let masked = |fault| masks.iter().fold(fault, |fault, mask| hide(&fault, mask));
    found.into_iter().map(masked).collect()
}

/// Hides the values of its `apiKeys`.
pub(super) fn own_mask(definition: &Definition) -> Mask {
    Mask::new(definition.api_keys().0.values().map(String::as_str)).unwrap_or_default()
}

/// The places where `definition` holds the mask's marker.
pub(super) fn markers(definition: &Definition) -> Vec<Fault> {
    let message = format!("`{MASKED}` stands for a secret's value: {}", advice(None));
    definition.find_secrets(|text| Some((text.find(MASKED)?, message.clone())))
}

fn advice(name: Option<&str>) -> String {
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

pub(super) fn refuse_pasted(in_force: &InForce, definition: &Definition) -> Result<()> {
    refuse(definition, &pasted(in_force, definition), in_force)
}

/// Refuses a definition that holds a secret's value, or a mask's marker that would replace one.
/// Markers pass only if the saved workflow `id` has at least as many, and no value that gets
/// masked.
pub(super) fn check(in_force: &InForce, id: Option<&str>, new: &Definition) -> Result<()> {
    refuse_pasted(in_force, new)?;
    let count = |definition: &Definition| definition.json().as_str().matches(MASKED).count();
    match id.and_then(|id| in_force.derived.folder.get(id)?.ok()).map(|old| &old.definition) {
        Some(old) if count(new) <= count(old) && pasted(in_force, old).is_empty() => Ok(()),
        _ => refuse(new, &markers(new), in_force),
    }
}

fn refuse(definition: &Definition, faults: &[Fault], in_force: &InForce) -> Result<()> {
    let Some(fault) = faults.first() else { return Ok(()) };
    let message = definition.titled(fault).to_string();
    let message = own_mask(definition).text(&message).into_owned();
    Err(AdminError::new(Code::InvalidRequest, in_force.snapshot.mask().text(&message)))
}

pub(super) fn hide(fault: &Fault, mask: &Mask) -> Fault {
    let hidden = |text: &String| mask.text(text).into_owned();
    let [node, edge, field] =
        [&fault.node, &fault.edge, &fault.field].map(|name| name.as_ref().map(hidden));
    Fault { message: hidden(&fault.message), node, edge, field, ..fault.clone() }
}
