import type { Fault } from "../api/schema";

/** The label of each field of the forms that start a run, by the key that the API and its remedies call it. */
export const labels = {
  repo: "Repository",
  issue: "Issue",
  base: "Base",
  head: "Branch or commit",
  pull_request: "Pull request",
  patch: "Patch file",
  test: "Test command",
  suite: "Regression suite",
  allow_test_change: "Allow a change to",
  trust_exit_code: "Trust exit codes",
  model: "Model",
  agent: "Agent",
  approve: "Ask for approval",
  max_attempts: "Attempts",
  heads: "Attempts at once",
  max_steps: "Steps",
  max_tokens: "Tokens",
  max_cost: "Cost in US dollars",
  timeout: "Working time",
  other: "Other settings",
};

export type Labels = Partial<Record<string, string>>;

/** A key in a remedy, as the field that takes it. */
export function fieldFor(key: string, known: Labels = labels) {
  if (known[key]) return `“${known[key]}”`;
  return known.other ? `\`${key}\` (under “${known.other}”)` : `\`${key}\``;
}

/** A stored problem in the page's terms. An older run has only the terminal's text. */
export function explain(fault: Fault | undefined, text: string | undefined) {
  if (!fault?.remedy) return text;
  const remedy = fault.remedy.replace(/\{\{|\{([a-z_]+)\}/g, (_, key?: string) => (key ? fieldFor(key) : "{"));
  return `${fault.cause}; ${remedy}`;
}
