import { History } from "lucide-react";

import { Empty } from "~/ui/states";

import { Inbox } from "./Inbox";
import { useHistory } from "./queries";

export default function HistoryPage() {
  return (
    <Inbox view="History" base="/approvals/history" list={useHistory()}>
      <Empty icon={History} title="Nothing has been decided yet">
        Calls that were allowed, denied or left to expire are kept here.
      </Empty>
    </Inbox>
  );
}
