// The console's pages: the navigation and the router both come from this list. Each page's code is
// loaded when it is first opened.

import {
  Activity,
  Bot,
  Compass,
  Inbox,
  KeyRound,
  Layers,
  type LucideIcon,
  Plug,
  Scale,
  Users,
  Workflow,
} from "lucide-react";
import type { RouteObject } from "react-router";

import type { Method } from "~/api/types";

import { LazyPage, type LoadPage } from "./LazyPage";

export interface Section {
  path: string;
  label: string;
  icon: LucideIcon;
  /** An operator who may not call this does not see the section. */
  needs: Method;
  /** On a phone it is in the account's menu, since the bar has no room for it. */
  isMinor?: boolean;
  routes: RouteObject[];
}

let pages = 0;

function page(path: string, load: LoadPage): RouteObject {
  const id = ++pages;
  return { path, element: <LazyPage key={id} id={id} load={load} /> };
}

export const SECTIONS: Section[] = [
  {
    path: "approvals",
    label: "Approvals",
    icon: Inbox,
    needs: "approval.list",
    routes: [
      page(":id?", () => import("~/pages/approvals/WaitingPage")),
      page("history/:id?", () => import("~/pages/approvals/HistoryPage")),
      page("standing", () => import("~/pages/approvals/StandingPage")),
    ],
  },
  {
    path: "toolsets",
    label: "Toolsets",
    icon: Layers,
    needs: "toolset.list",
    routes: [
      page("", () => import("~/pages/toolsets/ToolsetsPage")),
      page(":id", () => import("~/pages/toolsets/ToolsetPage")),
    ],
  },
  {
    path: "clients",
    label: "Clients",
    icon: Bot,
    needs: "client.list",
    routes: [
      page("", () => import("~/pages/clients/ClientsPage")),
      page(":name", () => import("~/pages/clients/ClientPage")),
    ],
  },
  {
    path: "sources",
    label: "Sources",
    icon: Plug,
    needs: "source.list",
    routes: [
      page("", () => import("~/pages/sources/SourcesPage")),
      page(":name", () => import("~/pages/sources/SourcePage")),
    ],
  },
  {
    path: "rules",
    label: "Rules",
    icon: Scale,
    needs: "rule.list",
    routes: [page("", () => import("~/pages/rules/RulesPage"))],
  },
  {
    path: "workflows",
    label: "Workflows",
    icon: Workflow,
    needs: "workflow.list",
    routes: [
      page("", () => import("~/pages/workflows/WorkflowsPage")),
      page(":id", () => import("~/pages/workflows/EditorPage")),
    ],
  },
  {
    path: "activity",
    label: "Activity",
    icon: Activity,
    needs: "audit.list",
    routes: [page("", () => import("~/pages/activity/ActivityPage"))],
  },
  {
    path: "secrets",
    label: "Secrets",
    icon: KeyRound,
    needs: "secret.list",
    isMinor: true,
    routes: [page("", () => import("~/pages/secrets/SecretsPage"))],
  },
  {
    path: "operators",
    label: "Operators",
    icon: Users,
    needs: "operator.list",
    isMinor: true,
    routes: [page("", () => import("~/pages/operators/OperatorsPage"))],
  },
  {
    path: "start",
    label: "Get started",
    icon: Compass,
    needs: "source.add",
    isMinor: true,
    routes: [page("", () => import("~/pages/start/StartPage"))],
  },
];
