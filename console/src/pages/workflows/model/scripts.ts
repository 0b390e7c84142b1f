// Carries a field's new name into the JavaScript that uses it. A rename gives `undefined` unless it
// can see every use, since one that is missed would change the result without a word.

import {
  asKey,
  IDENTIFIER,
  isInFunction,
  isKey,
  isOutermost,
  isShorthand,
  parse,
  type Script,
  type Syntax,
} from "./syntax";

/** The parser reads these as variables, and a field cannot be bound to them. */
const UNBOUND = `arguments await enum eval implements input interface let output package private
  protected public static yield`.split(/\s+/);
/** What a field of the same name would hide. The browser has the engine's capitalised ones too. */
const GLOBALS = `atob btoa clearTimeout console decodeURI decodeURIComponent encodeURI
  encodeURIComponent escape fetch globalThis isFinite isNaN parseFloat parseInt performance
  queueMicrotask secrets setTimeout tools undefined unescape`.split(/\s+/);

const isGlobal = (name: string) =>
  GLOBALS.includes(name) || (/^[A-Z]/.test(name) && name in globalThis);

const keyOf = (member: Syntax) => member.getChild("PropertyName") ?? member.getChild("String");

/** Whether each key of a record or a pattern is written out. */
const hasPlainKeys = (record: Syntax) =>
  [...record.getChildren("Property"), ...record.getChildren("PatternProperty")].every(
    ({ firstChild: key }) =>
      /^(PropertyDefinition|PropertyName|String)$/.test(key?.name ?? "") &&
      [undefined, ":", "Equals"].includes(key?.nextSibling?.name),
  );

/** `input.a` and `const { a } = input`, but not `f(input)`, `input[key]` or `input.method()`. */
function namesItsMembers(use: Syntax) {
  const around = use.parent;
  if (around?.name === "MemberExpression" && !use.prevSibling) {
    return keyOf(around) !== null && around.parent?.name !== "CallExpression";
  }
  const pattern = use.prevSibling?.prevSibling;
  return (
    around?.name === "VariableDeclaration" &&
    pattern?.name === "ObjectPattern" &&
    hasPlainKeys(pattern)
  );
}

/** For a field that the script has as a constant, and as a member of `holder`. */
export function renameVariable(code: string, holder: "input" | "output", from: string, to: string) {
  const { textOf, uses, declarations, isLegible, rewrite } = parse(code);
  const isDeclared = (name: string) => declarations(name).length > 0;
  const isComplete =
    isLegible &&
    !isDeclared(holder) &&
    uses(holder).every(namesItsMembers) &&
    (!isDeclared(from) || declarations(from).some(isOutermost)) &&
    !(isGlobal(to) && uses(to).length > 0);
  if (!isComplete) return undefined;

  const isPlain = IDENTIFIER.test(to);
  const member = isPlain ? `${holder}.${to}` : `${holder}[${JSON.stringify(to)}]`;
  const isBound =
    isPlain && !UNBOUND.includes(to) && parse(to).parts.at(-1)?.name === "VariableName";
  const variable = isBound && !isDeclared(to) ? to : member;
  const isField = !isDeclared(from) && from !== holder;
  return rewrite((part) => {
    if (part.name === "MemberExpression" && textOf(part.firstChild) === holder) {
      return textOf(keyOf(part)) === from ? member : undefined;
    }
    if (part.firstChild || textOf(part) !== from) return;
    const patternsValue = part.parent?.parent?.nextSibling?.nextSibling;
    if (isKey(part, "PatternProperty") && textOf(patternsValue) === holder) {
      return isShorthand(part) ? `${asKey(to)}: ${from}` : asKey(to);
    }
    if (!isField) return;
    if (part.name === "VariableName") return variable;
    if (isKey(part, "Property") && !part.nextSibling) return `${from}: ${variable}`;
  });
}

/** False only where it is certain that the code does not. */
export const mayRead = (code: string, input: string) =>
  renameVariable(code, "input", input, `${input}$`) !== code;

/** For a key of the records that the code returns, or declares as `result`. */
export function renameReturnedKey(code: string, from: string, to: string) {
  const script = parse(code);
  const records = returnedRecords(script);
  if (!script.isLegible || !records.every((record) => record && hasPlainKeys(record))) return;
  const keys = records.flatMap((record) => record?.getChildren("Property") ?? []);
  const starts = (name: string) =>
    keys.filter(({ firstChild }) => script.textOf(firstChild) === name).map((key) => key.from);
  const renamed = starts(from);
  if (renamed.length > 0 && starts(to).length > 0) return;
  return script.rewrite((part) => {
    if (!isKey(part, "Property") || !renamed.includes(part.from)) return;
    return isShorthand(part) ? `${asKey(to)}: ${from}` : asKey(to);
  });
}

/** The literals that the code may return, and `undefined` for each value that is none. */
function returnedRecords({ parts, textOf, uses, declarations, endsWithReturn }: Script) {
  const inValue = (value: Syntax): (Syntax | undefined)[] => {
    const inner = value.getChildren("Expression");
    if (value.name === "ParenthesizedExpression") return inner.flatMap(inValue);
    if (value.name === "ConditionalExpression") return inner.slice(1).flatMap(inValue);
    return [value.name === "ObjectExpression" ? value : undefined];
  };
  /** Only for one that is declared with its value, and is then only returned. */
  const inVariable = (name: string) => {
    const [declaration, ...others] = declarations(name);
    const value =
      declaration?.nextSibling?.name === "Equals" && declaration.nextSibling.nextSibling;
    const isOnlyReturned = uses(name).every(
      (use) => use.parent?.name === "ReturnStatement" && !isInFunction(use),
    );
    const isPlain = declaration?.parent?.name === "VariableDeclaration" && others.length === 0;
    return value && isPlain && isOnlyReturned ? inValue(value) : [undefined];
  };
  const returned = parts
    .filter((part) => part.name === "ReturnStatement" && !isInFunction(part))
    .flatMap((statement) => statement.getChildren("Expression"))
    .flatMap((value) =>
      value.name === "VariableName" ? inVariable(textOf(value) ?? "") : inValue(value),
    );
  const givesResult = !endsWithReturn && declarations("result").length > 0;
  return givesResult ? [...returned, ...inVariable("result")] : returned;
}
