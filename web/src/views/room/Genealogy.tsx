import {
  Check,
  CircleDot,
  Lightbulb,
  Pencil,
  ShieldCheck,
  Skull,
  Sprout,
  Terminal,
  X,
  type LucideIcon,
} from "lucide-react";
import { useLayoutEffect, useRef } from "react";
import { useStore, type Lineage, type Point } from "../../store";
import { plural } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { nameOf, type Inspect } from "./Inspector";
import { Panel } from "./Panel";
import { Samples } from "./Samples";
import { useViewport } from "./useViewport";

const laneHeight = 88;
const margin = 44;
const [narrowest, widest] = [58, 132];

const tones: Record<Lineage["state"], string> = {
  alive: "blue",
  reaped: "red",
  stopped: "grey",
  verified: "green",
  unverified: "violet",
};

/** The tree grows to the right, a lane for each attempt. Only the points in view are drawn. */
export function Genealogy({ inspect }: { inspect: Inspect }) {
  const { base, attempts } = useStore((s) => s.genealogy);
  const focus = useStore((s) => s.currentRun.standing.focus);
  const hasAgents = useStore((s) => s.currentRun.run?.agents !== undefined);
  const [ref, view] = useViewport();
  const deepest = Math.max(1, ...attempts.map(depthOf));
  const pitch = Math.min(widest, Math.max(narrowest, Math.floor((view.width - 2 * margin) / (deepest + 1))));
  const lanes = new Map(attempts.map((a, lane) => [a.number, lane]));
  const x = (depth: number) => margin + depth * pitch;
  const y = (attempt: number) => 52 + (lanes.get(attempt) ?? 0) * laneHeight;
  const size = { width: x(deepest + 1) + margin, height: Math.max(1, attempts.length) * laneHeight + 8 };

  const focused = attempts.find((a) => a.number === focus);
  const [newestX, newestY] = [x((focused ? depthOf(focused) : 0) + 1) + margin, y(focus) + 48];
  const followed = useRef(0);
  useLayoutEffect(() => {
    const scroller = ref.current;
    // Someone who has scrolled back to read is left there.
    if (
      !scroller ||
      scroller.scrollLeft < Math.min(followed.current, scroller.scrollWidth - scroller.clientWidth) - narrowest
    )
      return;
    scroller.scrollTo(newestX - view.width, newestY - view.height);
    followed.current = scroller.scrollLeft;
  }, [newestX, newestY, view.width, view.height, ref]);

  const inView = (a: Lineage) => {
    const skipped = Math.floor(view.left / pitch) - (a.from?.depth ?? 0) - 4;
    return a.points.slice(Math.max(0, skipped), Math.max(0, skipped + view.width / pitch + 8));
  };
  const drawn = attempts.filter(
    (a) => y(a.number) > view.top - 2 * laneHeight && y(a.number) < view.top + view.height + 2 * laneHeight,
  );
  const ended = useStore((s) => s.currentRun.standing.outcome !== undefined);
  const tries = attempts.reduce((sum, a) => sum + a.tries, 0);
  return (
    <Panel
      name="Genealogy"
      aside={
        <span className="faint">
          {plural(attempts.length, "attempt")} · {plural(tries, "try", "tries")}
        </span>
      }
    >
      <div className="scroll" ref={ref}>
        {!base || attempts.length === 0 ? (
          <Notice icon={Sprout} title={ended ? "No attempt was made" : "No attempt yet"}>
            {!ended && <p>The tree grows once the tests have run and the model has a hypothesis.</p>}
          </Notice>
        ) : (
          <div className="tree" style={size}>
            <svg {...size} aria-hidden>
              {attempts.map((a) => {
                const [x0, y0, y1] = [x(a.from?.depth ?? 0), y(a.from?.attempt ?? 0), y(a.number)];
                const bend = y1 === y0 ? "" : `V${y1 - 28}q0 28 28 28`;
                return (
                  <g key={a.number} className={`${tones[a.state]} ${a.state}`}>
                    <path d={`M${x0} ${y0}${bend}H${x(depthOf(a))}`} />
                    <path className="tip" d={`M${x(depthOf(a))} ${y1}h${pitch}`} />
                  </g>
                );
              })}
            </svg>
            <Dot point={base} left={x(0)} top={y(0)} inspect={inspect} />
            {drawn.map((a) => {
              const left = Math.max(x((a.from?.depth ?? 0) + 1) - 15, Math.min(view.left + 14, x(depthOf(a))));
              return (
                <div
                  key={a.number}
                  className={tones[a.state]}
                  role="group"
                  aria-label={`Attempt ${a.number}, ${a.state}`}
                >
                  <div
                    className="lane"
                    title={a.hypothesis}
                    style={{
                      left,
                      top: y(a.number) - 42,
                      maxWidth: Math.max(view.width, Math.min(size.width, view.left + view.width)) - left - 12,
                    }}
                  >
                    <b>Attempt {a.number}</b>
                    {hasAgents && <span className="pill">{a.agent ?? "hydra"}</span>}
                    {a.node && <span className="pill">{a.node}</span>}
                    <Samples of={a} inspect={inspect} />
                    <span>{a.hypothesis}</span>
                  </div>
                  {inView(a).map((point) => (
                    <Dot key={point.seq} point={point} left={x(point.depth)} top={y(a.number)} inspect={inspect} />
                  ))}
                  <div className={`fate ${a.state}`} style={{ left: x(depthOf(a) + 1), top: y(a.number) }}>
                    {a.state === "reaped" && <Skull />}
                    {a.state === "verified" && <ShieldCheck />}
                    <small>{a.state}</small>
                  </div>
                </div>
              );
            })}
          </div>
        )}
      </div>
    </Panel>
  );
}

const depthOf = (a: Lineage) => (a.points.at(-1) ?? a.from)?.depth ?? 0;

const icons: Record<Point["kind"], LucideIcon> = {
  base: CircleDot,
  hypothesis: Lightbulb,
  try: Pencil,
  step: Terminal,
};

function Dot({ point, left, top, inspect }: { point: Point; left: number; top: number; inspect: Inspect }) {
  const passed = point.test?.type === "TEST_PASSED";
  const Icon = point.test ? (passed ? Check : X) : icons[point.kind];
  const tone = point.test ? (passed ? "green" : "red") : "grey";
  const label = `${nameOf(point)}${point.test ? (passed ? ", passed" : ", failed") : ""}`;
  return (
    <button
      className={`dot ${tone}`}
      style={{ left, top }}
      aria-label={label}
      title={point.action}
      onClick={() => inspect({ point })}
    >
      <Icon />
      <small>
        {point.kind === "try" ? `try ${point.tryNumber}` : point.kind === "hypothesis" ? "plan" : point.kind}
      </small>
    </button>
  );
}
