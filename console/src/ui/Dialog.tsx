import clsx from "clsx";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { type ReactNode, useRef, useState } from "react";

import { Button, IconButton } from "./Button";
import css from "./Dialog.module.css";
import type { Labels } from "./errors";
import { Form } from "./form";
import { Locked } from "./Locked";
import { ErrorNote, Note } from "./states";

interface Props {
  title: ReactNode;
  description?: ReactNode;
  wide?: boolean;
  /** Buttons at the foot. */
  actions?: ReactNode;
  /** Makes the dialog a form, which a stray click outside does not close. */
  onSubmit?: () => void;
  onClose: () => void;
  children?: ReactNode;
}

/** Open for as long as it is rendered, so each opening starts with fresh state. */
export function Dialog({ title, description, wide, actions, onSubmit, onClose, children }: Props) {
  const [opener] = useState(document.activeElement);
  const content = (
    <>
      {children && <div className={css.body}>{children}</div>}
      {actions && <div className={css.actions}>{actions}</div>}
    </>
  );
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className={css.overlay}>
          <Radix.Content
            className={clsx(css.dialog, wide && css.wide)}
            onInteractOutside={(event) => onSubmit && event.preventDefault()}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
          >
            <div className={css.header}>
              <Radix.Title className="wrap">{title}</Radix.Title>
              <Radix.Description className="muted wrap">{description}</Radix.Description>
            </div>
            {onSubmit ? (
              <Form className={css.form} onSubmit={onSubmit}>
                {content}
              </Form>
            ) : (
              content
            )}
            <IconButton label="Close" icon={X} className={css.close} onClick={onClose} />
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}

interface FormDialogProps extends Omit<Props, "actions"> {
  /** The label of the button that submits. */
  verb: string;
  danger?: boolean;
  /** The call that submitting makes. Its refusal is shown here, and what was typed stays. */
  action?: { isPending: boolean; error: Error | null };
  labels?: Labels;
  /** While it cannot go ahead, such as before it knows what that would affect. */
  disabled?: boolean;
  /** Starts on Cancel, for a question whose first control could submit it with Enter. */
  startsOnCancel?: boolean;
  /** Where what is typed is kept. Without one, only Cancel closes a dialog that has typed text. */
  draft?: { putAside: () => void; discard: () => void };
  onSubmit: () => void;
}

const TEXT_FIELDS = "textarea, input:not([type]), [type=text], [type=password]";

const hasText = (form?: HTMLFormElement | null) =>
  [...(form?.querySelectorAll<HTMLInputElement>(TEXT_FIELDS) ?? [])].some(({ value }) =>
    value.trim(),
  );

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

/** A form, or without children a question, with a button to go ahead and one to cancel. */
export function FormDialog(props: FormDialogProps) {
  const {
    verb,
    danger,
    action,
    labels,
    disabled,
    startsOnCancel,
    draft,
    children,
    onClose,
    ...rest
  } = props;
  const cancelButton = useRef<HTMLButtonElement>(null);
  const [isWarned, setWarned] = useState(false);
  // Escape and the corner's button are pressed in passing, so they lose nothing.
  const leave = () => {
    if (!draft && !action?.isPending && hasText(cancelButton.current?.form)) {
      setWarned(true);
      return;
    }
    draft?.putAside();
    onClose();
  };
  const cancel = () => {
    // What has been sent can still be refused.
    if (action?.isPending) draft?.putAside();
    else draft?.discard();
    onClose();
  };
  const actions = (
    <>
      <Button ref={cancelButton} autoFocus={startsOnCancel} onClick={cancel}>
        Cancel
      </Button>
      <Button
        type="submit"
        variant={danger ? "danger" : "primary"}
        busy={action?.isPending}
        disabled={disabled}
      >
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog actions={actions} onClose={leave} {...rest}>
      {(children ?? action?.error) && (
        <>
          <Locked when={action?.isPending}>{children}</Locked>
          <ErrorNote error={action?.error} labels={labels} />
          {isWarned && (
            <div role="alert" ref={reveal}>
              <Note tone="amber">What you typed here cannot be kept. Cancel discards it.</Note>
            </div>
          )}
        </>
      )}
    </Dialog>
  );
}
