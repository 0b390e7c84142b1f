import { readFileSync } from "node:fs";

import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

const gateway = process.env.TOOLCRIB_URL ?? "http://127.0.0.1:7878";

/** Vite collects the licenses of the code that it bundles, but not those of fonts. */
const fontLicenses: Plugin = {
  name: "font-licenses",
  generateBundle() {
    for (const font of ["inter", "jetbrains-mono"]) {
      const source = readFileSync(`node_modules/@fontsource-variable/${font}/LICENSE`);
      this.emitFile({ type: "asset", fileName: `license-${font}.txt`, source });
    }
  },
};

export default defineConfig({
  plugins: [react(), fontLicenses],
  // Relative, so that the console also works under a `public_url` with a path.
  base: "./",
  // The gateway replaces this in each page that it serves.
  html: { cspNonce: "__STYLE_NONCE__" },
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "../crates/toolcrib-gateway/dist",
    emptyOutDir: true,
    // The first with JSON.rawJSON, which keeps a long number's digits.
    target: ["chrome123", "firefox135", "safari18.4"],
    // The Content-Security-Policy allows no `data:` URL.
    assetsInlineLimit: 0,
    license: { fileName: "licenses.md" },
    reportCompressedSize: false,
    rolldownOptions: {
      output: {
        // Libraries rarely change, so files of their own keep the committed builds' history small.
        codeSplitting: {
          groups: [
            { name: "vendor", test: /node_modules/, tags: ["$initial"] },
            { name: "canvas", test: /node_modules.(@xyflow|d3-|zustand)/ },
            { name: "code-editor", test: /node_modules.(@codemirror|@lezer)/ },
          ],
        },
      },
    },
  },
  server: { proxy: { "/ws": { target: gateway, ws: true }, "/session": { target: gateway } } },
});
