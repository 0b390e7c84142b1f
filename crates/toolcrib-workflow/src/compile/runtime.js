// Runs the graph and resolves to the outputs of its last nodes. Every part of `host` is optional:
// { call(id, args), fetch(url, options), secrets, log(node, level, values), trace(node, status, values) }
export default async function (args = {}, host = {}) {
  const MAX_DEPTH = 128;
  const TYPES = { string: "text", number: "number", bigint: "number", boolean: "flag", object: "record" };
  const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "list" : TYPES[typeof value]);
  const own = (record, name) => (Object.hasOwn(record, name) ? record[name] : undefined);
  const refuse = (message) => {
    throw new Error(message);
  };

  // A copy, so that no node sees another's changes. What JSON would lose or round is refused.
  function copy(value, what, depth = 0) {
    if (depth > MAX_DEPTH) refuse(`${what} contains itself or is nested too deeply`);
    if (typeof value === "object" && typeof value?.toJSON === "function") value = value.toJSON();
    const type = typeOf(value) ?? refuse(`${what} holds ${typeof value}, which JSON cannot carry`);
    if (typeof value === "number") {
      const size = Math.abs(value);
      if (!Number.isFinite(size)) refuse(`${what} holds ${value}, which JSON cannot carry`);
      if (size >= 2 ** 53 && size < 1e21) refuse(`${what} holds an integer that may be rounded: use a BigInt`);
    }
    if (type === "list") return Array.from(value, (item) => copy(item ?? null, what, depth + 1));
    if (type !== "record") return value;
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (tag !== "Object") refuse(`${what} holds an instance of ${tag}, which JSON cannot carry`);
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    return Object.fromEntries(members.map(([key, member]) => [key, copy(member, what, depth + 1)]));
  }

  function check(side, fields, record) {
    const checked = [];
    for (const { name, type, items, optional } of fields) {
      const what = `${side} ${JSON.stringify(name)}`;
      const given = own(record, name);
      if (given === undefined || (given === null && optional)) {
        if (optional) continue;
        refuse(`${what} is missing`);
      }
      const value = copy(given, what);
      if (type !== "any" && typeOf(value) !== type) refuse(`${what} must be ${type}, not ${typeOf(value)}`);
      const odd = items ? value.findIndex((item) => typeOf(item) !== items) : -1;
      if (odd >= 0) refuse(`item ${odd} of ${what} must be ${items}, not ${typeOf(value[odd])}`);
      checked.push([name, value]);
    }
    return Object.fromEntries(checked);
  }

  async function call(id, args = {}) {
    const failure = new Error(); // Made now, while the caller's line is on the stack.
    const result = await host.call(id, copy(args, `an argument of ${id}`));
    const content = result.content ?? [];
    const texts = content.filter((block) => block.type === "text").map((block) => block.text);
    const text = texts.join("\n");
    if (result.isError) throw Object.assign(failure, { message: `${id} failed: ${text}` });
    let data = result.structuredContent;
    try {
      if (data == null && /^\s*[[{]/.test(texts[0])) data = JSON.parse(texts[0]);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
    return { text, data, content };
  }

  async function performCall(node, input) {
    const given = node.inputs.map(({ name, toolField = name }) => [toolField, own(input, name)]);
    const { text, data } = await call(node.tool, { ...Object.fromEntries(given), ...node.fixed });
    const result = { text, data, ...(typeOf(data) === "record" && data) };
    if (node.failIfTruncated && result.truncated === true) {
      refuse(`${node.tool} gave only a part, and its result was cut short (truncated): ask it for more, or let this node accept a cut result`);
    }
    return Object.fromEntries(node.outputs.map(({ name, toolField = name }) => [name, own(result, toolField)]));
  }

  async function perform(node, input) {
    if (node.tool) return performCall(node, input);
    const console = {};
    for (const level of ["debug", "log", "info", "warn", "error"]) {
      console[level] = (...values) => void host.log?.(node.id, level, values);
    }
    const present = node.inputs.filter(({ name }) => Object.hasOwn(input, name));
    const given = Object.fromEntries(present.map(({ name, codeName = name }) => [codeName, input[name]]));
    const returned = await node.code(given, { console, fetch: host.fetch, secrets: host.secrets ?? {}, tools: { call } })();
    if (typeOf(returned) !== "record" || node.outputs.length === 0) return returned;
    return Object.fromEntries(node.outputs.map(({ name, codeName = name }) => [name, own(returned, codeName)]));
  }

  let failed = false;
  const runs = new Map();

  // Resolves to the node's outputs, or to undefined if it is skipped.
  async function run(node) {
    const edges = node.edges ?? [];
    const sources = await Promise.all(edges.map((edge) => runs.get(edge.source)));
    if (failed) return;
    let edge;
    try {
      const given = new Map(node.unwired.map((name) => [name, own(args, name)]));
      const closed = [];
      for (const [index, outputs] of sources.entries()) {
        edge = edges[index];
        if (!outputs || (edge.condition && !edge.condition(copy(outputs, "output"))())) {
          closed.push(edge);
          continue;
        }
        for (const { input, output, constant } of edge.feeds) {
          if (given.has(input)) refuse(`input ${JSON.stringify(input)} is fed by two open edges`);
          given.set(input, output === undefined ? constant : own(outputs, output));
        }
      }
      edge = undefined;
      const isLacking = ({ input }) => !given.has(input) && !node.inputs.find((it) => it.name === input).optional;
      const isNeeded = ({ feeds }) => feeds.length === 0 || feeds.some(isLacking);
      if (closed.some(isNeeded) || (closed.length > 0 && closed.length === edges.length)) {
        return void host.trace?.(node.id, "skipped");
      }
      const input = check("input", node.inputs, Object.fromEntries(given));
      host.trace?.(node.id, "started", input);
      const returned = (await perform(node, input)) ?? {};
      if (typeOf(returned) !== "record") refuse("the code must return a record of outputs, like { name: value }");
      const outputs = node.outputs.length > 0 ? check("output", node.outputs, returned) : copy(returned, "an output");
      host.trace?.(node.id, "done", outputs);
      return outputs;
    } catch (cause) {
      failed = true;
      throw Object.assign(new Error(`node ${JSON.stringify(node.id)} failed`, { cause }), { node: node.id, edge: edge?.id });
    }
  }

  try {
    const unknown = Object.keys(args).find((name) => !$graph.arguments.some((it) => it.name === name));
    if (unknown !== undefined) refuse(`there is no argument ${JSON.stringify(unknown)}`);
    args = check("argument", $graph.arguments, args);
  } catch (error) {
    throw Object.assign(error, { inArguments: true });
  }
  for (const node of $graph.nodes) runs.set(node.id, run(node));
  const outputs = await Promise.all(runs.values());
  const result = new Map();
  for (const [index, node] of $graph.nodes.entries()) {
    for (const [name, value] of Object.entries((node.last && outputs[index]) || {})) {
      if (result.has(name)) throw Object.assign(new Error(`another last node gave ${JSON.stringify(name)} too`), { node: node.id });
      result.set(name, value);
    }
  }
  return Object.fromEntries(result);
}
