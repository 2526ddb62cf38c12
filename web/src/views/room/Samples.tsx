import { useState } from "react";
import type { Event, SampleEvent } from "../../api/schema";
import { useStore, type Lineage } from "../../store";
import { Dialog } from "../../ui/Dialog";
import { plural } from "../../ui/format";
import type { Inspect } from "./Inspector";

const fates: Record<SampleEvent["fate"], { tone: string; words: string }> = {
  passes: { tone: "green", words: "passes" },
  fails: { tone: "red", words: "fails" },
  new: { tone: "blue", words: "is not tested yet" },
  repeat: { tone: "grey", words: "repeats another" },
  unchanged: { tone: "grey", words: "changes nothing" },
  unusable: { tone: "grey", words: "has no usable code" },
  talks: { tone: "amber", words: "has words in place of code" },
};

/** An attempt's samples take one button in its lane, however many there are. It opens a row for each line of work. */
export function Samples({ of, inspect }: { of: Lineage; inspect: Inspect }) {
  const [open, setOpen] = useState(false);
  const events = useStore((s) => s.logs.events);
  const lines = new Map<string, [SampleEvent, Event][]>();
  for (const event of of.samples.values()) {
    if (!event.sample) continue;
    const line = `${event.sample.line.style} ${event.sample.line.place}`;
    lines.set(line, [...(lines.get(line) ?? []), [event.sample, event]]);
  }
  if (lines.size === 0) return null;
  const show = ({ number }: SampleEvent) => {
    const event = events.find((e) => e.attempt === of.number && e.call && e.sample?.number === number);
    setOpen(false);
    if (event) inspect({ event });
  };
  return (
    <>
      <button className="pill" onClick={() => setOpen(true)}>
        {plural(of.samples.size, "sample")}
      </button>
      {open && (
        <Dialog title={`Attempt ${of.number}, samples`} onClose={() => setOpen(false)}>
          {[...lines].map(([line, samples]) => (
            <div key={line} className="samples" role="group" aria-label={line}>
              <code>{line}</code>
              <span className="strip">
                {samples.map(([sample, event]) => (
                  <button
                    key={sample.number}
                    className={fates[sample.fate].tone}
                    aria-label={`Sample ${sample.number} ${fates[sample.fate].words}`}
                    title={event.summary}
                    onClick={() => show(sample)}
                  />
                ))}
              </span>
            </div>
          ))}
        </Dialog>
      )}
    </>
  );
}
