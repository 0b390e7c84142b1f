// The parts of the web platform that workflows have. Parsing and decoding are native.
(native) => {
  const string = (value) => `${value}`.toWellFormed();
  const fail = (message) => {
    throw new TypeError(message);
  };
  const pairsOf = (source) => (source[Symbol.iterator] ? [...source] : Object.entries(source));
  const base64Of = (bytes) => {
    if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength).toBase64();
    return bytes instanceof ArrayBuffer ? new Uint8Array(bytes).toBase64() : fail("expected text or bytes");
  };

  // Set by URL on its own parameters, so that each follows the other.
  const links = new WeakMap();

  class URLSearchParams {
    #pairs;
    constructor(source = "") {
      this.#pairs =
        typeof source === "object"
          ? pairsOf(source ?? []).map(([name, value]) => [string(name), string(value)])
          : native.parseQuery(string(source).replace(/^\?/, ""));
    }
    #read() {
      const url = links.get(this);
      return url ? native.parseQuery(url.search.slice(1)) : this.#pairs;
    }
    #write(pairs) {
      const url = links.get(this);
      if (url) url.search = `${new URLSearchParams(pairs)}`;
      else this.#pairs = pairs;
    }
    get size() {
      return this.#read().length;
    }
    getAll(name) {
      return this.#read().flatMap(([key, value]) => (key === string(name) ? [value] : []));
    }
    get(name) {
      return this.getAll(name)[0] ?? null;
    }
    has(name) {
      return this.get(name) !== null;
    }
    append(name, value) {
      this.#write([...this.#read(), [string(name), string(value)]]);
    }
    delete(name) {
      this.#write(this.#read().filter(([key]) => key !== string(name)));
    }
    set(name, value) {
      const pairs = this.#read();
      const first = pairs.findIndex(([key]) => key === string(name));
      const others = pairs.filter(([key]) => key !== string(name));
      this.#write(others.toSpliced(first < 0 ? others.length : first, 0, [string(name), string(value)]));
    }
    sort() {
      this.#write(this.#read().toSorted(([a], [b]) => (a < b ? -1 : +(a > b))));
    }
    entries() {
      return this.#read().map(([name, value]) => [name, value]).values();
    }
    toString() {
      return this.#read().map((pair) => pair.map((part) => native.escapeQuery(part)).join("=")).join("&");
    }
  }

  const PARTS = "href protocol username password host hostname port pathname search hash origin".split(" ");

  class URL {
    #parts;
    #parameters = new URLSearchParams();
    constructor(text, base) {
      const given = base === undefined ? [text] : [text, base];
      this.#parts = native.parseUrl(...given.map(string)) ?? fail("Invalid URL");
      links.set(this.#parameters, this);
    }
    static canParse(...given) {
      return native.parseUrl(...given.map(string)) !== undefined;
    }
    get searchParams() {
      return this.#parameters;
    }
    toString() {
      return this.href;
    }
    toJSON() {
      return this.href;
    }
    static {
      for (const [index, part] of PARTS.entries()) {
        Object.defineProperty(this.prototype, part, {
          get() {
            return this.#parts[index];
          },
          set(value) {
            this.#parts = native.changeUrl(this.href, part, string(value)) ?? fail("Invalid URL");
          },
        });
      }
    }
  }

  class Headers {
    #values = new Map();
    constructor(source = []) {
      for (const [name, value] of pairsOf(source)) this.append(name, value);
    }
    get(name) {
      return this.#values.get(string(name).toLowerCase()) ?? null;
    }
    has(name) {
      return this.get(name) !== null;
    }
    set(name, value) {
      this.#values.set(string(name).toLowerCase(), string(value).trim());
    }
    append(name, value) {
      this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
    }
    delete(name) {
      this.#values.delete(string(name).toLowerCase());
    }
    entries() {
      return this.#values.entries();
    }
  }

  for (const { prototype } of [URLSearchParams, Headers]) {
    Object.assign(prototype, {
      [Symbol.iterator]: prototype.entries,
      keys() {
        return this.entries().map(([name]) => name);
      },
      values() {
        return this.entries().map(([, value]) => value);
      },
      forEach(visit) {
        for (const [name, value] of this) visit(value, name, this);
      },
    });
  }

  class TextEncoder {
    encoding = "utf-8";
    encode(text = "") {
      return Uint8Array.fromBase64(native.encode(string(text)));
    }
  }

  class TextDecoder {
    constructor(label = "utf-8", { fatal = false } = {}) {
      this.encoding = (native.encodingName(string(label)) ?? fail(`unknown encoding ${label}`)).toLowerCase();
      this.fatal = !!fatal;
    }
    decode(bytes = new Uint8Array(), { stream } = {}) {
      if (stream) fail("decoding in pieces is not supported");
      return native.decode(base64Of(bytes), this.encoding, this.fatal) ?? fail(`the bytes are not ${this.encoding}`);
    }
  }

  // These have nothing that JSON would show, so the tag gets them refused as outputs.
  for (const type of [URLSearchParams, Headers]) type.prototype[Symbol.toStringTag] = type.name;

  async function fetch(ask, url, { method = "GET", headers, body, redirect = "follow" } = {}) {
    if (!["follow", "manual", "error"].includes(redirect)) fail("redirect must be follow, manual or error");
    headers = new Headers(headers);
    const isForm = body instanceof URLSearchParams;
    const isText = isForm || typeof body === "string";
    if (isText && !headers.has("content-type")) {
      headers.set("content-type", `${isForm ? "application/x-www-form-urlencoded" : "text/plain"};charset=UTF-8`);
    }
    body = isText ? native.encode(string(body)) : body == null ? "" : base64Of(body);
    const request = { url: string(url), method: string(method), headers: [...headers], body, redirect };
    const { body: received, ...response } = await ask("fetch", { request });
    const text = () => native.decode(received, "utf-8", false);
    return {
      ...response,
      ok: response.status >= 200 && response.status < 300,
      headers: new Headers(response.headers),
      text: async () => text(),
      json: async () => JSON.parse(text()),
      bytes: async () => Uint8Array.fromBase64(received),
      arrayBuffer: async () => Uint8Array.fromBase64(received).buffer,
    };
  }

  function show(value) {
    const expand = (_, part) => (part instanceof Map || part instanceof Set ? [...part] : part);
    try {
      return typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value, expand) : String(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }
  const format = (values) => string(values.map(show).join(" "));

  return { URL, URLSearchParams, Headers, TextEncoder, TextDecoder, fetch, format };
};
