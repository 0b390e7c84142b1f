import { Globe } from "lucide-react";
import { Fragment, useId } from "react";

import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";

import css from "./DecisionBar.module.css";

interface Props {
  caller: string;
  hosts: string[];
  /** Unlike the other answers, this one does not stay in the call's folder. */
  hasFolder: boolean;
  disabled: boolean;
  onAllow: () => void;
}

/** It has no key: `H` is next to `J`, and a slip would allow a host for good. */
export function HostOffer({ caller, hosts, hasFolder, disabled, onAllow }: Props) {
  const id = useId();
  return (
    <div className={css.hosts}>
      <p id={id} tabIndex={0}>
        Allow this call, and let <strong>{visible(caller)}</strong> reach{" "}
        {hosts.map((host, index) => (
          <Fragment key={host}>
            {index > 0 && ", "}
            <code>{visible(host)}</code>
          </Fragment>
        ))}{" "}
        with any tool{hasFolder && " and from any folder"}, until revoked.
      </p>
      <Button icon={Globe} aria-describedby={id} disabled={disabled} onClick={onAllow}>
        {hosts.length === 1 ? "Allow this host" : `Allow these ${hosts.length} hosts`}
      </Button>
    </div>
  );
}
