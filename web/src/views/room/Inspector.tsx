import { History } from "lucide-react";
import { useState } from "react";
import type { Event } from "../../api/schema";
import { seek, useStore, type Point } from "../../store";
import { Dialog } from "../../ui/Dialog";
import { short } from "../../ui/format";
import { Changes } from "./Changes";
import { Fork } from "./Fork";
import { lookOf } from "./looks";
import { Outputs, Prompt } from "./Transcript";

/** A point of the tree, or a line of the log. */
export type Subject = { point: Point; event?: undefined } | { event: Event; point?: undefined };
export type Inspect = (subject: Subject) => void;

export function nameOf(point: Point) {
  if (point.kind === "base") return "The base";
  return `Attempt ${point.attempt}, ${point.kind === "try" ? `try ${point.tryNumber}` : point.kind === "step" ? `step ${short(point.commit)}` : "plan"}`;
}

export function Inspector({ run, subject, onClose }: { run: string; subject: Subject; onClose: () => void }) {
  const attempts = useStore((s) => s.genealogy.attempts);
  const seq = (subject.point ?? subject.event).seq;
  const point =
    subject.point ?? attempts.find((a) => a.number === subject.event.attempt)?.points.find((p) => p.seq === seq);
  const events = subject.event && !point ? [subject.event] : [];
  const conversation = (point?.thought ?? subject.event)?.call?.conversation;
  const tabs = {
    Output: (
      <Outputs run={run} events={point ? [...(point.thought ? [point.thought] : []), ...point.outputs] : events} />
    ),
    Prompt: conversation && <Prompt run={run} conversation={conversation} />,
    Diff: point?.parent && <Changes key="own" run={run} at={point.commit} from={point.parent.commit} />,
    "Diff from base": point && <Changes key="all" run={run} at={point.commit} />,
  };
  const [tab, setTab] = useState<keyof typeof tabs>(point?.kind === "try" ? "Diff" : "Output");
  const title = point ? nameOf(point) : subject.event && `Event ${seq}: ${lookOf(subject.event).label}`;
  return (
    <Dialog title={title} wide onClose={onClose}>
      {point && (
        <p className="facts">
          <span className="mono">{short(point.commit)}</span>
          <span>{point.action}</span>
          {point.score && <span>convergence {point.score.total.toFixed(2)}</span>}
        </p>
      )}
      <div className="toolbar">
        <div className="segments" role="group" aria-label="What to show">
          {(Object.keys(tabs) as (keyof typeof tabs)[]).map(
            (name) =>
              tabs[name] && (
                <button key={name} aria-pressed={name === tab} onClick={() => setTab(name)}>
                  {name}
                </button>
              ),
          )}
        </div>
        <button
          onClick={() => {
            seek(seq);
            onClose();
          }}
        >
          <History /> Go to this moment
        </button>
      </div>
      {tabs[tab]}
      {point && <Fork run={run} at={point.commit} />}
    </Dialog>
  );
}
