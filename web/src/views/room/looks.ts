import {
  Ban,
  CircleCheck,
  CircleX,
  CornerDownRight,
  Flag,
  GitBranch,
  GitCommitHorizontal,
  Hand,
  Megaphone,
  Rocket,
  ServerOff,
  Skull,
  Sparkles,
  Terminal,
  type LucideIcon,
} from "lucide-react";
import type { EventType } from "../../api/client";
import type { Event } from "../../api/schema";
import { explain } from "../../ui/settings";
import { phaseOf, phases } from "../../ui/StatePill";

interface Look {
  icon: LucideIcon;
  tone: string;
  label: string;
}

const plain: Look = { icon: CornerDownRight, tone: "grey", label: "Result" };

const looks: Partial<Record<EventType, Look>> = {
  TASK_DISPATCHED: { icon: Rocket, tone: "blue", label: "Start" },
  AGENT_THOUGHT: { icon: Sparkles, tone: "violet", label: "Model" },
  TOOL_CALLED: { icon: Terminal, tone: "grey", label: "Call" },
  COMMAND_BLOCKED: { icon: Ban, tone: "amber", label: "Blocked" },
  BRANCH_CREATED: { icon: GitBranch, tone: "blue", label: "Attempt" },
  CHECKPOINT_CREATED: { icon: GitCommitHorizontal, tone: "grey", label: "Checkpoint" },
  TEST_PASSED: { icon: CircleCheck, tone: "green", label: "Passed" },
  TEST_FAILED: { icon: CircleX, tone: "red", label: "Failed" },
  SANDBOX_TEST_PASSED: { icon: CircleCheck, tone: "green", label: "App" },
  SANDBOX_TEST_FAILED: { icon: CircleX, tone: "red", label: "App" },
  REAPER_FIRED: { icon: Skull, tone: "red", label: "Reaper" },
  AWAITING_APPROVAL: { icon: Hand, tone: "amber", label: "Approval" },
  HUMAN_INPUT: { icon: Megaphone, tone: "amber", label: "Human" },
  NODE_LOST: { icon: ServerOff, tone: "amber", label: "Node lost" },
  RUN_COMPLETE: { icon: Flag, tone: "violet", label: "Complete" },
};

/** How an event is drawn. A step goes by its activity's name. */
export function lookOf(e: Event): Look {
  const look = looks[e.type] ?? plain;
  return e.type.startsWith("TOOL_") && e.tool ? { ...look, label: e.tool === "SandboxExec" ? "Run" : e.tool } : look;
}

export function lineOf(e: Event) {
  if (e.outcome) return phases[phaseOf(e.outcome)].label.toLowerCase();
  const summary = explain(e.fault, e.summary) ?? (e.call ? "acts without a word" : "");
  return e.input?.text ? `${summary}: ${e.input.text}` : summary;
}
