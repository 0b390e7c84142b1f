//! Parses the JavaScript that users wrote. Only text that is exactly one function's body becomes a
//! [`Script`], and the compiler embeds nothing else.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::{GetSpan, SourceType};

use super::dialect;
use super::predicates::{self, Predicate};
use crate::fault::{Fault, FaultKind};

/// The longest code of one node, or condition of one edge.
const MAX_SCRIPT_BYTES: usize = 64 << 10;
/// The parser recurses without a bound of its own, at worst once for each byte, and an overflow
/// would end the process. So it gets a stack in proportion, of which little is ever touched.
const STACK_PER_BYTE: usize = 6 << 10;
const MIN_STACK: usize = 1 << 20;
/// The parser tries each `(` as an arrow function first, which is quadratic in their nesting.
const MAX_OPEN_PARENTHESES: usize = 200;

const NODE_ONLY: [&str; 7] =
    ["require", "process", "module", "exports", "Buffer", "__dirname", "__filename"];

/// The text around a script. The opening is one line, and declares no name that a field could have.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub open: &'static str,
    pub close: &'static str,
}

impl Frame {
    pub(crate) const CODE: Self = Self { open: "export default async function () {", close: "}" };
    pub(crate) const CONDITION: Self =
        Self { open: "export default function () { return (", close: ") }" };
}

pub(crate) struct Script<'a> {
    pub text: &'a str,
    /// The names that it uses and does not declare, each with the first line that does.
    pub free: BTreeMap<String, usize>,
    pub declares_result: bool,
    /// The lines of each outermost loop.
    pub loops: Vec<RangeInclusive<usize>>,
    /// For a condition, the predicates that it implies.
    pub predicates: Vec<Predicate>,
}

/// The scripts of one graph, by the ids of their nodes and edges.
#[derive(Default)]
pub(crate) struct Scripts<'a> {
    pub code: HashMap<&'a str, Script<'a>>,
    pub conditions: HashMap<&'a str, Script<'a>>,
}

/// Parses `text` as it will stand in `frame`. `is_field` tells the names that will be bound for it.
pub(crate) fn parse(
    text: &str,
    frame: Frame,
    is_field: impl Fn(&str) -> bool + Send,
) -> Result<Script<'_>, Fault> {
    if text.len() > MAX_SCRIPT_BYTES {
        let message = format!("it is longer than {} KiB", MAX_SCRIPT_BYTES >> 10);
        return Err(Fault::new(FaultKind::TooLarge, message));
    }
    if let Some(line) = text.lines().position(|line| line.contains('\0')) {
        return Err(Fault::new(FaultKind::Syntax, "write a NUL character as \\0").line(line + 1));
    }
    if is_deeply_parenthesized(text) {
        let message = format!("more than {MAX_OPEN_PARENTHESES} parentheses are open at once");
        return Err(Fault::new(FaultKind::TooLarge, message));
    }
    let thread = std::thread::Builder::new().stack_size(MIN_STACK + text.len() * STACK_PER_BYTE);
    let unparsed = |cause| Fault::new(FaultKind::TooLarge, format!("it cannot be parsed: {cause}"));
    std::thread::scope(|scope| {
        let parsing = thread.spawn_scoped(scope, || analyse(text, frame, is_field));
        let parsed = parsing.map_err(|error| unparsed(error.to_string()))?.join();
        parsed.map_err(|_| unparsed("the parser failed".into()))?
    })
}

/// An estimate, since it also counts those in strings and comments.
fn is_deeply_parenthesized(text: &str) -> bool {
    let mut open = 0_usize;
    text.bytes().any(|byte| {
        open = (open + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
        open > MAX_OPEN_PARENTHESES
    })
}

fn analyse(text: &str, frame: Frame, is_field: impl Fn(&str) -> bool) -> Result<Script<'_>, Fault> {
    let source = format!("{}\n{text}\n{}", frame.open, frame.close);
    let line_ends: Vec<_> = source.match_indices('\n').map(|(offset, _)| offset).collect();
    let last_line = text.lines().count().max(1);
    let line_at =
        |offset: u32| line_ends.partition_point(|end| *end < offset as usize).clamp(1, last_line);
    let fault = |kind, message: &str, offset| Fault::new(kind, message).line(line_at(offset));
    let allocator = Allocator::default();
    let options = ParseOptions { parse_regular_expression: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, &source, SourceType::mjs()).with_options(options).parse();
    let built = SemanticBuilder::new()
        .with_check_syntax_error(true)
        .with_build_nodes(true)
        .build(&parsed.program);

    if let Some(error) = parsed.diagnostics.errors().chain(built.diagnostics.errors()).next() {
        let offset = error.labels.iter().map(oxc_span::LabeledSpan::offset).max();
        return Err(fault(FaultKind::Syntax, &error.message, offset.unwrap_or(0)));
    }
    if let [function, _, ..] = parsed.program.body.as_slice() {
        let offset = function.span().end - 1;
        return Err(fault(FaultKind::Syntax, "this `}` closes nothing", offset));
    }
    if let Some((offset, what)) = dialect::first_unsupported(&built.semantic) {
        return Err(fault(FaultKind::Syntax, &format!("workflows cannot use {what}"), offset));
    }

    let scoping = built.semantic.scoping();
    let unresolved = scoping.root_unresolved_references();
    let offset_of = |id| built.semantic.reference_span(scoping.get_reference(id)).start;
    let imports =
        parsed.module_record.dynamic_imports.iter().map(|import| (import.span.start, "import"));
    let node_only = unresolved
        .iter()
        .filter(|(name, _)| NODE_ONLY.contains(&name.as_str()) && !is_field(name.as_str()))
        .flat_map(|(name, uses)| uses.iter().map(move |id| (offset_of(*id), name.as_str())));
    if let Some((offset, name)) = node_only.chain(imports).min() {
        let message = format!(
            "`{name}` needs Node.js, and workflows run without it: \
             take inputs, return outputs, and use `tools.call` or `fetch`"
        );
        return Err(fault(FaultKind::NodeOnly, &message, offset));
    }
    let free = unresolved.iter().map(|(name, uses)| {
        let first_use = uses.iter().copied().map(offset_of).min();
        (name.as_str().to_owned(), line_at(first_use.unwrap_or(0)))
    });
    let mut loops = Vec::new();
    let mut end = 0;
    for node in built.semantic.nodes().iter().filter(|node| node.kind().is_iteration_statement()) {
        if node.span().start >= end {
            end = node.span().end;
            loops.push(line_at(node.span().start)..=line_at(end));
        }
    }
    let declares_result = scoping.symbol_names().any(|name| name == "result");
    let predicates = predicates::of_condition(&parsed.program);
    Ok(Script { text, free: free.collect(), declares_result, loops, predicates })
}
