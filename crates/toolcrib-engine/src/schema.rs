//! Checks arguments against a tool's input schema.

use jsonschema::Validator;
use toolcrib_json::Json;

use crate::text::head;

/// A tool's input schema, compiled.
pub(crate) struct Schema(Option<Validator>);

impl Schema {
    /// That of the tool with this MCP definition.
    pub(crate) fn of(definition: &Json) -> Self {
        let schema = definition.get("inputSchema").and_then(|schema| schema.to().ok());
        let options = jsonschema::options().offline().should_validate_formats(false);
        Self(schema.and_then(|schema| options.build(&schema).ok()))
    }

    /// Where `arguments` cannot be checked (a broken schema, a remote `$ref`, a number beyond any
    /// float), the tool is left to judge for itself.
    pub(crate) fn check(&self, arguments: &Json) -> Result<(), String> {
        const MOST_FAULTS: usize = 5;
        let (Some(validator), Ok(arguments)) = (&self.0, arguments.to()) else { return Ok(()) };
        let describe = |fault: jsonschema::ValidationError<'_>| {
            let place = format!("arguments{}", fault.instance_path());
            head(&fault.masked_with(place).to_string(), 300).to_owned()
        };
        let faults: Vec<_> =
            validator.iter_errors(&arguments).take(MOST_FAULTS).map(describe).collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }
}
