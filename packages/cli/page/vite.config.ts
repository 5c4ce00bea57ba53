import { defineConfig } from "vite";

// The chat page of `conversable serve`.
export default defineConfig({
  logLevel: "warn",
  build: {
    outDir: "../../../dist/cli/page",
    emptyOutDir: true,
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
    license: { fileName: "licences.md" },
  },
});
