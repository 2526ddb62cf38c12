import { CalendarClock, CircleAlert, FileText, Layers, TrendingDown, TrendingUp } from "lucide-react";
import { useId, useState } from "react";
import { Link } from "wouter";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { BatchSummary } from "../../api/schema";
import { plural } from "../../ui/format";
import { Loading, Notice, Problem } from "../../ui/Notice";
import { StatePill } from "../../ui/StatePill";
import { finished, having, intoSeries, judged, moment, nameOf, rivalOf, size, spending, type Series } from "./figures";
import { Source } from "./Source";
import { Tally } from "./Tally";
import { Trend } from "./Trend";
import "../../styles/runs.css";
import "../../styles/batches.css";

const firstPage = 5;
const pageSize = 50;

// The server reads every batch for each answer, so it is asked less often while none is at work.
const refresh = (batches?: BatchSummary[]) => (batches?.some(({ state }) => state === "running") ? 2000 : 10_000);

export default function Batches() {
  const { data: batches, error } = useLoad(api.batches, refresh);
  if (!batches && !error) return <Loading what="Loading the batches" />;
  return (
    <>
      <title>Batches · HydraNet</title>
      {!batches ? (
        <Notice icon={CircleAlert} title="The batches cannot be listed" page>
          <Problem error={error} />
        </Notice>
      ) : batches.length === 0 ? (
        <Notice icon={Layers} title="No batches yet" page>
          <p>
            <code>hydra batch FILE</code> runs a file of tasks, and <code>hydra schedule create</code> repeats one. Each
            batch shows up here, compared with the one before.
          </p>
        </Notice>
      ) : (
        <div className="sheet">
          <header>
            <h1>Batches</h1>
          </header>
          {intoSeries(batches).map(([key, series]) => (
            <Group key={key} series={series} />
          ))}
        </div>
      )}
    </>
  );
}

function Group({ series }: { series: Series }) {
  const [limit, setLimit] = useState(firstPage);
  const heading = useId();
  const [newest] = series;
  const named = series.some(({ agent }) => agent && agent !== "hydra");
  return (
    <section className="panel series" aria-labelledby={heading}>
      <header>
        {newest.schedule ? <CalendarClock /> : <FileText />}
        <h2 id={heading}>{nameOf(newest)}</h2>
        <p className="facts">
          <span>{newest.schedule ? "Schedule" : "Task file"}</span>
          <span>{plural(series.length, "batch", "batches")}</span>
          <Source batch={newest} />
        </p>
      </header>
      <Trend newestFirst={series} named={named} />
      <ul className="runs">
        {series.slice(0, limit).map((batch) => (
          <Row key={batch.batch} batch={batch} named={named} />
        ))}
      </ul>
      {series.length > firstPage && (
        // One button for both ways, so that the focus has somewhere to stay.
        <button onClick={() => setLimit(series.length > limit ? limit + pageSize : firstPage)}>
          {series.length > limit ? "Show older batches" : "Show only the newest"}
        </button>
      )}
    </section>
  );
}

/** With `named`, the line says which agent the batch had. */
function Row({ batch, named }: { batch: BatchSummary; named: boolean }) {
  const { amount, change } = spending(batch);
  return (
    <li>
      <Link href={`/batches/${batch.batch}`}>
        <span className="when">
          <time dateTime={batch.created} title={new Date(batch.created).toLocaleString()}>
            {moment(batch.created)}
          </time>
          <span className="mono faint">{batch.batch}</span>
        </span>
        <span className="outcome">
          {size(batch) === 0 ? (
            <span className="faint">{batch.problem?.split("\n")[0]}</span>
          ) : (
            <>
              <span>
                <b>{batch.complete ? having(batch, "resolved") : finished(batch)}</b> of {size(batch)}{" "}
                {batch.complete ? "resolved" : "finished"}
                {named && batch.agent && ` by ${batch.agent}`}
              </span>
              <Tally batch={batch} />
            </>
          )}
        </span>
        <Changes batch={batch} />
        {batch.spent.tokens > 0 && (
          <span className="spent">
            {amount} {change && <span className="faint">{change}</span>}
          </span>
        )}
      </Link>
    </li>
  );
}

function Changes({ batch }: { batch: BatchSummary }) {
  const { comparison, missed, problem, state, stopped } = batch;
  const unjudged = batch.complete ? size(batch) - judged(batch) : 0;
  const fixed = comparison?.fixed.length ?? 0;
  const regressed = comparison?.regressed.length ?? 0;
  return (
    <span className="moves">
      {state !== "complete" && <StatePill phase={state} />}
      {problem && !batch.damaged && (
        <span className="red toned">
          <CircleAlert /> {size(batch) === 0 ? "Could not start" : "Has a problem"}
        </span>
      )}
      {unjudged > 0 && (
        <span className={judged(batch) > 0 ? "amber toned" : "red toned"}>
          <CircleAlert /> {stopped && "Stopped early: "}
          {judged(batch) > 0 ? `${unjudged} not judged` : "no task was judged"}
        </span>
      )}
      {fixed > 0 && (
        <span className="green toned">
          <TrendingUp /> {fixed} fixed
        </span>
      )}
      {regressed > 0 && (
        <span className="red toned">
          <TrendingDown /> {regressed} regressed
        </span>
      )}
      {state === "complete" && !problem && judged(batch) > 0 && fixed + regressed === 0 && (
        <span className="faint">{comparison ? "None fixed or regressed" : "No batch before it"}</span>
      )}
      {rivalOf(batch) && <span className="faint">against {rivalOf(batch)}</span>}
      {missed && (
        <span className="amber toned">
          <CalendarClock /> {plural(missed, "time")} missed
        </span>
      )}
    </span>
  );
}
