import { CheckCheck } from "lucide-react";

import { Empty } from "~/ui/states";

import { Inbox } from "./Inbox";
import { useWaiting } from "./queries";

export default function WaitingPage() {
  return (
    <Inbox view="Waiting" base="/approvals" list={useWaiting()}>
      <Empty icon={CheckCheck} title="Nothing is waiting">
        When an agent wants to do something that needs a person, the call is held and appears here
        at once.
      </Empty>
    </Inbox>
  );
}
