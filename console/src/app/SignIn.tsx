import { useEffect, useState } from "react";

import { findProvider, leaveForProvider } from "~/api/provider";
import { signIn } from "~/api/session";
import { Store, useStore } from "~/lib/store";
import { Button } from "~/ui/Button";
import { Snippet } from "~/ui/code";
import { Field, Form, Input } from "~/ui/form";
import { Stack } from "~/ui/layout";
import { Note } from "~/ui/states";

import { Doorway } from "./Doorway";
import css from "./Doorway.module.css";

/** Why the person is asked to sign in, when they may not expect it. */
export const signInNotice = new Store<string | null>(null);

export function SignIn() {
  const notice = useStore(signInNotice);
  const [token, setToken] = useState("");
  const [error, setError] = useState<string>();
  const submit = () => {
    // A whole link works too, and keeps the person on the page that they came for.
    const credential = token.replace(/^.*#\/sign-in\//, "");
    signIn(credential).catch((refusal: unknown) => setError((refusal as Error).message));
  };
  return (
    <Doorway title="Sign in to toolcrib">
      <title>Sign in · toolcrib</title>
      {notice && <Note tone="amber">{notice}</Note>}
      <ThroughProvider />
      <Stack gap={8}>
        <p>Run this where the gateway runs, and open the link that it prints.</p>
        <Snippet label="Command" text="toolcrib console" />
      </Stack>
      <div className={css.or}>or</div>
      <Form onSubmit={submit}>
        <Field label="Operator token or sign-in link" error={error}>
          <Input type="password" value={token} onValue={setToken} required mono />
        </Field>
        <Button type="submit" variant="primary">
          Sign in
        </Button>
      </Form>
    </Doorway>
  );
}

function ThroughProvider() {
  const [provider, setProvider] = useState<string | null>(null);
  useEffect(() => void findProvider().then(setProvider, () => null), []);
  const leave = () =>
    leaveForProvider().catch((error: unknown) =>
      signInNotice.set(`You cannot sign in there now: ${(error as Error).message}.`),
    );
  return (
    provider && (
      <>
        <Button variant="primary" onClick={() => void leave()}>
          Continue with {provider}
        </Button>
        <div className={css.or}>or</div>
      </>
    )
  );
}
