import type { ReactNode } from "react";

import css from "./Doorway.module.css";
import logo from "./logo.svg";

/** What is shown in place of the console. */
export function Doorway({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className={css.doorway}>
      <img src={logo} alt="" width={40} height={40} />
      <h1>{title}</h1>
      <div className={css.card}>{children}</div>
    </main>
  );
}
