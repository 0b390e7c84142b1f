import { History } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import type { DeletedWorkflow } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table, TwoLines } from "~/ui/Table";

import { HistoryDialog } from "./HistoryDialog";
import { UnsavedBadge } from "./KeptDrafts";
import { useDeletedWorkflows } from "./queries";

export function DeletedList() {
  const [opened, open] = useState<string>();
  const columns: Column<DeletedWorkflow>[] = [
    {
      header: "Workflow",
      cell: ({ id, last }) => (
        <TwoLines detail={`workflow.${id}`}>
          <Link to={id} className={rowTarget}>
            <strong>{visible(last.name.trim() || id)}</strong>
          </Link>
          <UnsavedBadge id={id} />
        </TwoLines>
      ),
    },
    {
      header: "Actions",
      width: "104px",
      unlabelled: true,
      cell: ({ id }) => (
        <Button icon={History} aria-label={`History of ${id}`} onClick={() => open(id)}>
          History
        </Button>
      ),
    },
  ];
  return (
    <>
      <Loaded query={useDeletedWorkflows()}>
        {(rows) =>
          rows.length > 0 ? (
            <Table
              label="Deleted workflows"
              rows={rows}
              columns={columns}
              rowKey={(it) => it.id}
              rowHeight={56}
            />
          ) : (
            <Empty icon={History} title="No deleted workflows" />
          )
        }
      </Loaded>
      {opened && <HistoryDialog id={opened} onClose={() => open(undefined)} />}
    </>
  );
}
