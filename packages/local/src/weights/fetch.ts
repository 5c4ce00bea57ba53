import { join } from "node:path";
import { download } from "./download.ts";
import { listRepository, type RemoteFile } from "./hub.ts";
import { type HubName, isModelFile, pickFile, USUAL_QUANTS } from "./names.ts";
import { formatBytes, type Progress } from "./progress.ts";
import { makeOnce } from "./staging.ts";

/** Downloads a repository's GGUF file into `folder`, or makes one from its checkpoint. Gives the path within it. */
export async function fetchModel(
  name: HubName,
  folder: string,
  options: { signal?: AbortSignal; progress: Progress },
): Promise<string> {
  const files = await listRepository(name.repo, options.signal);
  const paths = files.map(({ path }) => path);
  const picked = pickFile(paths, name);
  const remote = files.find(({ path }) => path === picked);
  if (!remote) {
    const isCheckpoint = !name.path && !paths.some(isModelFile) && paths.some((path) => path.endsWith(".safetensors"));
    if (!isCheckpoint) throw noSuchModel(name, paths.filter(isModelFile));
    const { fetchCheckpoint } = await import("./checkpoint.ts");
    return fetchCheckpoint(name, files, folder, options);
  }
  const { repo, path } = remote;
  if (/-\d{5}-of-\d{5}\.gguf$/i.test(path)) {
    throw new Error(`${repo}/${path} comes in several parts. Download them all and pass the first as "file".`);
  }
  await downloadOnce(remote, folder, options);
  return path;
}

/** Puts a file at its path within `folder`, unless it is there. */
export async function downloadOnce(
  remote: RemoteFile,
  folder: string,
  options: { signal?: AbortSignal; progress: Progress },
): Promise<void> {
  const { repo, path, size, checksum } = remote;
  await makeOnce(join(folder, path), options, async ({ signal, progress, pathOf, reserve }) => {
    const partial = pathOf(checksum);
    await reserve([partial], size);
    progress.say(`Downloading ${repo}/${path} (${formatBytes(size)}) to ${folder}`);
    await progress.track("Downloading", size, (onBytes) => download(remote, partial, { signal, onBytes }));
    return partial;
  });
}

function noSuchModel({ repo, quant, path }: HubName, models: string[]): Error {
  if (models.length === 0) {
    const lacking = path ? `no file ${path}` : "neither a GGUF file nor safetensors";
    return new Error(`${repo} has ${lacking}. Its publisher may have ${repo}-GGUF.`);
  }
  const lacking = path ? `file ${path}` : `${quant ?? USUAL_QUANTS.join(" or ")} file`;
  return new Error(`${repo} has no ${lacking}. Add one of these to the repository's name: /${models.join(", /")}.`);
}
