//! What must hold for a definition, whatever it says. The engine that runs workflows is the judge,
//! and it only ever loads them: no node's code runs here.

#![expect(clippy::expect_used, clippy::panic, reason = "a fuzzer notices only a panic")]

use rquickjs::{CatchResultExt, Context, Function, Module, Runtime};
use serde_json::json;
use toolcrib_json::Json;

use crate::check::MAX_FAULTS;
use crate::{Definition, Program};

/// Gives the first difference between the compiled `$graph` and the definition, if there is one.
const COMPARE: &str = r#"
export function $compare(text) {
  const plain = (value) => JSON.stringify(value, (_, it) => (typeof it === "bigint" ? Number(it) : it));
  const names = (fields) => fields.map((field) => field.name);
  const holds = (script, text) => String(script).includes(`\n${text}\n`);
  const graph = JSON.parse(text);
  const pairs = [
    [[$graph.name, $graph.description], [graph.name, graph.description]],
    [$graph.nodes.length, graph.nodes.length],
    [$graph.nodes.flatMap((node) => node.edges ?? []).length, graph.edges.length],
  ];
  const compiled = (id) => $graph.nodes.find((node) => node.id === id);
  for (const { id, type, data } of graph.nodes) {
    const node = compiled(id);
    pairs.push([node.title, data.title]);
    pairs.push([[node.inputs, node.outputs].map(names), [data.spec.inputs, data.spec.outputs].map(names)]);
    pairs.push(type === "tool" ? [[node.tool, node.fixed], [data.tool, data.arguments]] : [holds(node.code, data.code), true]);
  }
  for (const { id, source, target, data } of graph.edges) {
    const edge = compiled(target).edges.find((edge) => edge.id === id);
    pairs.push([edge.source, source]);
    if (edge.condition) pairs.push([holds(edge.condition, data.condition), true]);
    for (const [name, value] of Object.entries(data.constants)) {
      pairs.push([edge.feeds.find((feed) => feed.input === name).constant, value]);
    }
  }
  return pairs.map((pair) => pair.map(plain)).find(([a, b]) => a !== b)?.join(" is not ");
}
"#;

/// Compiles `input`, and says whether that gave a program. After a first line of `code`,
/// `condition` or `text`, the rest is put into a sound workflow as that. Anything else is a file.
///
/// # Panics
/// If the program does not load, or if a user's text has changed or become code.
pub fn workflow(input: &[u8]) -> bool {
    let (file, must_compile) =
        match str::from_utf8(input).ok().and_then(|text| text.split_once('\n')) {
            Some(("code", code)) => (filled("", code, "true"), false),
            Some(("condition", condition)) => (filled("", "return {};", condition), false),
            Some(("text", text)) => (filled(text, "return {};", "true"), true),
            _ => (input.to_vec(), false),
        };
    let Ok(mut definition) = Definition::parse(&file) else {
        assert!(!must_compile, "a user's text made a definition malformed");
        return false;
    };
    definition.take_api_keys();
    let saved = Definition::parse(definition.json().as_str().as_bytes()).expect("it reads back");
    assert_eq!(saved.digest(), definition.digest(), "saving changed what it does");
    assert_eq!(saved.revision(), definition.revision(), "saving twice changed the file");
    assert!(!saved.has_api_keys(), "a key was saved");
    assert!(
        definition.check(Vec::new(), |_| Some(Json::EMPTY_OBJECT), |_| false).len() <= MAX_FAULTS
    );

    match definition.compile() {
        Ok(program) => {
            load(&definition, &program);
            true
        }
        Err(faults) => {
            assert!(!must_compile, "a user's text caused {faults:?}");
            assert!((1..=MAX_FAULTS).contains(&faults.len()));
            false
        }
    }
}

/// A workflow with `text` wherever users can write text.
fn filled(text: &str, code: &str, condition: &str) -> Vec<u8> {
    let [name, other, first, second] = ["n", "o", "1", "2"].map(|start| format!("{start}{text}"));
    let field = |name: &str| json!({"name": name, "description": text});
    let fields = [field(&name), field("a"), field("input"), field("arguments")];
    let definition = json!({
        "name": name,
        "description": text,
        "nodes": [
            {"id": first, "type": "code",
             "data": {"title": text, "code": code, "spec": {"inputs": fields, "outputs": fields}}},
            {"id": second, "type": "tool",
             "data": {"tool": name, "arguments": {&first: {text: [text]}},
                      "spec": {"inputs": [field(&name), field(&other)]}}},
        ],
        "edges": [{"id": text, "source": first, "target": second,
                   "data": {"condition": condition, "constants": {&other: {text: text}}}}],
    });
    definition.to_string().into_bytes()
}

fn load(definition: &Definition, program: &Program) {
    for schema in [&program.input_schema, &program.output_schema] {
        assert_eq!(schema.ambiguous_key(), None, "in {schema}");
    }
    let runtime = Runtime::new().expect("an engine");
    // Whatever has escaped from its function ends here, and does not hang the fuzzer.
    let mut budget = 0..100;
    runtime.set_interrupt_handler(Some(Box::new(move || budget.next().is_none())));
    Context::full(&runtime).expect("an engine").with(|ctx| {
        let compare = || {
            let source = [program.code.as_str(), COMPARE].concat();
            let (module, loaded) = Module::declare(ctx.clone(), "tool.js", source)?.eval()?;
            loaded.finish::<()>()?;
            let compare: Function<'_> = module.get("$compare")?;
            compare.call::<_, Option<String>>((Json::of(&definition.graph).as_str(),))
        };
        match compare().catch(&ctx) {
            Ok(difference) => assert_eq!(difference, None, "the program differs from its graph"),
            Err(error) => panic!("the program does not load: {error}"),
        }
    });
}
