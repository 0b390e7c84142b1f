/** Control, bidirectional and invisible characters. Tabs and line feeds are left alone. */
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Spells out the characters with which a stranger's text could hide or reorder itself. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => character.split("").map(escape).join(""));
}
