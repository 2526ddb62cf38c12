import type { BatchSummary, Result } from "../../api/schema";
import { count, dollars, folderName } from "../../ui/format";

export type TaskStatus = Result["status"];

/** In the order of a report. */
export const statuses: { status: TaskStatus; label: string; tone: string }[] = [
  { status: "resolved", label: "Resolved", tone: "green" },
  { status: "unresolved", label: "Unresolved", tone: "red" },
  { status: "environment", label: "Environment", tone: "amber" },
  { status: "invalid", label: "Invalid", tone: "violet" },
  { status: "not_run", label: "Not run", tone: "grey" },
  { status: "pending", label: "Pending", tone: "grey" },
];

export const having = (batch: BatchSummary, status: TaskStatus) => batch.counts[status] ?? 0;
export const size = (batch: BatchSummary) => Object.values(batch.counts).reduce((sum, n) => sum + n, 0);
export const finished = (batch: BatchSummary) => size(batch) - having(batch, "pending");
/** The tasks whose status says anything about a fix. */
export const judged = (batch: BatchSummary) => having(batch, "resolved") + having(batch, "unresolved");

/** Of all its tasks, so that a batch which could judge few of them does not look good. */
export const shareResolved = (batch: BatchSummary) => having(batch, "resolved") / (size(batch) || 1);

/** The agent of the batch before, if that is another. */
export const rivalOf = ({ agent, comparison }: BatchSummary) =>
  agent && agent !== comparison?.agent ? comparison?.agent : undefined;

export const percent = (share: number) => `${Math.round(100 * share)}%`;
export const nameOf = (batch: BatchSummary) => batch.schedule ?? (folderName(batch.file) || "Unknown task file");
export const tokensOf = ({ spent }: Pick<BatchSummary, "spent">) =>
  `${spent.tokens_estimated ? "≈" : ""}${count(spent.tokens)} tokens`;

/** A day and a time of day, with the year unless it is this one. */
export function moment(time: string) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

const signed = (n: number, write: (n: number) => string) => `${n < 0 ? "−" : "+"}${write(Math.abs(n))}`;

/** What a batch spent, and how much more than the one before: in dollars if it has a price, or else in tokens. */
export function spending(batch: BatchSummary) {
  const { spent, comparison } = batch;
  return spent.cost_usd > 0 && !spent.cost_unknown && !comparison?.cost_unknown
    ? { amount: dollars(spent.cost_usd), change: comparison && signed(comparison.cost_usd, dollars) }
    : { amount: tokensOf(batch), change: comparison && signed(comparison.tokens, count) };
}

/** Batches that are compared with each other, newest first. */
export type Series = [BatchSummary, ...BatchSummary[]];

/** Groups batches as their reports compare them: by schedule, or else by task file, selection and what was graded. */
export function intoSeries(newestFirst: BatchSummary[]) {
  const all = new Map<string, Series>();
  for (const batch of newestFirst) {
    const key = JSON.stringify(batch.schedule ?? [batch.file, batch.only, batch.graded]);
    const series = all.get(key);
    if (series) series.push(batch);
    else all.set(key, [batch]);
  }
  return [...all];
}
