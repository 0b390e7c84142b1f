import { toast } from "~/ui/toast";

import { useEditor } from "./context";
import type { Selection } from "./model/edits";
import { removeWithInputs } from "./model/removal";

/** Removes nodes and edges, and says so if the tool takes more for that. */
export function useRemove() {
  const { definition, edit } = useEditor();
  return (selection: Selection) => {
    const { after, newArguments } = removeWithInputs(definition, selection);
    edit(() => after);
    if (newArguments.length === 0) return;
    const what = newArguments.length === 1 ? "is now an argument" : "are now arguments";
    toast(`Removed. ${newArguments.join(", ")} ${what} of the tool.`);
  };
}
