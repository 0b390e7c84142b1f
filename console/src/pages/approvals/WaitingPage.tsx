import { CheckCheck } from "lucide-react";
import { useParams } from "react-router";

import { usePendingApprovals } from "~/api/hooks";
import { Empty, Loaded } from "~/ui/states";

import { ApprovalsFrame } from "./ApprovalsFrame";
import { Inbox } from "./Inbox";

export default function WaitingPage() {
  const { id } = useParams();
  return (
    <Loaded query={usePendingApprovals()}>
      {(approvals) =>
        approvals.length > 0 || id ? (
          <Inbox view="Waiting" base="/approvals" approvals={approvals} />
        ) : (
          <ApprovalsFrame view="Waiting">
            <Empty icon={CheckCheck} title="Nothing is waiting">
              When an agent wants to do something that needs a person, the call is held and appears
              here at once.
            </Empty>
          </ApprovalsFrame>
        )
      }
    </Loaded>
  );
}
