import { defineConfig, type Plugin } from "vite";

const contentTypes: Record<string, string> = {
  html: "text/html; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  css: "text/css; charset=utf-8",
  svg: "image/svg+xml",
};

function cppText(content: string | Uint8Array): string {
  const bytes = Buffer.from(content);
  const escaped = Array.from(bytes, (byte) => "\\" + byte.toString(8)).join("");
  return `{"${escaped}", ${bytes.length}}`;
}

/** Adds web_assets.cpp, which holds every other file of the bundle, for src/console/web_assets.h. */
function embedInCpp(): Plugin {
  return {
    name: "embed-in-cpp",
    enforce: "post",
    generateBundle: {
      order: "post",
      handler(_options, bundle) {
        const assets = Object.values(bundle).map((file) => {
          const type = contentTypes[file.fileName.split(".").pop() ?? ""] ?? this.error(`no type for ${file.fileName}`);
          return `{"/${file.fileName}", "${type}", ${cppText(file.type === "chunk" ? file.code : file.source)}}`;
        });
        const source = `#include "console/web_assets.h"
std::span<const redomirror::console::WebAsset> redomirror::console::web_assets() {
  static constexpr WebAsset assets[] = {${assets.join(",\n")}};
  return assets;
}
`;
        this.emitFile({ type: "asset", fileName: "web_assets.cpp", source });
      },
    },
  };
}

export default defineConfig({
  base: "./",
  plugins: [embedInCpp()],
  esbuild: { jsx: "automatic", jsxImportSource: "preact" },
  // The content security policy allows nothing inline.
  build: { assetsInlineLimit: 0, modulePreload: false, reportCompressedSize: false, chunkSizeWarningLimit: 1000 },
  server: { fs: { allow: [".", "../src/wording"] }, proxy: { "/api": "http://127.0.0.1:7421" } },
});
