import clsx from "clsx";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { Link } from "react-router";

import css from "./Button.module.css";

interface Look {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  icon?: LucideIcon;
}

interface Props extends Look, ComponentProps<"button"> {
  busy?: boolean;
  /** The key that does the same. It is only shown here: `useHotkeys` binds it. */
  hotkey?: string;
}

export function Button(props: Props) {
  const { variant = "secondary", icon: Icon, busy, hotkey, className, children, ...rest } = props;
  return (
    <button
      type="button"
      aria-keyshortcuts={hotkey}
      {...rest}
      disabled={busy || rest.disabled}
      className={clsx(css.button, css[variant], className)}
    >
      {busy ? <LoaderCircle className={css.spinner} /> : Icon && <Icon />}
      {children}
      {hotkey && <Key>{hotkey}</Key>}
    </button>
  );
}

export function IconButton({ label, className, ...rest }: Props & { label: string }) {
  const classes = clsx(css.square, className);
  return <Button variant="ghost" aria-label={label} title={label} className={classes} {...rest} />;
}

export function LinkButton(props: Look & ComponentProps<typeof Link>) {
  const { variant = "secondary", icon: Icon, children, ...rest } = props;
  return (
    <Link {...rest} className={clsx(css.button, css[variant])}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}

export function Key({ children }: { children: string }) {
  return (
    <kbd aria-hidden className={clsx(css.key, "wide-only")}>
      {children}
    </kbd>
  );
}
