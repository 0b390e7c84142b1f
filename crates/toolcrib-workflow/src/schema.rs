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

/// The schema of a record with these fields.
pub(crate) fn of_record(fields: &[Field]) -> Object {
    let properties: indexmap::IndexMap<_, _> =
        fields.iter().map(|field| (&field.name, of_field(field))).collect();
    let required: Vec<_> = fields.iter().filter(|it| !it.optional).map(|it| &it.name).collect();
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

/// The one type that a schema states. One that says something subtler takes anything.
pub(crate) fn type_of(schema: &Json) -> Type {
    let stated = schema.get("type").and_then(|name| name.to::<String>().ok());
    let known = NAMES.iter().find(|(_, name)| Some(*name) == stated.as_deref());
    known.map_or(Type::Any, |(kind, _)| *kind)
}
