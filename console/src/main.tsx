import "./app/theme.css";
import "./app/base.css";

import { setNonce } from "get-nonce";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";

import { App } from "./app/App";
import { ignoreRepeatedPresses } from "./app/presses";
import { applyTheme } from "./app/theme";
import { styleNonce } from "./lib/nonce";

setNonce(styleNonce);
applyTheme();
ignoreRepeatedPresses();

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
}
