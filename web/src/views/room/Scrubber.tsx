import { Check, Link2, Pause, Play, SkipForward, StepBack, StepForward } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { useThrottled } from "../../api/hooks";
import type { Event } from "../../api/schema";
import { goLive, pause, play, seek, setSpeed, useConnected, useStore } from "../../store";
import { copyText } from "../../ui/browser";
import { elapsed } from "../../ui/format";
import { lookOf } from "./looks";

const speeds = [0.1, 0.25, 0.5, 1, 2, 4, 16, 64];
const landmarks = new Set(["REAPER_FIRED", "NODE_LOST", "TEST_PASSED", "HUMAN_INPUT", "AWAITING_APPROVAL"]);

export function Scrubber({ run }: { run: string }) {
  const { events, shown } = useStore((s) => s.logs);
  const { active, playing, speed } = useStore((s) => s.replay);
  const connected = useConnected();
  const [copied, setCopied] = useState(0);
  const marks = useMemo(() => marksOf(events), [events]);

  // Safari refuses more than a few changes of address a second.
  const search = useThrottled(active ? `?at=${shown}` : "", 400);
  useEffect(() => {
    if (location.search !== search) history.replaceState(null, "", location.pathname + search);
  }, [search]);

  const [first, now, last] = [events[0], events[shown - 1], events.at(-1)];
  if (!first || !now || !last) return null;
  const ended = last.type === "RUN_COMPLETE";

  async function copyLink() {
    if (await copyText("The link to this moment", `${location.origin}/runs/${run}?at=${shown}`)) setCopied(shown);
  }

  return (
    <div className="scrubber" role="group" aria-label="Replay">
      <button className="icon" aria-label="Previous event" onClick={() => seek(shown - 1)}>
        <StepBack />
      </button>
      <button
        className="icon play"
        aria-label={playing ? "Stop the replay" : "Play the replay"}
        onClick={playing ? pause : play}
      >
        {playing ? <Pause /> : <Play />}
      </button>
      <button className="icon" aria-label="Next event" onClick={() => seek(shown + 1)}>
        <StepForward />
      </button>
      <div className="timeline">
        <div className="marks">
          {marks.map(([left, tone]) => (
            <i key={left} className={tone} style={{ left: `${left}%` }} />
          ))}
          <b style={{ width: `${(100 * (shown - 1)) / Math.max(1, events.length - 1)}%` }} />
        </div>
        <input
          type="range"
          aria-label="Moment"
          aria-valuetext={`event ${shown} of ${events.length}`}
          min={1}
          max={events.length}
          value={shown}
          onChange={(e) => seek(e.target.valueAsNumber)}
        />
      </div>
      <span className="clock mono">
        <time dateTime={now.time}>{elapsed(first.time, now.time)}</time>{" "}
        <span className="faint">/ {elapsed(first.time, last.time)}</span>
      </span>
      <select aria-label="Speed" value={speed} onChange={(e) => setSpeed(Number(e.target.value))}>
        {speeds.map((s) => (
          <option key={s} value={s}>
            {s}×
          </option>
        ))}
      </select>
      <button
        className="icon"
        aria-label="Copy a link to this moment"
        title="Copy a link to this moment"
        onClick={() => void copyLink()}
      >
        {copied === shown ? <Check /> : <Link2 />}
      </button>
      {active ? (
        <button onClick={goLive}>
          <SkipForward /> {ended ? "To the end" : "Go live"}
        </button>
      ) : (
        <span className={ended || !connected ? "pill mode" : "pill mode state blue pulse"}>
          {ended ? "Ended" : connected ? "Live" : "Offline"}
        </span>
      )}
    </div>
  );
}

/** At most one mark for each half per cent of the track, however long the run. */
function marksOf(events: readonly Event[]) {
  const marks = new Map<number, string>();
  for (const e of events) {
    if (landmarks.has(e.type))
      marks.set(Math.round((200 * (e.seq - 1)) / Math.max(1, events.length - 1)) / 2, lookOf(e).tone);
  }
  return [...marks];
}
