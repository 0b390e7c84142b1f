//! Reads a condition as comparisons, far enough to tell that two can never both hold.

use oxc_ast::ast::{
    BinaryOperator, ExportDefaultDeclarationKind, Expression, LogicalOperator, Program, Statement,
    UnaryOperator,
};
use oxc_span::GetSpan;

// How two values can compare, as bits. The bit 4 is for none of these, as with `NaN`.
const LESS: u8 = 1;
const GREATER: u8 = 2;
/// Both `<=` and `>=`, and not `==`, like `null` and `0`.
const TIED: u8 = 8;
/// `===`, and tied.
const SAME: u8 = 16;
/// Only `==`, and tied, like `"5"` and `5`.
const COERCED: u8 = 32;
/// `SAME` and `COERCED` for values without an order, like `undefined`.
const SAME_UNORDERED: u8 = 64;
const COERCED_UNORDERED: u8 = 128;

const EQUAL: u8 = SAME | SAME_UNORDERED;
const LOOSELY_EQUAL: u8 = EQUAL | COERCED | COERCED_UNORDERED;
const LEVEL: u8 = TIED | SAME | COERCED;
const ANY: u8 = u8::MAX;

/// Says that `left` and `right` compare as one of the bits in `relations`.
#[derive(Clone, PartialEq)]
pub(crate) struct Predicate {
    left: String,
    right: Operand,
    relations: u8,
}

#[derive(Clone, PartialEq)]
enum Operand {
    /// Equal to whatever counts as true.
    Truthy,
    Number(f64),
    Text(String),
    Flag(bool),
    Expression(String),
}

impl Predicate {
    /// A predicate that is independent of all others.
    pub(super) fn opaque(name: &str) -> Self {
        // No expression starts with `)`, so this equals no real predicate.
        Self { left: format!("){name}"), right: Operand::Truthy, relations: EQUAL }
    }

    pub(super) fn is_impossible(&self) -> bool {
        self.relations == 0
    }

    /// For two predicates about the outputs of one node.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        const AT_MOST: u8 = LESS | TIED | LOOSELY_EQUAL;
        const AT_LEAST: u8 = GREATER | TIED | LOOSELY_EQUAL;
        let are_within =
            |own: u8, others: u8| self.relations & !own == 0 && other.relations & !others == 0;
        self.left == other.left
            && match (&self.right, &other.right) {
                (a, b) if a == b => self.relations & other.relations == 0,
                (Operand::Number(a), Operand::Number(b)) if a < b => are_within(AT_MOST, AT_LEAST),
                (Operand::Number(_), Operand::Number(_)) => are_within(AT_LEAST, AT_MOST),
                // The number 1 is `==` to both "1" and "01".
                (Operand::Text(a), Operand::Text(b)) if may_be_number(a) && may_be_number(b) => {
                    are_within(EQUAL, LOOSELY_EQUAL) || are_within(LOOSELY_EQUAL, EQUAL)
                }
                (Operand::Text(_), Operand::Text(_)) | (Operand::Flag(_), Operand::Flag(_)) => {
                    are_within(LOOSELY_EQUAL, LOOSELY_EQUAL)
                }
                _ => false,
            }
    }
}

fn may_be_number(text: &str) -> bool {
    !text.starts_with(|first: char| first.is_ascii_alphabetic()) || text.starts_with("Infinity")
}

/// Predicates that all hold exactly when the expression that a framed condition returns is true.
pub(super) fn of_condition(program: &Program<'_>) -> Vec<Predicate> {
    let mut predicates = Vec::new();
    if let [Statement::ExportDefaultDeclaration(export)] = program.body.as_slice()
        && let ExportDefaultDeclarationKind::FunctionDeclaration(function) = &export.declaration
        && let Some(body) = &function.body
        && let [Statement::ReturnStatement(returned)] = body.statements.as_slice()
        && let Some(condition) = &returned.argument
    {
        collect(condition, true, program.source_text, &mut predicates);
    }
    predicates
}

fn collect(
    expression: &Expression<'_>,
    is_true: bool,
    source: &str,
    predicates: &mut Vec<Predicate>,
) {
    let mut predicate = |left: &Expression<'_>, right, relations: u8| {
        let relations = if is_true { relations } else { !relations };
        predicates.push(Predicate { left: text_of(left, source), right, relations });
    };
    let both = if is_true { LogicalOperator::And } else { LogicalOperator::Or };
    match expression.without_parentheses() {
        Expression::UnaryExpression(not) if not.operator == UnaryOperator::LogicalNot => {
            collect(&not.argument, !is_true, source, predicates);
        }
        Expression::LogicalExpression(pair) if pair.operator == both => {
            collect(&pair.left, is_true, source, predicates);
            collect(&pair.right, is_true, source, predicates);
        }
        Expression::BooleanLiteral(flag) => {
            predicate(expression, Operand::Truthy, if flag.value { ANY } else { 0 });
        }
        Expression::BinaryExpression(pair) if let Some(relations) = relations_of(pair.operator) => {
            let (left, right, relations) = match operand(&pair.left, source) {
                Operand::Expression(_) => (&pair.left, &pair.right, relations),
                _ => (&pair.right, &pair.left, mirrored(relations)),
            };
            predicate(left, operand(right, source), relations);
        }
        _ => predicate(expression, Operand::Truthy, EQUAL),
    }
}

fn relations_of(operator: BinaryOperator) -> Option<u8> {
    Some(match operator {
        BinaryOperator::StrictEquality => EQUAL,
        BinaryOperator::StrictInequality => !EQUAL,
        BinaryOperator::Equality => LOOSELY_EQUAL,
        BinaryOperator::Inequality => !LOOSELY_EQUAL,
        BinaryOperator::LessThan => LESS,
        BinaryOperator::LessEqualThan => LESS | LEVEL,
        BinaryOperator::GreaterThan => GREATER,
        BinaryOperator::GreaterEqualThan => GREATER | LEVEL,
        _ => return None,
    })
}

/// The relations with the operands swapped.
fn mirrored(relations: u8) -> u8 {
    let is_one_sided = (relations & LESS == 0) != (relations & GREATER == 0);
    if is_one_sided { relations ^ (LESS | GREATER) } else { relations }
}

fn operand(expression: &Expression<'_>, source: &str) -> Operand {
    match expression.without_parentheses() {
        Expression::NumericLiteral(number) => Operand::Number(number.value),
        Expression::UnaryExpression(minus)
            if minus.operator == UnaryOperator::UnaryNegation
                && let Expression::NumericLiteral(number) = &minus.argument =>
        {
            Operand::Number(-number.value)
        }
        Expression::StringLiteral(text) => Operand::Text(text.value.as_str().to_owned()),
        Expression::BooleanLiteral(flag) => Operand::Flag(flag.value),
        other => Operand::Expression(text_of(other, source)),
    }
}

fn text_of(expression: &Expression<'_>, source: &str) -> String {
    let text = expression.without_parentheses().span().source_text(source);
    text.strip_prefix("output.").unwrap_or(text).to_owned()
}
