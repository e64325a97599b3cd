// Installs the libraries, and bundles each page into one HTML file under node_modules, which Git and the linter ignore.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const manifest = (...folder) => JSON.parse(readFileSync(join(here, ...folder, "package.json"), "utf8"));

export function install() {
  const has = ([name, version]) => existsSync(join(here, "node_modules", name)) && manifest("node_modules", name).version === version;
  if (Object.entries(manifest().dependencies).every(has)) return;
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd: here, stdio: ["ignore", 2, 2] });
}

/** Returns the folder that holds NAME.html for each name. */
export async function bundle(names) {
  const { build } = await import("esbuild");
  const outdir = join(here, "node_modules", ".pages");
  const { outputFiles } = await build({
    entryPoints: names.map((name) => join(here, "pages", `${name}.mjs`)),
    outdir, bundle: true, minify: true, write: false, logLevel: "error",
    alias: { vue: "vue/dist/vue.esm-bundler.js" }, absWorkingDir: here, // the build of Vue that compiles templates
  });
  const made = (file) => outputFiles.find(({ path }) => path === join(outdir, file))?.text ?? "";
  mkdirSync(outdir, { recursive: true });
  for (const name of names) {
    writeFileSync(join(outdir, `${name}.html`), `<title>${name}</title><style>${made(`${name}.css`)}</style><body><script>${made(`${name}.js`)}</script>`);
  }
  return outdir;
}
