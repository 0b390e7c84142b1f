// How the code editor behaves and looks. It keeps no history: the workflow has one undo for all.

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
} from "@codemirror/autocomplete";
import { defaultKeymap, indentWithTab } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { bracketMatching, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import {
  drawSelection,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tagHighlighter, tags } from "@lezer/highlight";

import { styleNonce } from "~/lib/nonce";

import css from "./code.module.css";

export const highlighter = tagHighlighter(
  [
    { tag: tags.keyword, class: css.keyword },
    { tag: [tags.string, tags.regexp], class: css.string },
    { tag: [tags.number, tags.bool, tags.null], class: css.literal },
    { tag: tags.function(tags.variableName), class: css.call },
    { tag: tags.function(tags.propertyName), class: css.call },
    { tag: tags.comment, class: css.comment },
  ].map((style) => ({ tag: style.tag, class: style.class ?? "" })),
);

const theme = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { flex: 1, fontFamily: "inherit", lineHeight: "20px" },
  ".cm-content": { padding: "6px 0" },
  // A line that wraps hangs, so that it does not pass for the next.
  ".cm-line": { padding: "0 8px 0 calc(8px + 4ch)", textIndent: "-4ch" },
  ".cm-line *": { textIndent: 0 },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--text-muted)" },
  ".cm-specialChar": { color: "var(--red)" },
  ".cm-gutters": { border: "none", background: "none", color: "var(--text-muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "30px", paddingRight: "6px" },
  ".cm-activeLineGutter": { background: "none" },
  "&.cm-focused .cm-activeLineGutter": { color: "var(--text)" },
  ".cm-selectionBackground": { background: "var(--pressed)" },
  "&.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: "color-mix(in srgb, var(--accent) 22%, transparent)",
  },
  "&.cm-focused .cm-matchingBracket": { background: "var(--pressed)" },
  ".cm-tooltip": {
    overflow: "hidden",
    border: "none",
    borderRadius: "var(--radius)",
    background: "var(--raised)",
    boxShadow: "var(--shadow-high)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "inherit" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "3px 8px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": {
    background: "var(--accent-wash)",
    color: "var(--accent)",
  },
  ".cm-completionDetail": { color: "var(--text-muted)", fontStyle: "normal" },
});

/** Chrome would carry the selection's colour over in an inline style, which the page's policy refuses. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    const { from, to, empty } = state.selection.main;
    if (inputType !== "insertText" || data === null || empty || state.readOnly) return false;
    const insert = () =>
      state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const handlers = state.facet(EditorView.inputHandler);
    if (!handlers.some((handle) => handle(view, from, to, data, insert))) view.dispatch(insert());
    return true;
  },
});

export const setup = [
  EditorView.cspNonce.of(styleNonce),
  EditorView.lineWrapping,
  theme,
  javascript(),
  syntaxHighlighting(highlighter),
  highlightSpecialChars({ addSpecialChars: /[\p{Cf}\p{Default_Ignorable_Code_Point}]/u }),
  drawSelection(),
  typeOverSelection,
  bracketMatching(),
  closeBrackets(),
  indentOnInput(),
  autocompletion({ icons: false }),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, { key: "Tab", run: acceptCompletion }]),
];

/** For more than an expression. Escape and then Tab leaves the editor. */
export const multiline = [lineNumbers(), highlightActiveLineGutter(), keymap.of([indentWithTab])];
