// Lets `npm start` and `npm test` work on a fresh clone. Arguments name optional peers, or their scope, to install too:
// they are too large to be dev dependencies, which every install from a git URL would pull.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const manifest = JSON.parse(readFileSync(new URL("package.json", root), "utf8"));
const isMissing = (name) => !existsSync(new URL(`node_modules/${name}/package.json`, root));

function npm(command) {
  console.error(`Installing with: npm ${command}`);
  const options = { cwd: root, shell: true, stdio: ["ignore", 2, 2] };
  // Under `npm run --silent`, npm would not even say why it failed.
  return spawnSync(`npm ${command} --ignore-scripts --loglevel=warn`, options).status === 0;
}

if (Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }).some(isMissing) && !npm("ci"))
  process.exit(1);

// The examples need the embedded model's runtime only with no endpoint set, and say so themselves if it is missing.
const isForExamples = process.argv.includes("--unless-endpoint");
const wanted = isForExamples && process.env.OPENAI_MODEL ? [] : process.argv.slice(2);
const peers = Object.keys(manifest.peerDependencies).filter((name) => !(name in manifest.devDependencies));
const isWanted = (name) => wanted.includes(name.split("/")[0]);
if (peers.filter(isWanted).some(isMissing)) {
  // npm removes any unsaved package that it is not asked for again.
  const kept = peers.filter((name) => isWanted(name) || !isMissing(name));
  const specs = kept.map((name) => `"${name}@${manifest.peerDependencies[name]}"`).join(" ");
  // Without --save-dev, npm sees an optional peer and installs nothing.
  if (!npm(`install --no-save --save-dev ${specs}`) && !isForExamples) process.exit(1);
}
