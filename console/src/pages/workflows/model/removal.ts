// Removing nodes and edges, and what that does to the inputs that they fed.

import { byId, type Definition, fieldsOf, isTool, nameInCode, nameOf } from "./definition";
import { remove, type Selection } from "./edits";
import { removeField } from "./fields";
import { mayRead } from "./scripts";
import { feedsOf } from "./wiring";

/** An input that is left unfed goes too if its code does not read it, or else is a new argument. */
export function removeWithInputs(before: Definition, selection: Selection) {
  let after = remove(selection)(before);
  const newArguments = new Set<string>();
  for (const node of after.nodes) {
    const isFed = (definition: Definition, input: string) =>
      feedsOf(definition, node, input).length > 0;
    // From the last, so that the others keep their places.
    for (const [index, input] of [...fieldsOf(node, "inputs").entries()].reverse()) {
      if (!isFed(before, nameOf(input)) || isFed(after, nameOf(input))) continue;
      if (isTool(node) || mayRead(node.data?.code ?? "", nameInCode(input))) {
        newArguments.add(nameOf(input));
      } else {
        after = removeField(byId(after.nodes, node.id) ?? node, "inputs", index)(after);
      }
    }
  }
  return { after, newArguments: [...newArguments].sort() };
}
