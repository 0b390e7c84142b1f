import { type Draft, type OAuthDraft, settingsOf } from "./draft";
import { forgetMarks, forgetting, FORGOTTEN, HIDDEN } from "./marks";

const redactLogin = (oauth: OAuthDraft): OAuthDraft =>
  !oauth.client_secret || HIDDEN.test(oauth.client_secret)
    ? oauth
    : { ...oauth, client_secret: FORGOTTEN };

/** A draft as the browser may store it: without what is marked as secret, or is so by its field. */
export function redact(draft: Draft): Draft {
  const forget = forgetting(draft.marks, settingsOf(draft));
  const connection = ({ env, headers, oauth }: Pick<Draft, "env" | "headers" | "oauth">) => ({
    env: forget(env),
    headers: forget(headers),
    oauth: redactLogin(oauth),
  });
  const clients = Object.entries(draft.clients).map(
    ([client, own]) => [client, { ...own, ...connection(own) }] as const,
  );
  return {
    ...draft,
    ...connection(draft),
    args: forget(draft.args),
    url: forget(draft.url),
    clients: Object.fromEntries(clients),
    marks: forgetMarks(draft.marks),
  };
}
