// Carries a field's new name into the JavaScript that uses it. What is not plainly the field is left
// alone, and the gateway then warns of the old name.

import { javascriptLanguage } from "@codemirror/lang-javascript";

type Syntax = ReturnType<typeof javascriptLanguage.parser.parse>["topNode"];

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
/** The parser reads these as variables, and a field cannot be bound to them. */
const UNBOUND = `arguments await enum eval implements input interface let output package private
  protected public static yield`.split(/\s+/);
const FUNCTION = /^(Function|Arrow|Method|Class)|^Property$/;

function partsOf(code: string) {
  const parts: Syntax[] = [];
  javascriptLanguage.parser.parse(code).iterate({ enter: ({ node }) => void parts.push(node) });
  return parts;
}

/** Replaces each part for which `change` gives a text. Those must not hold each other. */
function rewrite(code: string, parts: Syntax[], change: (part: Syntax) => string | undefined) {
  return parts.reduceRight((text, part) => {
    const next = change(part);
    return next === undefined ? text : text.slice(0, part.from) + next + text.slice(part.to);
  }, code);
}

/** A name as it is written, or what a string holds. */
function textOf(code: string, part: Syntax | null | undefined) {
  const text = part && code.slice(part.from, part.to);
  return part?.name === "String" ? text?.slice(1, -1) : text;
}

const asKey = (name: string) => (IDENTIFIER.test(name) ? name : JSON.stringify(name));
const isKey = (part: Syntax, parent: string) => part.parent?.name === parent && !part.prevSibling;
const isShorthand = (key: Syntax) => key.nextSibling?.name !== ":";

/** For a field that the script has as a constant, and as a member of `holder`. */
export function renameVariable(code: string, holder: "input" | "output", from: string, to: string) {
  const parts = partsOf(code);
  const declares = (name: string) =>
    parts.some(
      (part) =>
        textOf(code, part) === name &&
        (part.name === "VariableDefinition" ||
          (isKey(part, "PatternProperty") && isShorthand(part))),
    );
  const isPlain = IDENTIFIER.test(to);
  const member = isPlain ? `${holder}.${to}` : `${holder}[${JSON.stringify(to)}]`;
  const isBound = isPlain && !UNBOUND.includes(to) && partsOf(to).at(-1)?.name === "VariableName";
  const variable = isBound && !declares(to) ? to : member;
  const isField = !declares(from) && from !== holder;

  return rewrite(code, parts, (part) => {
    if (part.name === "MemberExpression" && textOf(code, part.firstChild) === holder) {
      const key = part.getChild("PropertyName") ?? part.getChild("String");
      return textOf(code, key) === from ? member : undefined;
    }
    if (part.firstChild || textOf(code, part) !== from) return;
    if (
      isKey(part, "PatternProperty") &&
      textOf(code, part.parent?.parent?.nextSibling?.nextSibling) === holder
    ) {
      return isShorthand(part) ? `${asKey(to)}: ${from}` : asKey(to);
    }
    if (!isField) return;
    if (part.name === "VariableName") return variable;
    if (isKey(part, "Property") && !part.nextSibling) return `${from}: ${variable}`;
  });
}

/** For a key of the records that the code returns, or declares as `result`. */
export function renameReturnedKey(code: string, from: string, to: string) {
  const isOutputs = (value: Syntax | null | undefined): boolean => {
    const around = value?.parent;
    if (!around) return false;
    if (/^(Parenthesized|Conditional)Expression$/.test(around.name)) return isOutputs(around);
    const isResult = textOf(code, value.prevSibling?.prevSibling) === "result";
    return (around.name === "ReturnStatement" || isResult) && !isInFunction(around);
  };
  return rewrite(code, partsOf(code), (part) => {
    if (!isKey(part, "Property") || textOf(code, part) !== from) return;
    if (isOutputs(part.parent?.parent))
      return isShorthand(part) ? `${asKey(to)}: ${from}` : asKey(to);
  });
}

const isInFunction = ({ parent }: Syntax): boolean =>
  parent !== null && (FUNCTION.test(parent.name) || isInFunction(parent));
