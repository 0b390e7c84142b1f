//! Reads a condition as comparisons, far enough to tell that two can never both hold.

use oxc_ast::ast::{
    BinaryOperator, ExportDefaultDeclarationKind, Expression, LogicalOperator, Program, Statement,
    UnaryOperator,
};
use oxc_span::GetSpan;

/// How one value can stand to another, as bits.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;
const ANY: u8 = LESS | EQUAL | GREATER | UNORDERED;

/// That the expression `left` stands to `right` in one of the ways in `relations`.
#[derive(Clone, PartialEq)]
pub(crate) struct Claim {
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

impl Claim {
    /// One that says nothing of any other.
    pub(super) fn opaque(name: &str) -> Self {
        // No expression starts with a bracket that closes.
        Self { left: format!("){name}"), right: Operand::Truthy, relations: EQUAL }
    }

    pub(super) fn is_impossible(&self) -> bool {
        self.relations == 0
    }

    /// For two claims about the outputs of one node.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        let are_within =
            |own: u8, others: u8| self.relations & !own == 0 && other.relations & !others == 0;
        self.left == other.left
            && match (&self.right, &other.right) {
                (a, b) if a == b => self.relations & other.relations == 0,
                (Operand::Number(a), Operand::Number(b)) if a < b => {
                    are_within(LESS | EQUAL, EQUAL | GREATER)
                }
                (Operand::Number(_), Operand::Number(_)) => {
                    are_within(EQUAL | GREATER, LESS | EQUAL)
                }
                (Operand::Text(_), Operand::Text(_)) | (Operand::Flag(_), Operand::Flag(_)) => {
                    are_within(EQUAL, EQUAL)
                }
                _ => false,
            }
    }
}

/// Claims that all hold exactly when the expression that a framed condition returns is true.
pub(super) fn of_condition(program: &Program<'_>) -> Vec<Claim> {
    let mut claims = Vec::new();
    if let [Statement::ExportDefaultDeclaration(export)] = program.body.as_slice()
        && let ExportDefaultDeclarationKind::FunctionDeclaration(function) = &export.declaration
        && let Some(body) = &function.body
        && let [Statement::ReturnStatement(returned)] = body.statements.as_slice()
        && let Some(condition) = &returned.argument
    {
        collect(condition, true, program.source_text, &mut claims);
    }
    claims
}

fn collect(expression: &Expression<'_>, is_true: bool, source: &str, claims: &mut Vec<Claim>) {
    let mut claim = |left: &Expression<'_>, right, relations: u8| {
        let relations = if is_true { relations } else { ANY & !relations };
        claims.push(Claim { left: text_of(left, source), right, relations });
    };
    let both = if is_true { LogicalOperator::And } else { LogicalOperator::Or };
    match expression.without_parentheses() {
        Expression::UnaryExpression(not) if not.operator == UnaryOperator::LogicalNot => {
            collect(&not.argument, !is_true, source, claims);
        }
        Expression::LogicalExpression(pair) if pair.operator == both => {
            collect(&pair.left, is_true, source, claims);
            collect(&pair.right, is_true, source, claims);
        }
        Expression::BooleanLiteral(flag) => {
            claim(expression, Operand::Truthy, if flag.value { ANY } else { 0 });
        }
        Expression::BinaryExpression(comparison) => match relations_of(comparison.operator) {
            Some(relations) => {
                claim(&comparison.left, operand(&comparison.right, source), relations);
            }
            None => claim(expression, Operand::Truthy, EQUAL),
        },
        _ => claim(expression, Operand::Truthy, EQUAL),
    }
}

fn relations_of(operator: BinaryOperator) -> Option<u8> {
    Some(match operator {
        BinaryOperator::Equality | BinaryOperator::StrictEquality => EQUAL,
        BinaryOperator::Inequality | BinaryOperator::StrictInequality => ANY & !EQUAL,
        BinaryOperator::LessThan => LESS,
        BinaryOperator::LessEqualThan => LESS | EQUAL,
        BinaryOperator::GreaterThan => GREATER,
        BinaryOperator::GreaterEqualThan => GREATER | EQUAL,
        _ => return None,
    })
}

fn operand(expression: &Expression<'_>, source: &str) -> Operand {
    match expression.without_parentheses() {
        Expression::NumericLiteral(number) => Operand::Number(number.value),
        Expression::StringLiteral(text) => Operand::Text(text.value.as_str().to_owned()),
        Expression::BooleanLiteral(flag) => Operand::Flag(flag.value),
        other => Operand::Expression(text_of(other, source)),
    }
}

fn text_of(expression: &Expression<'_>, source: &str) -> String {
    let text = expression.without_parentheses().span().source_text(source);
    text.strip_prefix("output.").unwrap_or(text).to_owned()
}
