//! `text.matches(pattern)`. CEL's own compiles its pattern anew for every text, at any cost.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use cel::IdedExpr;
use cel::common::ast::Expr;
use regex::{Regex, RegexBuilder, regex};
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;
use regex_syntax::hir::{Hir, HirKind};

use super::budget::{Exhausted, spend};
use super::errors;
use super::syntax::{nodes, string};

/// A pattern from a call is compiled within each of these in turn, at a step for each byte.
const SIZE_LIMITS: [usize; 3] = [64 << 10, 1 << 20, MAX_COMPILED_BYTES];
const MAX_COMPILED_BYTES: usize = 10 << 20;
const STEPS_PER_PATTERN_BYTE: usize = 256;
/// Folding the case of one class can visit every character of Unicode, whatever the size limit.
const STEPS_PER_FOLDED_CLASS: usize = 500_000;
const POSITIONS_PER_STEP: usize = 4;
/// A search that could take more steps than this first tries an automaton of as many bytes.
const MAX_AUTOMATON_BYTES: usize = 1 << 20;

type Compiled = Result<Arc<Matcher>, regex::Error>;

#[derive(Debug)]
struct Matcher {
    regex: Regex,
    /// At worst, a search tries each of these at each byte of the text.
    positions: usize,
    automaton: OnceLock<Option<DFA>>,
}

impl Matcher {
    fn is_match(&self, text: &str) -> Result<bool, Exhausted> {
        spend(text.len() / 4)?;
        let at_worst = text.len().saturating_mul(self.positions) / POSITIONS_PER_STEP;
        if at_worst > MAX_AUTOMATON_BYTES {
            spend(MAX_AUTOMATON_BYTES)?;
            if let Some(is_match) = self.in_one_pass(text) {
                return Ok(is_match);
            }
        }
        spend(at_worst)?;
        Ok(self.regex.is_match(text))
    }

    /// `None` if the automaton outgrows its size on this text, which few patterns make it do.
    fn in_one_pass(&self, text: &str) -> Option<bool> {
        let automaton = self.automaton.get_or_init(|| {
            let config =
                DFA::config().cache_capacity(MAX_AUTOMATON_BYTES).unicode_word_boundary(true);
            DFA::builder()
                .configure(config.minimum_cache_clear_count(Some(0)))
                .build(self.regex.as_str())
                .ok()
        });
        let automaton = automaton.as_ref()?;
        let found = automaton
            .try_search_fwd(&mut automaton.create_cache(), &Input::new(text).earliest(true));
        Some(found.ok()?.is_some())
    }
}

/// The patterns that a condition spells out.
#[derive(Clone, Debug, Default)]
pub(super) struct Patterns(Option<Arc<HashMap<String, Compiled>>>);

thread_local! {
    /// Those of the condition that is being evaluated, and those that it has got from the call.
    static IN_USE: RefCell<(Patterns, HashMap<String, Compiled>)> = RefCell::default();
}

impl Patterns {
    pub(super) fn of(expression: &IdedExpr) -> Self {
        let given: Vec<_> = given_to_matches(expression).collect();
        // As in `["a", "b"].exists(p, args.path.matches(p))`.
        let has_variable = given.iter().any(|pattern| string(pattern).is_none());
        let listed = nodes(expression).filter(|_| has_variable).flat_map(|node| match &node.expr {
            Expr::List(list) => list.elements.as_slice(),
            _ => &[],
        });
        let texts = given.iter().copied().chain(listed).filter_map(string);
        let compiled = texts.map(|text| (text.to_owned(), compile(text, MAX_COMPILED_BYTES)));
        Self((!given.is_empty()).then(|| Arc::new(compiled.collect())))
    }

    /// Why the first literal pattern in `expression` that is not valid is not.
    pub(super) fn fault(&self, expression: &IdedExpr) -> Option<String> {
        given_to_matches(expression).filter_map(string).find_map(|pattern| {
            let cause = errors::pattern(self.get(pattern)?.as_ref().err()?);
            Some(format!("`{pattern:.100}` is no regular expression: {cause}"))
        })
    }

    /// Lets [`matches()`] find them during `evaluate`.
    pub(super) fn during<T>(&self, evaluate: impl FnOnce() -> T) -> T {
        if self.0.is_none() {
            return evaluate();
        }
        IN_USE.set((self.clone(), HashMap::new()));
        scopeguard::defer! { IN_USE.take(); }
        evaluate()
    }

    fn get(&self, pattern: &str) -> Option<&Compiled> {
        self.0.as_ref()?.get(pattern)
    }
}

fn given_to_matches(expression: &IdedExpr) -> impl Iterator<Item = &IdedExpr> {
    nodes(expression).filter_map(|node| match &node.expr {
        Expr::Call(call) if call.func_name == "matches" => call.args.last(),
        _ => None,
    })
}

pub(super) fn matches(text: &str, pattern: &str) -> Result<bool, String> {
    let compiled = IN_USE.with_borrow_mut(|(own, met)| -> Result<_, Exhausted> {
        if let Some(known) = own.get(pattern).or_else(|| met.get(pattern)) {
            return Ok(known.clone());
        }
        let compiled = compile_within_budget(pattern)?;
        met.insert(pattern.to_owned(), compiled.clone());
        Ok(compiled)
    })?;
    Ok(compiled.map_err(|error| errors::pattern(&error))?.is_match(text)?)
}

fn compile_within_budget(pattern: &str) -> Result<Compiled, Exhausted> {
    let classes = regex!(r"\[|\\[pP]").find_iter(pattern);
    let folded = if regex!(r"\(\?[a-zA-Z]*i").is_match(pattern) { classes.count() } else { 0 };
    let parsing = pattern.len() * STEPS_PER_PATTERN_BYTE + folded * STEPS_PER_FOLDED_CLASS;
    let mut compiled = Err(regex::Error::CompiledTooBig(0));
    for limit in SIZE_LIMITS {
        if matches!(compiled, Err(regex::Error::CompiledTooBig(_))) {
            spend(limit + parsing)?;
            compiled = compile(pattern, limit);
        }
    }
    Ok(compiled)
}

fn compile(pattern: &str, size_limit: usize) -> Compiled {
    let regex = RegexBuilder::new(pattern).size_limit(size_limit).build()?;
    let positions = regex_syntax::parse(pattern).as_ref().map_or(usize::MAX, positions);
    Ok(Arc::new(Matcher { regex, positions, automaton: OnceLock::new() }))
}

/// How many characters a pattern names, with its repetitions written out.
fn positions(pattern: &Hir) -> usize {
    let inner = pattern.kind().subs().iter().map(positions).fold(0, usize::saturating_add);
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(_) | HirKind::Look(_) => 1,
        HirKind::Repetition(each) => {
            inner.saturating_mul(each.max.unwrap_or(each.min).max(1) as usize)
        }
        _ => inner,
    }
}
