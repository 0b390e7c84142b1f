import { History } from "lucide-react";

import { usePastApprovals } from "~/api/hooks";
import { Empty, Loaded } from "~/ui/states";

import { ApprovalsFrame } from "./ApprovalsFrame";
import { Inbox } from "./Inbox";

export default function HistoryPage() {
  const past = usePastApprovals();
  if (past.data?.length)
    return <Inbox view="History" base="/approvals/history" approvals={past.data} />;
  return (
    <ApprovalsFrame view="History">
      <Loaded query={past}>
        {() => (
          <Empty icon={History} title="Nothing has been decided yet">
            Calls that were allowed, denied or left to expire are kept here.
          </Empty>
        )}
      </Loaded>
    </ApprovalsFrame>
  );
}
