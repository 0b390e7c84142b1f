import type { Completion, CompletionContext } from "@codemirror/autocomplete";
import { completionPath, javascriptLanguage } from "@codemirror/lang-javascript";
import { EditorState, Transaction } from "@codemirror/state";
import { EditorView, placeholder as showPlaceholder } from "@codemirror/view";
import clsx from "clsx";
import { useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";

import type { Mark } from "../context";
import css from "./code.module.css";
import { lineMarks, showMarks } from "./faults";
import { multiline, setup } from "./setup";

/** The names in scope, and the members of some of them. */
export type Scope = (Completion & { members?: Completion[] })[];

interface Props {
  label: string;
  value: string;
  size: "expression" | "body" | "fill";
  placeholder?: string;
  scope?: Scope;
  /** Those that name a line are shown on it. */
  marks?: Mark[];
  /** Without it, the code can only be read. */
  onValue?: (value: string) => void;
}

export function CodeEditor(props: Props) {
  const { label, value, size, placeholder = "", scope = [], marks = [], onValue } = props;
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const readOnly = !onValue;

  const tell = useEffectEvent((text: string) => onValue?.(text));
  const complete = useEffectEvent((context: CompletionContext) => {
    const { path, name } = completionPath(context) ?? {};
    if (!path || name === undefined || path.length > 1) return null;
    const options = path.length === 0 ? scope : scope.find((it) => it.label === path[0])?.members;
    return options ? { from: context.pos - name.length, options, validFor: /^[\w$]*$/ } : null;
  });

  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: host.current ?? undefined,
      extensions: [
        setup,
        lineMarks,
        size === "expression" ? [] : multiline,
        showPlaceholder(placeholder),
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        javascriptLanguage.data.of({ autocomplete: (it: CompletionContext) => complete(it) }),
        EditorView.updateListener.of(({ transactions, state }) => {
          const isTyped = (it: Transaction) => it.docChanged && !it.annotation(Transaction.remote);
          if (transactions.some(isTyped)) tell(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label, size, placeholder, readOnly]);

  useLayoutEffect(() => {
    if (view.current) follow(view.current, value.replace(/\r\n?/g, "\n"));
  });

  // The list is a new one at each render, so it is what it says that counts.
  const said = JSON.stringify(marks);
  const mark = useEffectEvent(() => view.current?.dispatch({ effects: showMarks.of(marks) }));
  useEffect(() => mark(), [said]);

  return <div ref={host} className={clsx(css.editor, css[size], "mono")} />;
}

/** Replaces only what differs, so that after an undo the cursor is where the change was. */
function follow(view: EditorView, text: string) {
  const shown = view.state.doc.toString();
  if (shown === text) return;
  const shorter = Math.min(shown.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && shown[head] === text[head]) head++;
  while (head + tail < shorter && shown.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const end = text.length - tail;
  view.dispatch({
    changes: { from: head, to: shown.length - tail, insert: text.slice(head, end) },
    selection: view.hasFocus ? { anchor: end } : undefined,
    annotations: Transaction.remote.of(true),
  });
}
