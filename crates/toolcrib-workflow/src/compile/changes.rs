//! What a change to one workflow's arguments and results means to another that calls it.

use super::Program;
use crate::Definition;
use crate::check::catalog::WHOLE_RESULT;
use crate::model::{Field, Node};

impl Program {
    /// The first difference from `earlier` that could break `caller`, which calls it as `tool`. The
    /// arguments of tool nodes are left out, since a mismatch there is a fault.
    pub fn breaking_change(
        &self,
        earlier: &Self,
        caller: &Definition,
        tool: &str,
    ) -> Option<String> {
        let by_code = caller.graph.tools.iter().any(|listed| listed == tool);
        let nodes =
            caller.graph.nodes.iter().filter(|node| node.is_tool() && node.data.tool == tool);
        let taken: Vec<_> = nodes.flat_map(Node::outputs).map(Field::name_in_tool).collect();
        let takes_whole_as = |name: &str| {
            taken.contains(&name)
                && WHOLE_RESULT.contains(&name)
                && earlier.results.iter().all(|old| old.name != name)
        };
        let reads_any = by_code || WHOLE_RESULT.into_iter().any(takes_whole_as);

        let is_newly_required = |new: &&Field| {
            by_code && !new.optional && find(&earlier.arguments, new).is_none_or(|old| old.optional)
        };
        let is_refused = |old: &&Field| by_code && find(&self.arguments, old).is_none();
        let is_lost = |old: &&Field| {
            (reads_any || taken.contains(&old.name.as_str()))
                && find(&self.results, old).is_none_or(|new| new.optional && !old.optional)
        };
        let changes = [
            ("now requires", self.arguments.iter().find(is_newly_required)),
            ("no longer takes", earlier.arguments.iter().find(is_refused)),
            ("may no longer give", earlier.results.iter().find(is_lost)),
            (
                "gives, in place of its whole result,",
                self.results.iter().find(|new| takes_whole_as(&new.name)),
            ),
        ];
        let (change, field) =
            changes.into_iter().find_map(|(change, field)| Some((change, field?)))?;
        Some(format!("{change} {:?} ({})", field.name, field.type_name()))
    }
}

fn find<'a>(fields: &'a [Field], like: &Field) -> Option<&'a Field> {
    fields.iter().find(|field| field.name == like.name && field.agrees_with(like))
}
