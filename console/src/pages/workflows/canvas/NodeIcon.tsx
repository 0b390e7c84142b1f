import clsx from "clsx";
import { Braces, Wrench } from "lucide-react";

import { isTool, type Node } from "../model/definition";
import css from "./canvas.module.css";

export function NodeIcon({ node }: { node: Node }) {
  return (
    <span className={clsx(css.icon, isTool(node) && css.toolIcon)}>
      {isTool(node) ? <Wrench /> : <Braces />}
    </span>
  );
}
