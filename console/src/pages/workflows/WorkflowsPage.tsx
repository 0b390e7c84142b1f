import { Plus, Search, Trash2, Upload, Workflow } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import { useCan } from "~/api/gateway";
import type { WorkflowSummary } from "~/api/schema";
import { count } from "~/lib/format";
import { search } from "~/lib/search";
import { visible } from "~/lib/visible";
import { EffectBadge, Status } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { SearchInput } from "~/ui/form";
import { MenuItem, MoreMenu } from "~/ui/Menu";
import { Page, Toolbar, useViews } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table, TwoLines } from "~/ui/Table";
import { Time } from "~/ui/Time";

import { DeletedList } from "./DeletedList";
import { DeleteDialog, ImportDialog, NewDialog } from "./dialogs";
import { UnsavedBadge } from "./KeptDrafts";
import { whyItCannotRun } from "./OfferBadge";
import { useDeletedWorkflows, useWorkflows } from "./queries";

export default function WorkflowsPage() {
  const can = useCan();
  const [dialog, setDialog] = useState<"new" | "import">();
  const query = useWorkflows();
  const deleted = useDeletedWorkflows().data?.length;
  const { view, tabs } = useViews({
    saved: { label: "Saved" },
    deleted: { label: "Deleted", count: deleted },
  });
  const close = () => setDialog(undefined);
  const create = can("workflow.save") && (
    <Button variant="primary" icon={Plus} onClick={() => setDialog("new")}>
      New workflow
    </Button>
  );
  const actions = create && (
    <>
      <Button icon={Upload} onClick={() => setDialog("import")}>
        Import
      </Button>
      {create}
    </>
  );
  return (
    <Page
      title="Workflows"
      description="Your own tools, drawn as graphs of code and other tools."
      actions={actions}
      tabs={deleted || view === "deleted" ? tabs : undefined}
    >
      {view === "deleted" ? (
        <DeletedList />
      ) : (
        <Loaded query={query}>
          {(workflows) =>
            workflows.length > 0 ? (
              <List workflows={workflows} />
            ) : (
              <Empty icon={Workflow} title="No workflows yet" action={create}>
                Join several calls into one tool, or give an agent a narrow tool without the wide
                one behind it.
              </Empty>
            )
          }
        </Loaded>
      )}
      {dialog === "new" && <NewDialog onClose={close} />}
      {dialog === "import" && <ImportDialog onClose={close} />}
    </Page>
  );
}

const COLUMNS: Column<WorkflowSummary>[] = [
  {
    header: "Workflow",
    width: "minmax(0, 2fr)",
    cell: ({ id, name, description, error, ...rest }) => (
      <TwoLines detail={whyItCannotRun(rest) ?? visible(error ?? description)}>
        <Link to={id} className={rowTarget}>
          <strong>{visible(name.trim() || id)}</strong>
        </Link>
        <UnsavedBadge id={id} />
      </TwoLines>
    ),
  },
  {
    header: "Tool",
    wideOnly: true,
    cell: ({ id }) => <code className="truncate">workflow.{id}</code>,
  },
  {
    header: "State",
    width: "124px",
    cell: ({ error, faults, warnings, ...rest }) => {
      if (error) return <Status tone="red">Unreadable</Status>;
      if (faults.length > 0)
        return <Status tone="amber">Off, {count(faults.length, "fault")}</Status>;
      if (whyItCannotRun(rest)) return <Status tone="red">Cannot run</Status>;
      if (warnings.length > 0)
        return <Status tone="amber">{count(warnings.length, "warning")}</Status>;
      return <Status tone="green">Offered</Status>;
    },
  },
  {
    header: "Effect",
    width: "72px",
    wideOnly: true,
    cell: ({ effect }) => effect && <EffectBadge effect={effect} />,
  },
  {
    header: "Saved",
    width: "96px",
    wideOnly: true,
    cell: ({ lastModified }) => {
      const ms = Date.parse(lastModified ?? "");
      return Number.isFinite(ms) && <Time ms={ms} />;
    },
  },
];

function List({ workflows }: { workflows: WorkflowSummary[] }) {
  const can = useCan();
  const [query, setQuery] = useState("");
  const [doomed, setDoomed] = useState<string>();
  const spare = () => setDoomed(undefined);
  const rows = search(workflows, query, (it) => `${it.id} ${it.name} ${it.description}`);
  const actions: Column<WorkflowSummary> = {
    header: "Actions",
    width: "var(--control)",
    unlabelled: true,
    cell: ({ id }) => (
      <MoreMenu label={`Actions for ${id}`}>
        <MenuItem icon={Trash2} danger onSelect={() => setDoomed(id)}>
          Delete
        </MenuItem>
      </MoreMenu>
    ),
  };
  return (
    <>
      <Toolbar>
        <SearchInput label="Search workflows" value={query} onValue={setQuery} />
      </Toolbar>
      {rows.length > 0 ? (
        <Table
          label="Workflows"
          rows={rows}
          columns={can("workflow.delete") ? [...COLUMNS, actions] : COLUMNS}
          rowKey={(it) => it.id}
          rowHeight={56}
        />
      ) : (
        <Empty icon={Search} title="No workflow matches" />
      )}
      {doomed && <DeleteDialog id={doomed} onDeleted={spare} onClose={spare} />}
    </>
  );
}
