//! The export and import of toolsets.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_engine::{Problem, now_ms};
use toolcrib_policy::Toolset;

use super::format::misspelt_permissions;
use super::{BUILT_IN, Toolsets, normalized};
use crate::config::jsonc::read_json;

/// The export format, which other tools share.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    /// `1.0`
    version: String,
    /// An ISO 8601 time.
    exported_at: String,
    /// `["toolsets"]`
    sections: Vec<String>,
    data: ExportData,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct ExportData {
    toolsets: ExportedToolsets,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct ExportedToolsets {
    /// Without the built-ins.
    configs: Vec<Toolset>,
    default_toolset_id: Option<String>,
}

impl From<&Toolsets> for Export {
    fn from(sets: &Toolsets) -> Self {
        let (configs, default_toolset_id) = (sets.custom.clone(), sets.default_id.clone());
        Self {
            version: "1.0".to_owned(),
            exported_at: format!("{:.3}", jiff::Timestamp::now()),
            sections: vec!["toolsets".to_owned()],
            data: ExportData { toolsets: ExportedToolsets { configs, default_toolset_id } },
        }
    }
}

/// Reads an export or a plain `toolsets.json`, or the text of one, which can have comments.
pub fn read_import(document: &Value) -> Result<Toolsets, String> {
    let Value::String(text) = document else { return read_document(document) };
    read_document(&read_json(text, Path::new("")).map_err(|problem| {
        let place = problem.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        format!("{place}{}", Problem { file: None, ..problem })
    })?)
}

/// Skips the records of built-in sets.
fn read_document(document: &Value) -> Result<Toolsets, String> {
    let version = document.get("version").map(Value::to_string).unwrap_or_default();
    if version.trim_matches('"').split('.').next() != Some("1") {
        return Err(format!("`version` must be \"1.0\" or 1, but is `{version}`"));
    }
    let (holder, key) =
        document.pointer("/data/toolsets").map_or((document, "toolsets"), |sets| (sets, "configs"));
    let records = holder.get(key).and_then(Value::as_array);
    let records = records.ok_or("there is neither `data.toolsets.configs` nor `toolsets` in it")?;
    if let Some((cause, _)) = misspelt_permissions(holder.get(key)) {
        return Err(cause);
    }

    let mut custom = Vec::new();
    for (index, record) in records.iter().enumerate() {
        let set = read_record(record).map_err(|cause| format!("{key}[{index}]: {cause}"))?;
        if BUILT_IN.iter().all(|built_in| built_in.id != set.id) {
            custom.push(set);
        }
    }
    let default_id = holder.get("defaultToolsetId").and_then(Value::as_str).map(str::to_owned);
    let imported = Toolsets { custom, default_id };
    imported.find_conflict().map_or(Ok(imported), |(cause, _)| Err(cause))
}

fn read_record(record: &Value) -> Result<Toolset, String> {
    let set: Toolset = serde_path_to_error::deserialize(record)
        .map(normalized)
        .map_err(|error| error.to_string())?;
    let time = |stated: i64, key: &str| match record.get(key).and_then(Value::as_str) {
        _ if stated != 0 => Ok(stated),
        Some(iso) => (iso.parse().map(jiff::Timestamp::as_millisecond))
            .map_err(|_| format!("`{key}` is not an ISO 8601 time with a zone")),
        None => Ok(now_ms()),
    };
    let description = set.description.map(|text| text.trim().to_owned());
    Ok(Toolset {
        name: set.name.trim().to_owned(),
        description: description.filter(|text| !text.is_empty()),
        created_at_ms: time(set.created_at_ms, "createdAt")?,
        updated_at_ms: time(set.updated_at_ms, "updatedAt")?,
        ..set
    })
}
