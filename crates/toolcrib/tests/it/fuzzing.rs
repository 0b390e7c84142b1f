//! The fuzz targets, on their seeds and on mutations of those that are the same in every run.
//! `scripts/fuzz` runs them for longer, and guided by coverage.

use std::path::Path;

use toolcrib_cli::fuzz::{TARGETS, Target};

fn target(name: &str) -> Target {
    TARGETS.iter().find(|(it, _)| *it == name).unwrap().1
}

fn seeds(name: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/seeds").join(name);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

/// A linear congruential generator, of which the high bits are used.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        usize::try_from(self.0 >> 33).unwrap() % bound
    }

    fn span(&mut self, bytes: &[u8], longest: usize) -> std::ops::Range<usize> {
        let start = self.below(bytes.len() + 1);
        start..bytes.len().min(start + self.below(longest + 1))
    }

    /// A seed in which a few short spans are dropped, or replaced by a byte or a span of any seed.
    fn mutation(&mut self, seeds: &[Vec<u8>]) -> Vec<u8> {
        let mut input = seeds[self.below(seeds.len())].clone();
        for _ in 0..=self.below(2) {
            let other = &seeds[self.below(seeds.len())];
            let with = match self.below(4) {
                0 => Vec::new(),
                1 => vec![u8::try_from(self.below(256)).unwrap()],
                2 => other[self.span(other, 2)].to_vec(),
                _ => other[self.span(other, 24)].to_vec(),
            };
            input.splice(self.span(&input, 3), with);
        }
        input
    }
}

fn accepts(name: &str, input: &[u8]) -> bool {
    std::panic::catch_unwind(|| target(name)(input))
        .unwrap_or_else(|_| panic!("`{name}` failed on b\"{}\"", input.escape_ascii()))
}

fn fuzz(name: &str, mutations: usize) {
    let (seeds, mut dice) = (seeds(name), Dice(1));
    let inputs = seeds.iter().cloned().chain((0..mutations).map(|_| dice.mutation(&seeds)));
    let accepted = inputs.filter(|input| accepts(name, input)).count();
    // Most promises are about what a parser accepts.
    assert!(accepted > mutations / 10, "only {accepted} of {mutations} inputs were accepted");
}

#[test]
fn json_rpc() {
    fuzz("json-rpc", 500);
}

#[test]
fn sse() {
    fuzz("sse", 1000);
}

#[test]
fn admin() {
    fuzz("admin", 2000);
}

#[test]
fn import() {
    fuzz("import", 300);
}

#[test]
fn workflow() {
    fuzz("workflow", 300);
}

/// A fuzzer's inputs are too short for this.
#[test]
fn no_nesting_overflows_the_stack() {
    let nested = |open: &str, close: &str| [open, close].map(|it| it.repeat(10_000)).join("1");
    let (arrays, objects) = (nested("[", "]"), nested(r#"{"a":"#, "}"));
    for deep in [&arrays, &objects] {
        let call = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"m","params":{{"a":{deep}}}}}"#);
        assert!(toolcrib_mcp::fuzz::json_rpc(call.as_bytes()));
        let params = format!(r#"{{"name":"a","patch":{{"a":{deep}}}}}"#);
        let frame =
            format!(r#"{{"type":"req","id":"1","method":"source.update","params":{params}}}"#);
        assert!(!accepts("admin", frame.as_bytes()));
        assert!(!accepts("import", format!("cursor\n{{\"a\":{deep}}}").as_bytes()));
        assert!(!accepts(
            "workflow",
            format!(r#"{{"name":"w","nodes":[],"a":{deep}}}"#).as_bytes()
        ));
    }
    for deep in [&arrays, &nested("{a=", "}"), &nested("{a.", "}")] {
        assert!(!accepts("import", format!("codex\na = {deep}").as_bytes()));
    }
    assert!(!accepts("import", format!("codex\n[{}]", nested("a.", "")).as_bytes()));
}
