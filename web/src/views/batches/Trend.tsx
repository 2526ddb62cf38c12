import { useState, type PointerEvent } from "react";
import type { BatchSummary } from "../../api/schema";
import { count, dollars } from "../../ui/format";
import { moment, percent, shareResolved, size } from "./figures";

const longest = 60;

interface Measure {
  name: string;
  tone: string;
  of: (batch: BatchSummary) => number;
  write: (value: number) => string;
  /** The top of the scale, unless it is to fit the values. */
  top?: number;
}

const resolved: Measure = { name: "Resolved", tone: "green", of: shareResolved, write: percent, top: 1 };
const cost: Measure = { name: "Cost", tone: "blue", of: (batch) => batch.spent.cost_usd, write: dollars };
const tokens: Measure = { name: "Tokens", tone: "blue", of: (batch) => batch.spent.tokens, write: count };

/** The share resolved and the spend of the batches that have ended, over time. Both charts point at the same batch. */
export function Trend({ newestFirst, named }: { newestFirst: BatchSummary[]; named: boolean }) {
  const [pointed, point] = useState<string>();
  const batches = newestFirst
    .filter((batch) => batch.complete && size(batch) > 0)
    .slice(0, longest)
    .reverse();
  const [first, last] = [batches[0], batches.at(-1)];
  if (!first || !last || first === last)
    return <p className="trendless faint">The trend starts once two batches have ended.</p>;
  // A batch whose model has no price would be drawn as one that was free.
  const spenders = batches.filter((batch) => batch.spent.tokens > 0);
  const spend = spenders.every((batch) => batch.spent.cost_usd > 0 && !batch.spent.cost_unknown) ? cost : tokens;
  const shown = batches.find((batch) => batch.batch === pointed) ?? last;
  return (
    <div className="trend">
      {(spenders.length > 0 ? [resolved, spend] : [resolved]).map((measure) => (
        <Chart key={measure.name} {...{ measure, batches, first, last, shown, named, point }} />
      ))}
    </div>
  );
}

/** The least round number that is not below a value, and whose half is round too. */
function roundUp(value: number) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

interface ChartProps {
  measure: Measure;
  batches: BatchSummary[];
  first: BatchSummary;
  last: BatchSummary;
  shown: BatchSummary;
  /** Whether to say which agent the batch that is shown had. */
  named: boolean;
  point: (batch?: string) => void;
}

/** Every position is a percentage, so the chart takes any width and its text keeps its size. */
function Chart({ measure, batches, first, last, shown, named, point }: ChartProps) {
  const { name, of, write } = measure;
  const values = batches.map(of);
  const top = measure.top ?? roundUp(Math.max(...values));
  const start = Date.parse(first.created);
  const span = Date.parse(last.created) - start || 1;
  const x = (batch: BatchSummary) => (100 * (Date.parse(batch.created) - start)) / span;
  const y = (value: number) => 100 * (1 - value / top);
  const line = batches.map((batch) => `${x(batch)},${y(of(batch))}`).join(" ");
  const description =
    `${name} over ${batches.length} batches: from ${write(of(first))} on ${moment(first.created)} ` +
    `to ${write(of(last))} on ${moment(last.created)}. ` +
    `Lowest ${write(Math.min(...values))}, highest ${write(Math.max(...values))}.`;

  function pointAtNearest(event: PointerEvent<SVGSVGElement>) {
    const box = event.currentTarget.getBoundingClientRect();
    const away = (batch: BatchSummary) => Math.abs(x(batch) - (100 * (event.clientX - box.left)) / box.width);
    point(batches.reduce((best, batch) => (away(batch) < away(best) ? batch : best)).batch);
  }

  return (
    <figure className={measure.tone}>
      <figcaption>
        <span className="faint">{name}</span> <b>{write(of(shown))}</b>{" "}
        {named && shown.agent && <span className="faint agent">by {shown.agent}</span>}
        <time className="faint" dateTime={shown.created}>
          {moment(shown.created)}
        </time>
      </figcaption>
      <svg
        role="img"
        aria-label={description}
        onPointerDown={pointAtNearest}
        onPointerMove={pointAtNearest}
        onPointerLeave={(event) => event.pointerType === "mouse" && point()}
      >
        {[0, top / 2, top].map((value) => (
          <g key={value}>
            <line x2="100%" y1={`${y(value)}%`} y2={`${y(value)}%`} />
            <text x={-10} y={`${y(value)}%`} dy={4} textAnchor="end">
              {write(value)}
            </text>
          </g>
        ))}
        <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          <polygon points={`0,100 ${line} 100,100`} />
          <polyline points={line} />
        </svg>
        {batches.map((batch) => (
          <circle
            key={batch.batch}
            className={batch === shown ? "shown" : undefined}
            cx={`${x(batch)}%`}
            cy={`${y(of(batch))}%`}
            r={batch === shown ? 4.5 : 2.5}
          />
        ))}
        <text y="100%" dy={20}>
          {moment(first.created)}
        </text>
        <text x="100%" y="100%" dy={20} textAnchor="end">
          {moment(last.created)}
        </text>
      </svg>
    </figure>
  );
}
