/** `files__write_file` is how `files.write_file` is advertised, with `_` for each unsafe character. */
const folded = (text: string) => text.replace(/[^a-z\d-]+/g, "_");

/** The items in whose text every word of `query` occurs. */
export function search<T>(items: T[], query: string, textOf: (item: T) => string): T[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return items;
  return items.filter((item) => {
    const text = textOf(item).toLowerCase();
    const isAdvertised = (word: string) =>
      /^[\w-]+__[\w-]*$/.test(word) && folded(text).includes(folded(word));
    return words.every((word) => text.includes(word) || isAdvertised(word));
  });
}
