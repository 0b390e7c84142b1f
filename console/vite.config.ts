import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const gateway = process.env.TOOLCRIB_URL ?? "http://127.0.0.1:7878";

export default defineConfig({
  plugins: [react()],
  // Relative, so that the console also works under a `public_url` with a path.
  base: "./",
  // The gateway replaces this in each page that it serves.
  html: { cspNonce: "__STYLE_NONCE__" },
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "../crates/toolcrib/dist",
    emptyOutDir: true,
    // The first with JSON.rawJSON, which keeps a long number's digits.
    target: ["chrome123", "firefox135", "safari18.4"],
    // The Content-Security-Policy allows no `data:` URL.
    assetsInlineLimit: 0,
    license: { fileName: "licenses.md" },
    reportCompressedSize: false,
    rolldownOptions: {
      output: {
        // One file that rarely changes keeps the committed builds' history small.
        codeSplitting: {
          groups: [{ name: "vendor", test: /node_modules/, tags: ["$initial"] }],
        },
      },
    },
  },
  server: { proxy: { "/ws": { target: gateway, ws: true }, "/session": { target: gateway } } },
});
