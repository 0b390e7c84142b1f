// Reads a script's syntax tree, which knows nothing of scopes.

import { javascriptLanguage } from "@codemirror/lang-javascript";

export type Syntax = ReturnType<typeof javascriptLanguage.parser.parse>["topNode"];
export type Script = ReturnType<typeof parse>;

export const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

export const asKey = (name: string) => (IDENTIFIER.test(name) ? name : JSON.stringify(name));
export const isKey = (part: Syntax, parent: string) =>
  part.parent?.name === parent && !part.prevSibling;
export const isShorthand = (key: Syntax) => key.nextSibling?.name !== ":";

export function parse(code: string) {
  const tree = javascriptLanguage.parser.parse(code);
  const parts: Syntax[] = [];
  tree.iterate({ enter: ({ node }) => void parts.push(node) });

  /** A name as it is written, or what a string holds. */
  const textOf = (part: Syntax | null | undefined) => {
    const text = part && code.slice(part.from, part.to);
    return part?.name === "String" ? text?.slice(1, -1) : text;
  };
  const named = (name: string) => parts.filter((part) => !part.firstChild && textOf(part) === name);
  const uses = (name: string) =>
    named(name).filter(
      (part) => part.name === "VariableName" || (isKey(part, "Property") && !part.nextSibling),
    );
  return {
    parts,
    textOf,
    /** Where a variable of this name is read or set, in any scope. */
    uses,
    declarations: (name: string) =>
      named(name).filter(
        (part) =>
          part.name === "VariableDefinition" ||
          (isKey(part, "PatternProperty") && isShorthand(part)),
      ),
    /** Whether the tree shows all that the script does with a name. */
    isLegible: !parts.some((part) => part.type.isError) && uses("eval").length === 0,
    endsWithReturn: tree.topNode.getChildren("Statement").at(-1)?.name === "ReturnStatement",
    /** Replaces each part for which `change` gives a text. Those must not hold each other. */
    rewrite: (change: (part: Syntax) => string | undefined) =>
      parts.reduceRight((text, part) => {
        const next = change(part);
        return next === undefined ? text : text.slice(0, part.from) + next + text.slice(part.to);
      }, code),
  };
}

/** Whether a declaration holds for the whole script. */
export function isOutermost({ parent }: Syntax): boolean {
  if (parent?.name === "VariableDeclaration") return parent.parent?.name === "Script";
  return parent !== null && parent.name.includes("Pattern") && isOutermost(parent);
}

export const isInFunction = ({ parent }: Syntax): boolean =>
  parent !== null &&
  (/^(Function|Arrow|Method|Class)|^Property$/.test(parent.name) || isInFunction(parent));
