//! Finds secrets in a definition's keys and values.

use toolcrib_json::{Json, Object};

use super::MAX_FAULTS;
use crate::Definition;
use crate::fault::{Fault, FaultKind};

impl Definition {
    /// A fault for each string or number in which `find` gives an offset, with its message.
    pub fn find_secrets(&self, find: impl Fn(&str) -> Option<(usize, String)>) -> Vec<Fault> {
        let within = |json: &Json| -> Vec<Fault> {
            let found = json.scalars().filter_map(|scalar| {
                let text = scalar.text();
                let key = scalar.label();
                let (offset, message) = find(&text)?;
                let is_script = matches!(&*key, "code" | "condition");
                let line = is_script
                    .then(|| text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1);
                let field = Some(key.into_owned()).filter(|key| !key.is_empty());
                Some(Fault { field, line, ..Fault::new(FaultKind::Secret, message) })
            });
            found.take(MAX_FAULTS).collect()
        };
        let items = |key| self.object.get(key).and_then(Json::items).unwrap_or_default();
        let mut faults = Vec::new();
        for (node, json) in self.graph.nodes.iter().zip(items("nodes")) {
            faults.extend(within(&json).into_iter().map(|fault| fault.node(&node.id)));
        }
        for (edge, json) in self.graph.edges.iter().zip(items("edges")) {
            faults.extend(within(&json).into_iter().map(|fault| fault.edge(edge)));
        }
        for (key, value) in self.object.iter().filter(|(key, _)| key != "nodes" && key != "edges") {
            let member = Object::new().with(key.to_string(), value.clone()).into();
            faults.extend(within(&member).into_iter().map(|fault| fault.field(&*key)));
        }
        faults.truncate(MAX_FAULTS);
        faults
    }
}
