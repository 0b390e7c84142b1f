import { Bell } from "lucide-react";
import type { ReactNode } from "react";

import { useWaitingCount } from "~/api/hooks";
import { useNotificationOffer } from "~/app/notifications";
import { Button } from "~/ui/Button";
import { Page } from "~/ui/Page";

import { useStandingCount } from "./queries";

interface Props {
  view: "Waiting" | "Standing" | "History";
  children: ReactNode;
}

/** The header that the three views of approvals share. */
export function ApprovalsFrame({ view, children }: Props) {
  const offer = useNotificationOffer();
  const tabs = [
    { label: "Waiting", to: "/approvals", count: useWaitingCount() },
    { label: "Standing", to: "/approvals/standing", count: useStandingCount() },
    { label: "History", to: "/approvals/history" },
  ];
  return (
    <Page
      title="Approvals"
      tabs={tabs.map((tab) => ({ ...tab, isCurrent: tab.label === view }))}
      actions={
        offer && (
          <Button variant="ghost" icon={Bell} onClick={offer}>
            Notify me
          </Button>
        )
      }
    >
      {children}
    </Page>
  );
}
