// Marks lines in the code editor, each with its message below it.

import { type EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import clsx from "clsx";

import { visible } from "~/lib/visible";

import type { Mark } from "../context";
import css from "./code.module.css";

class Message extends WidgetType {
  constructor(
    readonly text: string,
    readonly className: string,
  ) {
    super();
  }

  override eq(other: Message) {
    return other.text === this.text && other.className === this.className;
  }

  toDOM() {
    const textContent = visible(this.text);
    return Object.assign(document.createElement("div"), { className: this.className, textContent });
  }
}

function decorate({ doc }: EditorState, marks: Mark[]) {
  const ranges = marks.flatMap(({ line, message, isWarning }) => {
    if (!line) return [];
    const { from, to } = doc.line(Math.min(line, doc.lines));
    const tone = isWarning && css.warning;
    const marked = Decoration.line({
      class: clsx(css.faulty, tone),
      attributes: { "data-fault": "" },
    });
    const widget = new Message(message, clsx(css.message, tone));
    return [marked.range(from), Decoration.widget({ widget, block: true, side: 1 }).range(to)];
  });
  return Decoration.set(ranges, true);
}

export const showMarks = StateEffect.define<Mark[]>();

/** Between two checks, the marks move with the text. */
export const lineMarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(current, { effects, changes, state }) {
    const marks = effects.find((effect) => effect.is(showMarks))?.value;
    return marks ? decorate(state, marks) : current.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
