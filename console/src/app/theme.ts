import { Store } from "~/lib/store";

export const THEMES = ["system", "light", "dark"] as const;
type Theme = (typeof THEMES)[number];

const KEY = "toolcrib.theme";

export const theme = new Store(THEMES.find((it) => it === localStorage.getItem(KEY)) ?? "system");

export function applyTheme(choice: Theme = theme.get()) {
  document.documentElement.dataset.theme = choice;
  localStorage.setItem(KEY, choice);
  theme.set(choice);
}
