import type { RunState } from "../api/client";
import type { Event, Outcome, Proof, Score, Spend } from "../api/schema";
import { explain } from "../ui/settings";

/** A checkpoint, with the events that led to it. */
export interface Point {
  kind: "base" | "hypothesis" | "try" | "step";
  seq: number;
  commit: string;
  parent?: Point;
  /** Checkpoints between the base and this one. */
  depth: number;
  attempt: number;
  /** Counts an attempt's tries from 1. */
  tryNumber: number;
  action: string;
  thought?: Event;
  outputs: Event[];
  test?: Event;
  score?: Score;
}

/** An attempt. */
export interface Lineage {
  number: number;
  hypothesis: string;
  /** The outside agent that has the attempt, if one has. */
  agent?: string;
  state: "alive" | "reaped" | "stopped" | "verified" | "unverified";
  from?: Point;
  points: Point[];
  tries: number;
  /** The latest event of each sample, by its number: its test, or else its reply. */
  samples: Map<number, Event>;
  score?: Score;
  node?: string;
}

export interface Genealogy {
  base?: Point;
  attempts: Lineage[];
}

export interface Standing {
  state: RunState;
  /** A pause holds beside a question, whose state hides it. */
  paused?: boolean;
  /** Why the run is suspended. */
  reason?: string;
  /** Why no node takes the run's work. */
  shortage?: string;
  model?: string;
  spent: Spend;
  baseline?: Event;
  tests: Event[];
  /** The question that is open. */
  awaiting?: Event;
  proof?: Proof;
  outcome?: Outcome;
  /** The attempt that was last opened or scored. */
  focus: number;
  /** The checkpoint that stands for the run: its result, what it waits on, or its newest work. */
  commit?: string;
}

/** What an attempt has done since its last checkpoint. */
interface Turn {
  thought?: Event;
  outputs: Event[];
  test?: Event;
  verifying?: Point;
  /** The replies of the samples, one of which may become the next checkpoint. */
  drawn?: Map<number, Event>;
}

/** Everything shown about a run, as a function of its first `count` events and nothing else. */
export function fold(events: readonly Event[], count: number): { standing: Standing; genealogy: Genealogy } {
  const standing: Standing = {
    state: "running",
    spent: { steps: 0, tokens: 0, cost_usd: 0, time_ns: 0 },
    tests: [],
    focus: 0,
  };
  const tree = new Tree();
  for (const event of events.slice(0, count)) {
    stand(standing, event);
    tree.add(event);
  }
  return { standing, genealogy: { base: tree.base, attempts: [...tree.attempts.values()] } };
}

function stand(s: Standing, e: Event) {
  if (e.state !== "suspended") s.reason = undefined;
  else if (s.state !== "suspended") s.reason = explain(e.fault, e.summary);
  if (e.state !== "awaiting_approval" && e.state !== "suspended") s.awaiting = s.proof = undefined;
  if (e.input?.applied && ["pause", "resume"].includes(e.input.signal)) s.paused = e.input.signal === "pause";
  s.state = e.state;
  s.spent = e.spent;
  if (!e.input) s.shortage = e.tool === "Claim" && !e.node ? e.summary : undefined;
  s.model = e.call?.model ?? e.settings?.model ?? s.model;
  if (e.score || e.branch) s.focus = e.attempt ?? 0;
  if (e.checkpoint) s.commit = e.checkpoint.commit;
  if (e.type === "TOOL_RESULT" && e.tool === "Baseline" && e.state !== "suspended") s.baseline = e;
  if (e.type === "TEST_PASSED" || e.type === "TEST_FAILED") s.tests.push(e);
  if (e.type === "AWAITING_APPROVAL") [s.awaiting, s.proof, s.commit] = [e, e.proof, e.made_from ?? e.commit];
  if (e.outcome) [s.outcome, s.proof, s.commit] = [e.outcome, e.outcome.proof, e.outcome.result?.commit ?? s.commit];
}

class Tree {
  base?: Point;
  readonly attempts = new Map<number, Lineage>();
  private readonly turns = new Map<number, Turn>();
  private readonly points = new Map<string, Point>();
  /** The sandbox node of the attempt that opens next: a head takes its seat before it has a number. */
  private seat?: string;

  add(e: Event) {
    if (e.type === "TASK_DISPATCHED") {
      const action = e.task?.fork_of
        ? "The checkpoint that this run was forked from"
        : "The repository before any change";
      this.base = {
        kind: "base",
        seq: e.seq,
        commit: e.commit ?? "",
        depth: 0,
        attempt: 0,
        tryNumber: 0,
        action,
        outputs: [],
      };
      this.points.set(this.base.commit, this.base);
    } else if (e.outcome) {
      for (const a of this.attempts.values()) {
        if (a.number === e.outcome.attempt && (e.outcome.verdict === "verified" || e.outcome.verdict === "unverified"))
          a.state = e.outcome.verdict;
        else if (a.state === "alive") a.state = "stopped";
      }
    } else if (e.tool === "Claim") {
      if (e.role !== "sandbox") return;
      const attempt = this.attempts.get(e.attempt ?? 0);
      if (attempt) attempt.node = e.node;
      else this.seat = e.node;
    } else if (e.attempt) {
      this.advance(e.attempt, e);
    } else if (e.type === "TOOL_RESULT" && e.tool === "Baseline") {
      this.base?.outputs.push(e);
    }
  }

  private advance(number: number, e: Event) {
    let turn = this.turns.get(number);
    if (!turn) this.turns.set(number, (turn = { outputs: [] }));
    if (e.branch) {
      const from = this.points.get(e.branch.from) ?? this.base;
      this.attempts.set(number, {
        number,
        hypothesis: e.branch.hypothesis,
        agent: e.branch.agent,
        state: "alive",
        from,
        points: [],
        tries: 0,
        samples: new Map(),
        node: this.seat,
      });
      this.seat = undefined;
    }
    const attempt = this.attempts.get(number);
    if (e.sample) {
      attempt?.samples.set(e.sample.number, e);
      if (e.call) (turn.drawn ??= new Map()).set(e.sample.number, e);
    } else if (e.call) {
      turn.thought = e;
    } else if (e.checkpoint && attempt) {
      this.checkpoint(attempt, turn, e);
    } else if (e.score && attempt) {
      attempt.score = e.score;
      const last = attempt.points.at(-1);
      if (last) last.score = e.score;
      if (e.type === "REAPER_FIRED") attempt.state = "reaped";
    } else if (e.tool === "Verify") {
      // A proof is about a checkpoint that exists already.
      if (e.type === "TOOL_CALLED") turn.verifying = this.points.get(e.commit ?? "");
      else if (turn.verifying && e.type.startsWith("TEST_")) turn.verifying.outputs.push((turn.verifying.test = e));
    } else if (e.type !== "AWAITING_APPROVAL" && !e.branch) {
      turn.outputs.push(e);
      if (e.type.startsWith("TEST_")) turn.test = e;
    }
  }

  private checkpoint(attempt: Lineage, turn: Turn, e: Event) {
    const parent = attempt.points.at(-1) ?? attempt.from;
    const sample = e.checkpoint?.sample;
    if (sample) {
      [turn.thought, turn.test] = [turn.drawn?.get(sample), attempt.samples.get(sample)];
      if (turn.test) turn.outputs.push(turn.test);
    }
    const tried = turn.test !== undefined || Boolean(e.checkpoint?.files_changed?.length);
    const kind = attempt.points.length === 0 ? "hypothesis" : tried ? "try" : "step";
    if (kind === "try") attempt.tries++;
    const point: Point = {
      kind,
      seq: e.seq,
      commit: e.checkpoint?.commit ?? "",
      parent,
      depth: (parent?.depth ?? 0) + 1,
      attempt: attempt.number,
      tryNumber: attempt.tries,
      action: e.summary ?? "",
      thought: turn.thought,
      outputs: turn.outputs,
      test: turn.test,
    };
    attempt.points.push(point);
    this.points.set(point.commit, point);
    turn.outputs = [];
    turn.test = undefined;
  }
}
