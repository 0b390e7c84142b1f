import { CircleAlert, Signpost } from "lucide-react";
import { Navigate, useRouteError } from "react-router";

import { useCan } from "~/api/gateway";
import { useFirstCall } from "~/api/hooks";
import { Button, LinkButton } from "~/ui/Button";
import { Empty } from "~/ui/states";

/** The guide until there has been a call, and after that the first page that the operator may see. */
export function Home() {
  const can = useCan();
  const firstCall = useFirstCall();
  if (can("source.add") && firstCall.isPending) return null;
  if (can("source.add") && firstCall.data === null) return <Navigate to="/start" replace />;
  return <Navigate to={can("approval.list") ? "/approvals" : "/activity"} replace />;
}

export function NotFound() {
  return (
    <Empty
      icon={Signpost}
      title="There is no such page"
      action={<LinkButton to="/">Go home</LinkButton>}
    />
  );
}

export function Crashed() {
  return <Broken error={useRouteError()} />;
}

export function Broken({ error }: { error: unknown }) {
  const reload = <Button onClick={() => location.reload()}>Reload</Button>;
  return (
    <Empty icon={CircleAlert} title="This page could not be shown" action={reload}>
      If the gateway was just upgraded, reloading is enough.{" "}
      {error instanceof Error && error.message}
    </Empty>
  );
}
