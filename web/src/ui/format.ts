const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const pad = (n: number, width = 2) => String(Math.floor(n)).padStart(width, "0");

export const count = (n: number) => compact.format(n);
export const dollars = (n: number) => `$${n.toFixed(n > 0 && n < 0.1 ? 3 : 2)}`;
/** Without a known price, a spend's dollars are only the most that it can have cost. */
export const costOf = (spent: { cost_usd: number; cost_unknown?: boolean }) =>
  spent.cost_unknown ? "unknown" : dollars(spent.cost_usd);
export const short = (commit: string) => commit.slice(0, 7);
export const plural = (n: number, one: string, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
export const folderName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
/** Empty for a run that names no agent, and so is hydra's own search. */
export const agentsOf = ({ agents }: { agents?: string[] }) =>
  agents ? `${agents.length > 1 ? "agents" : "agent"} ${agents.join(" + ")}` : "";

export function bytes(n: number) {
  return n >= 2 ** 30 ? `${(n / 2 ** 30).toFixed(1)} GiB` : `${Math.round(n / 2 ** 20)} MiB`;
}

export function duration(nanoseconds: number) {
  const s = nanoseconds / 1e9;
  if (s < 60) return `${s.toFixed(s < 10 ? 1 : 0)} s`;
  return s < 3600 ? `${Math.round(s / 60)} min` : `${Number((s / 3600).toFixed(1))} h`;
}

/** The recorded time between two events, as a stopwatch shows it. */
export function elapsed(from: string, to: string) {
  const ms = Math.max(0, Date.parse(to) - Date.parse(from));
  const seconds = pad((ms / 1000) % 60);
  if (ms >= 3_600_000) return `${Math.floor(ms / 3_600_000)}:${pad((ms / 60_000) % 60)}:${seconds}`;
  return `${pad(ms / 60_000)}:${seconds}.${pad((ms % 1000) / 10)}`;
}

export function ago(time: string) {
  const minutes = (Date.now() - Date.parse(time)) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}
