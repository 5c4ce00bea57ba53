// Compares conversable with the cheapest peer of each workload, as a table and as a chart.
import { round } from "./stats.mjs";
import type { Figures } from "./types.ts";

export type Row = Figures & { workload: string; contender: string; per: string };
type Comparison = Pick<Row, "workload" | "per" | "cpuUs"> & {
  peer: string;
  peerCpuUs: number;
  cpu: number;
  memory: number;
  wall: number;
};

export const isPeer = (contender: string): boolean => !["floor", "fetch-floor", "conversable"].includes(contender);

export function compare(rows: Row[]): Comparison[] {
  return rows
    .filter(({ contender }) => contender === "conversable")
    .flatMap(({ workload, per, cpuUs, rssMb, wallMs }) => {
      const peers = rows.filter((row) => row.workload === workload && isPeer(row.contender));
      const [best] = peers.toSorted((a, b) => a.cpuUs - b.cpuUs);
      if (!best) return [];
      const least = (key: keyof Figures) => Math.min(...peers.map((peer) => peer[key]));
      const ratios = {
        cpu: round(best.cpuUs / cpuUs),
        memory: round(least("rssMb") / rssMb),
        wall: round(least("wallMs") / wallMs),
      };
      return { workload, per, cpuUs, peer: best.contender, peerCpuUs: best.cpuUs, ...ratios };
    });
}

export function chart(comparisons: Comparison[]): string {
  const [left, width, step] = [90, 440, 28];
  const scale = width / Math.max(...comparisons.map(({ cpu }) => cpu));
  const height = 50 + step * comparisons.length;
  const bars = comparisons.map(({ workload, cpu, peer }, at) => {
    const y = 40 + step * at;
    return [
      `<text x="${left - 8}" y="${y + 14}" text-anchor="end">${workload}</text>`,
      `<rect x="${left}" y="${y}" width="${round(cpu * scale)}" height="20" rx="3" fill="#3b82c4"/>`,
      `<text x="${round(left + cpu * scale + 6)}" y="${y + 14}">${cpu.toFixed(1)}× ${peer}</text>`,
    ].join("");
  });
  const title = "The cheapest peer's CPU, divided by conversable's. The line is 1×.";
  return `<svg xmlns="http://www.w3.org/2000/svg" width="680" height="${height}" font-family="sans-serif" font-size="13" fill="#222">
<title>${title}</title><rect width="100%" height="100%" fill="#fff"/><text x="${left}" y="22">${title}</text>
${bars.join("\n")}
<path d="M${round(left + scale)} 34V${height - 10}" stroke="#222" stroke-dasharray="3"/>
</svg>
`;
}
