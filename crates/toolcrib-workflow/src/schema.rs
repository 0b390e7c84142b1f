//! Between a workflow's field types and JSON Schema.

use toolcrib_json::{Json, Object};

use crate::model::{Field, Type};

const NAMES: [(Type, &str); 6] = [
    (Type::Text, "string"),
    (Type::Number, "number"),
    (Type::Number, "integer"),
    (Type::Flag, "boolean"),
    (Type::List, "array"),
    (Type::Record, "object"),
];

/// What a schema says of the inside of a list or a record.
const SHAPE: [&str; 3] = ["items", "properties", "required"];
/// Where a schema keeps what its `$ref`s point at.
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// The schema of a record with these fields.
pub(crate) fn of_record(fields: &[Field]) -> Object {
    let properties: indexmap::IndexMap<_, _> =
        fields.iter().map(|field| (&field.name, of_field(field))).collect();
    let required: Vec<_> =
        fields.iter().filter(|field| !field.optional).map(|field| &field.name).collect();
    let schema = of_type(Type::Record).with("properties", Json::of(&properties));
    if required.is_empty() { schema } else { schema.with("required", Json::of(&required)) }
}

fn of_field(field: &Field) -> Json {
    let mut schema = of_type(field.kind);
    // Some clients reject an array without `items`.
    if field.kind == Type::List {
        schema.set("items", of_type(field.items()));
    }
    if !field.description.is_empty() {
        schema.set("description", field.description.as_str());
    }
    schema.into()
}

fn of_type(kind: Type) -> Object {
    let name = NAMES.iter().find(|(known, _)| *known == kind);
    name.map_or_else(Object::new, |(_, name)| Object::new().with("type", *name))
}

/// The type that a schema names. A schema without one simple type counts as `Any`.
pub(crate) fn type_of(schema: &Json) -> Type {
    let stated = schema.get("type").and_then(|name| name.to::<String>().ok());
    let known = NAMES.iter().find(|(_, name)| Some(*name) == stated.as_deref());
    known.map_or(Type::Any, |(kind, _)| *kind)
}

/// Copies the shape of `input` from a tool's input schema, `stated`, into the workflow's `schema`.
pub(crate) fn adopt_shape(schema: &mut Object, input: &Field, stated: &Json) -> Option<()> {
    let parameter = stated.get("properties")?.get(input.name_in_tool())?;
    // An optional parameter is often written as a union with null.
    let mut variants =
        parameter.get("anyOf").and_then(|variants| variants.items()).unwrap_or(vec![parameter]);
    variants.retain(|variant| {
        variant.object().is_none_or(|variant| variant.text("type").as_deref() != Some("null"))
    });
    let [parameter] = variants.as_slice() else { return None };
    let parameter = resolve_ref(parameter, stated).unwrap_or_else(|| parameter.clone());
    if type_of(&parameter) != input.kind || !matches!(input.kind, Type::List | Type::Record) {
        return None;
    }
    let mut properties = schema.get("properties")?.object()?;
    let mut property = properties.get(&input.name)?.object()?;
    let is_stated = |items: &Json| items.get("type").is_some() || items.get("$ref").is_some();
    for (key, value) in SHAPE.into_iter().filter_map(|key| Some((key, parameter.get(key)?))) {
        if key != "items" || is_stated(&value) && type_of(&value).agrees_with(input.items()) {
            property.set(key, value);
        }
    }
    let property = Json::from(property);
    if property.as_str().contains("\"$ref\"") {
        let (key, definitions) =
            DEFINITIONS.into_iter().find_map(|key| Some((key, stated.get(key)?)))?;
        // Another tool's definitions may use the same names.
        if schema.get(key).is_some_and(|others| *others != definitions) {
            return None;
        }
        schema.set(key, definitions);
    }
    properties.set(input.name.clone(), property);
    schema.set("properties", properties);
    Some(())
}

fn resolve_ref(schema: &Json, root: &Json) -> Option<Json> {
    let pointer: String = schema.get("$ref")?.to().ok()?;
    pointer.strip_prefix("#/")?.split('/').try_fold(root.clone(), |within, key| within.get(key))
}
