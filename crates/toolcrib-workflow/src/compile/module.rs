//! Lays out `tool.js`: the graph as data with each script in place, and then the code that runs it.

use std::ops::{Range, RangeInclusive};

use super::literal::{self, string};
use crate::check::names::INJECTED;
use crate::check::script::{self, Frame, Script, Scripts};
use crate::check::wiring::{Feed, Link, Step, Wiring};
use crate::fault::Fault;
use crate::model::{Field, Graph, Node};

const RUNTIME: &str = include_str!("runtime.js");
/// A module cannot bind these.
const UNBINDABLE: [&str; 2] = ["arguments", "eval"];

/// The lines of `tool.js` that hold one script.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub node: String,
    pub edge: Option<String>,
    pub lines: Range<usize>,
    /// The outermost loops, in the script's own lines.
    pub loops: Vec<RangeInclusive<usize>>,
}

/// The module's text, which is of use only if there are no faults.
pub(super) fn write<'a>(
    graph: &'a Graph,
    wiring: &Wiring<'a>,
    digest: &str,
    faults: &mut Vec<Fault>,
) -> (String, Vec<Region>, Scripts<'a>) {
    let (regions, scripts) = Default::default();
    let mut module = Module { text: String::new(), next_line: 1, regions, scripts, faults };
    module
        .line(0, "// Compiled by toolcrib from workflow.json. Changes made here are overwritten.");
    module.line(0, "const $graph = {");
    module.line(1, &format!("digest: {},", string(digest)));
    module.line(1, &format!("name: {},", string(&graph.name)));
    module.line(1, &format!("description: {},", string(&graph.description)));
    module.line(1, &format!("arguments: {},", literal::fields(&wiring.arguments)));
    module.line(1, "nodes: [");
    for step in &wiring.steps {
        module.step(step);
    }
    module.line(1, "],");
    module.line(0, "};");
    module.line(0, "");
    module.text.push_str(RUNTIME);

    // Nodes in or behind a cycle have no step, but their faults are reported too.
    let has_step = |node: &Node| wiring.steps.iter().any(|step| std::ptr::eq(step.node, node));
    for node in graph.nodes.iter().filter(|node| node.is_code() && !has_step(node)) {
        module.parse_code(node);
    }
    (module.text, module.regions, module.scripts)
}

struct Module<'a, 'f> {
    text: String,
    next_line: usize,
    regions: Vec<Region>,
    scripts: Scripts<'a>,
    faults: &'f mut Vec<Fault>,
}

impl<'a> Module<'a, '_> {
    fn line(&mut self, depth: usize, text: &str) {
        self.text.extend([&"  ".repeat(depth), text, "\n"]);
        self.next_line += text.split('\n').count();
    }

    fn step(&mut self, step: &Step<'a>) {
        let node = step.node;
        self.line(2, "{");
        self.line(3, &format!("id: {},", string(&node.id)));
        self.line(3, &format!("title: {},", string(&node.data.title)));
        self.line(3, &format!("inputs: {},", literal::fields(node.inputs())));
        self.line(3, &format!("outputs: {},", literal::fields(node.outputs())));
        let unwired = literal::list(step.unwired.iter().map(|input| string(&input.name)));
        self.line(3, &format!("unwired: {unwired},"));
        self.line(3, &format!("last: {},", step.is_last));
        if !step.links.is_empty() {
            self.line(3, "edges: [");
            for link in &step.links {
                self.link(link);
            }
            self.line(3, "],");
        }
        if node.is_tool() {
            let fixed = node.data.arguments.iter().map(|(key, value)| (key, literal::value(value)));
            self.line(3, &format!("tool: {},", string(&node.data.tool)));
            self.line(3, &format!("fixed: {},", literal::record(fixed)));
            if node.data.fails_if_truncated {
                self.line(3, "failIfTruncated: true,");
            }
        } else if let Some(script) = self.parse_code(node) {
            self.code(node, &script);
            self.scripts.code.insert(&node.id, script);
        }
        self.line(2, "},");
    }

    fn parse_code(&mut self, node: &'a Node) -> Option<Script<'a>> {
        script::parse(&node.data.code, Frame::CODE, |name| node.binds(name))
            .map_err(|fault| self.faults.push(fault.node(&node.id).field("code")))
            .ok()
    }

    fn code(&mut self, node: &Node, script: &Script<'_>) {
        let is_used = |name: &&str| script.free.contains_key(*name) && !node.binds(name);
        let injected: Vec<_> = INJECTED.into_iter().filter(is_used).collect();
        let injected = if injected.is_empty() {
            String::new()
        } else {
            format!(", {{ {} }}", injected.join(", "))
        };
        self.line(3, &format!("code(input{injected}) {{"));
        self.bind(4, "input", node.inputs().iter().map(Field::name_in_code), script);
        self.line(4, "return async function () {");
        self.script(script, &node.id, None);
        if script.declares_result {
            self.line(5, "return typeof result === \"undefined\" ? undefined : result;");
        }
        self.line(4, "};");
        self.line(3, "},");
    }

    fn link(&mut self, link: &Link<'a>) {
        let Link { edge, source, .. } = *link;
        let feeds = link.feeds.iter().map(|(input, feed)| {
            let given = match feed {
                Feed::Output(output) => format!("output: {}", string(&output.name)),
                Feed::Constant(value) => format!("constant: {}", literal::value(value)),
            };
            format!("{{ input: {}, {given} }}", string(&input.name))
        });
        self.line(4, "{");
        self.line(5, &format!("id: {},", string(&edge.id)));
        self.line(5, &format!("source: {},", string(&source.id)));
        self.line(5, &format!("feeds: {},", literal::list(feeds)));
        let is_output = |name: &str| source.output(name).is_some();
        match edge.condition().map(|text| script::parse(text, Frame::CONDITION, is_output)) {
            Some(Ok(script)) => {
                self.line(5, "condition(output) {");
                let names = source.outputs().iter().map(|output| output.name.as_str());
                self.bind(6, "output", names, &script);
                self.line(6, "return function () { return (");
                self.script(&script, &edge.target, Some(&edge.id));
                self.line(6, ") };");
                self.line(5, "},");
                self.scripts.conditions.insert(&edge.id, script);
            }
            Some(Err(fault)) => self.faults.push(fault.edge(edge).field("condition")),
            None => {}
        }
        self.line(4, "},");
    }

    /// Makes constants of the fields that the script names. The parser has read each of those as
    /// an identifier, so no other field's name is ever written as code.
    fn bind<'n>(
        &mut self,
        depth: usize,
        record: &str,
        names: impl Iterator<Item = &'n str>,
        script: &Script<'_>,
    ) {
        let names: Vec<_> = names
            .filter(|name| script.free.contains_key(*name) && *name != record)
            .filter(|name| !UNBINDABLE.contains(name))
            .collect();
        if !names.is_empty() {
            // Without a prototype, so that an absent `constructor` is undefined.
            let own = format!("{{ __proto__: null, ...{record} }}");
            self.line(depth, &format!("const {{ {} }} = {own};", names.join(", ")));
        }
    }

    /// Not indented, which would change a template that spans lines.
    fn script(&mut self, script: &Script<'_>, node: &str, edge: Option<&str>) {
        let first = self.next_line;
        self.line(0, script.text);
        self.regions.push(Region {
            node: node.to_owned(),
            edge: edge.map(str::to_owned),
            lines: first..self.next_line,
            loops: script.loops.clone(),
        });
    }
}
