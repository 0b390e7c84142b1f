import { createHashRouter, replace, RouterProvider } from "react-router";

import { returnFromProvider } from "~/api/provider";
import { signIn } from "~/api/session";
import type { ApiError } from "~/api/types";
import { keepsDigits } from "~/lib/json";
import { IssuedToken } from "~/pages/operators/IssuedToken";
import { Toasts } from "~/ui/toast";

import { Connected } from "./Connected";
import { Doorway } from "./Doorway";
import { Crashed, Home, NotFound } from "./fallbacks";
import { SECTIONS } from "./sections";
import { Allowed } from "./Shell";
import { signInNotice } from "./SignIn";
import { wantedRoute } from "./wanted";

// Routes live in the fragment, which keeps a sign-in code out of every server's log.
const router = createHashRouter([
  {
    path: "sign-in/:code",
    HydrateFallback: () => null,
    Component: () => null,
    loader: async ({ params }) => {
      const route = wantedRoute();
      await signIn(params.code ?? "").catch((error: unknown) => {
        const { code, message } = error as ApiError;
        signInNotice.set(
          code === "FORBIDDEN" ? "That link was used already, or has expired." : message,
        );
      });
      return replace(route);
    },
  },
  {
    path: "signed-in",
    HydrateFallback: () => null,
    Component: () => null,
    loader: async ({ request }) => {
      const { route, failure } = await returnFromProvider(new URL(request.url).search);
      if (failure) signInNotice.set(`You are not signed in: ${failure}.`);
      return replace(route);
    },
  },
  {
    Component: Connected,
    HydrateFallback: () => null,
    children: [
      {
        ErrorBoundary: Crashed,
        children: [
          { index: true, Component: Home },
          ...SECTIONS.map(({ path, needs, routes }) => ({
            path,
            element: <Allowed method={needs} />,
            children: routes,
          })),
          { path: "*", Component: NotFound },
        ],
      },
    ],
  },
]);

export function App() {
  if (!keepsDigits) {
    return (
      <Doorway title="This browser is too old">
        <p>It would round long numbers. Use Chrome 123, Firefox 135, Safari 18.4 or later.</p>
      </Doorway>
    );
  }
  return (
    <>
      <RouterProvider router={router} />
      <IssuedToken />
      <Toasts />
    </>
  );
}
