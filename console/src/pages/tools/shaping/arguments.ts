// The arguments of a tool that can be fixed.

import type { Tool } from "~/api/schema";
import { isObject } from "~/lib/json";
import { type Property, propertiesOf, resolved } from "~/lib/jsonSchema";

/** The schema is a stranger's, and can nest without end. */
const MAX_DEPTH = 8;

/** As the gateway finds them: also behind the schema's own `$ref`, and in its branches. */
export function argumentsOf({ unshaped, definition }: Tool): Property[] {
  const own = unshaped ?? definition;
  const root = isObject(own) && isObject(own.inputSchema) ? own.inputSchema : {};
  const within = (schema: unknown, depth: number): Property[] => {
    if (!isObject(schema) || depth > MAX_DEPTH) return [];
    const branches = [schema.allOf, schema.anyOf, schema.oneOf].flat();
    return [
      ...propertiesOf({ $defs: root.$defs, definitions: root.definitions, ...schema }),
      ...branches.flatMap((branch) => within(branch, depth + 1)),
    ];
  };
  const byName = Map.groupBy(within(resolved(root), 0), ({ name }) => name);
  return [...byName.values()].flatMap((alike) => alike.slice(0, 1));
}

/** Its key in the source's `tools`. In a client's view, `name` is the advertised one. */
export const ownNameOf = ({ id, source }: Tool) => id.slice(source.length + 1);
