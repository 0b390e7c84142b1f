// One press does one thing. The second click of a double click lands on whatever the first has
// brought there, such as the next row or a dialog's button, and a held key repeats.

const ACTS = "button, a, [role^=menuitem]";

/** A control that is meant to be pressed again and again, such as Undo, has `data-repeats`. */
const actsOnce = (target: EventTarget | null, selector: string) =>
  target instanceof Element && target.closest(selector) && !target.closest("[data-repeats]");

export function ignoreRepeatedPresses() {
  const ignore = (event: Event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onClick = (event: MouseEvent) => {
    if (event.detail > 1 && actsOnce(event.target, `${ACTS}, label`)) ignore(event);
  };
  const onKey = (event: KeyboardEvent) => {
    if (!event.repeat || event.key !== "Enter") return;
    if (actsOnce(event.target, `${ACTS}, input`)) ignore(event);
  };
  addEventListener("click", onClick, true);
  addEventListener("keydown", onKey, true);
}
