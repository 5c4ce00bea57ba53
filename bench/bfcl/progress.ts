const WIDTH = 30;

/** Gives a function to call after each case. It draws a bar on a terminal, and writes a line for each tenth elsewhere. */
export function progress(label: string, total: number, resumed: number): () => void {
  const started = performance.now();
  let done = resumed;
  const draw = (): void => {
    const minutes = ((performance.now() - started) / 60_000 / (done - resumed)) * (total - done);
    const left = done > resumed && done < total ? `, about ${Math.ceil(minutes)} min left` : "";
    const bar = "#".repeat(Math.floor((WIDTH * done) / total)).padEnd(WIDTH, "-");
    const line = `${label.padEnd(6)} [${bar}] ${done}/${total}${left}`;
    const isNewTenth = Math.floor((10 * done) / total) > Math.floor((10 * (done - 1)) / total);
    if (process.stderr.isTTY) process.stderr.write(`\r${line}\x1b[K${done === total ? "\n" : ""}`);
    else if (isNewTenth || done === resumed) process.stderr.write(`${line}\n`);
  };
  draw();
  return () => {
    done++;
    draw();
  };
}
