// Prepares a fresh engine: exact integers, timers, and the line to the gateway.
// It is loaded for every run, so whatever can wait is in web.js.
export default (send, markRunning, loadWeb) => {
  const MAX_TRACED_LENGTH = 1 << 20;
  const { parse, stringify, rawJSON } = JSON;
  const now = () => performance.now();
  const tell = (message) => send(stringify(message) + "\n");

  // An integer that a number cannot hold is read as a BigInt and written with all its digits.
  const parseExactly = (JSON.parse = (text, reviver) => {
    if (!/\d{16}/.test((text = `${text}`))) return parse(text, reviver);
    return parse(text, function (key, value, context) {
      const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source);
      if (isRounded) value = BigInt(context.source);
      return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
    });
  });
  BigInt.prototype.toJSON = function () {
    return rawJSON(`${this}`);
  };

  let loaded;
  const web = () => (loaded ??= loadWeb());
  for (const name of ["URL", "URLSearchParams", "TextEncoder", "TextDecoder", "Headers"]) {
    Object.defineProperty(globalThis, name, { get: () => web()[name], configurable: true });
  }

  let lastId = 0;
  const timers = new Map();
  globalThis.setTimeout = (callback, delay, ...values) => {
    if (typeof callback !== "function") throw new TypeError("setTimeout needs a function");
    timers.set(++lastId, { id: lastId, due: now() + Math.max(+delay || 0, 0), callback, values });
    return lastId;
  };
  globalThis.clearTimeout = (id) => void timers.delete(id);

  const requests = new Map();
  const ask = (kind, request) => {
    const error = new Error(); // Made now, while the caller's line is on the stack.
    const id = ++lastId;
    tell({ [kind]: { id, ...request } });
    return new Promise((resolve, reject) => requests.set(id, { resolve, reject, error }));
  };

  const running = [];
  return {
    running,
    async start(workflow, args, secrets, isTraced) {
      const small = (text) => (text?.length <= MAX_TRACED_LENGTH ? text : undefined);
      const host = {
        secrets: Object.freeze(parse(secrets)),
        call: (tool, args) => ask("call", { tool: `${tool}`.toWellFormed(), arguments: args }),
        fetch: (url, options) => web().fetch(ask, url, options),
        log(node, level, values) {
          if (isTraced) tell({ log: { node, level, text: small(web().format(values)) } });
        },
        trace(node, stage, values) {
          if (stage === "started") running.push(node);
          if (stage === "done") running.splice(running.indexOf(node), 1);
          markRunning(running[running.length - 1]);
          if (isTraced) tell({ progress: { node, stage, values: small(stringify(values)) && values } });
        },
      };
      return stringify(await workflow(parseExactly(args), host));
    },
    answer(id, isOk, text) {
      const { resolve, reject, error } = requests.get(id);
      requests.delete(id);
      if (isOk) resolve(parseExactly(text));
      else reject(Object.assign(error, { message: text }));
    },
    // Fires a timer that is due. Gives the milliseconds that may pass idly, or -1 if nothing can happen.
    tick() {
      let next;
      for (const timer of timers.values()) if (!next || timer.due < next.due) next = timer;
      if (!next) return requests.size > 0 ? Infinity : -1;
      const wait = next.due - now();
      if (wait > 0) return wait;
      timers.delete(next.id);
      (0, next.callback)(...next.values);
      return 0;
    },
  };
};
