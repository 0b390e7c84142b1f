import { Lock, WifiOff } from "lucide-react";
import { useRef } from "react";
import { NavLink, Outlet, useLocation } from "react-router";

import { useCan, useLink } from "~/api/gateway";
import { useFirstCall, useSources, useWaitingCount } from "~/api/hooks";
import type { Method } from "~/api/types";
import { Empty } from "~/ui/states";

import { AccountMenu } from "./AccountMenu";
import logo from "./logo.svg";
import { useApprovalNotifications } from "./notifications";
import { Problems } from "./Problems";
import { SECTIONS } from "./sections";
import css from "./Shell.module.css";

export function Shell({ operator }: { operator: string }) {
  const main = useRef<HTMLElement>(null);
  const { status } = useLink();
  const waiting = useWaitingCount() ?? 0;
  const { pathname, search } = useLocation();
  const [, path] = pathname.split("/");
  const section = SECTIONS.find((it) => it.path === path);
  useApprovalNotifications();

  return (
    <div className={css.shell}>
      <title>{`${waiting ? `(${waiting}) ` : ""}${section ? `${section.label} · ` : ""}toolcrib`}</title>
      <button className={css.skip} onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <header className={css.brand}>
        <img src={logo} alt="" width={22} height={22} />
        toolcrib
      </header>
      <Navigation waiting={waiting} />
      <aside className={css.account} aria-label="Gateway and account">
        <Problems />
        <AccountMenu operator={operator} />
      </aside>
      <main ref={main} tabIndex={-1} className={css.main} data-route={pathname + search}>
        {status === "offline" && (
          <p role="status" className={css.offline}>
            <WifiOff /> Reconnecting to the gateway. What you see may be out of date.
          </p>
        )}
        <Outlet />
      </main>
    </div>
  );
}

function Navigation({ waiting }: { waiting: number }) {
  const can = useCan();
  const isNew = useFirstCall().data === null;
  const isAiling = useSources().data?.some((it) => it.state === "failed" || it.unreviewed > 0);
  const sections = SECTIONS.filter(({ path, needs }) => can(needs) && (path !== "start" || isNew));
  return (
    <nav className={css.navigation} aria-label="Pages">
      {sections.map(({ path, label, icon: Icon, isMinor }) => (
        <NavLink key={path} to={`/${path}`} className={isMinor ? "wide-only" : undefined}>
          <Icon />
          <span className={css.label}>{label}</span>
          {path === "approvals" && waiting > 0 && <span className={css.count}>{waiting}</span>}
          {path === "sources" && isAiling && (
            <span className={css.dot} role="img" aria-label="needs attention" />
          )}
        </NavLink>
      ))}
    </nav>
  );
}

/** Keeps a section from an operator who reached it by a link. */
export function Allowed({ method }: { method: Method }) {
  const can = useCan();
  if (can(method)) return <Outlet />;
  return (
    <Empty icon={Lock} title="Your scopes do not cover this page">
      An administrator can issue a token that does, under Operators.
    </Empty>
  );
}
