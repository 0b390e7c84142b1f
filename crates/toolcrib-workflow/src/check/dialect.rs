//! Syntax that the parser lets through and the engine refuses.

use oxc_semantic::{AstNode, Semantic};
use oxc_span::{GetSpan, Span};

/// The offset of the first unsupported construct, and its name for the message.
pub(super) fn first_unsupported(semantic: &Semantic<'_>) -> Option<(u32, String)> {
    let found = semantic.nodes().iter().filter_map(|node| {
        let what = if node.kind().as_decorator().is_some() {
            "decorators".to_owned()
        } else if node.kind().as_accessor_property().is_some() {
            "`accessor`".to_owned()
        } else if node.kind().as_method_definition().is_some_and(|method| method.optional)
            || node.kind().as_property_definition().is_some_and(|field| field.optional)
        {
            "`?` after a member of a class".to_owned()
        } else {
            format!("`{}` before this member of a class", stray_modifier(semantic, node)?)
        };
        Some((node.span().start, what))
    });
    found.min()
}

/// Finds a modifier that JavaScript lacks, such as TypeScript's `private`. The parser drops some of
/// these, so this searches the text.
fn stray_modifier<'a>(semantic: &Semantic<'a>, node: &AstNode<'a>) -> Option<&'a str> {
    let (key, is_static, modifier) = if let Some(method) = node.kind().as_method_definition() {
        let modifiers = [
            (method.kind.is_get(), "get"),
            (method.kind.is_set(), "set"),
            (method.value.r#async, "async"),
        ];
        let modifier = modifiers.into_iter().find_map(|(holds, word)| holds.then_some(word));
        method.decorators.is_empty().then_some((&method.key, method.r#static, modifier))?
    } else {
        let field = node.kind().as_property_definition()?;
        field.decorators.is_empty().then_some((&field.key, field.r#static, None))?
    };
    let mut expected = is_static.then_some("static").into_iter().chain(modifier);
    let before_key = Span::new(node.span().start, key.span().start);
    words(semantic, before_key).find(|word| expected.next() != Some(word))
}

/// The words in `span` that are outside comments.
fn words<'a>(semantic: &Semantic<'a>, span: Span) -> impl Iterator<Item = &'a str> {
    let source = semantic.source_text();
    let mut start = span.start;
    let mut pieces = Vec::new();
    for comment in semantic.comments_range(span.start..span.end) {
        pieces.push(Span::new(start, comment.span.start).source_text(source));
        start = comment.span.end;
    }
    pieces.push(Span::new(start, span.end).source_text(source));
    let is_gap = |letter: char| !letter.is_ascii_alphabetic();
    let words = pieces.into_iter().flat_map(move |piece| piece.split(is_gap));
    words.filter(|word| !word.is_empty())
}
