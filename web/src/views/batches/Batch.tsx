import { ArrowLeft, FileQuestionMark } from "lucide-react";
import { useCallback, type ReactNode } from "react";
import { Link, useParams } from "wouter";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Batch as Report } from "../../api/schema";
import { duration, plural } from "../../ui/format";
import { Loading, Notice, Problem } from "../../ui/Notice";
import { StatePill } from "../../ui/StatePill";
import {
  finished,
  having,
  judged,
  moment,
  nameOf,
  percent,
  rivalOf,
  shareResolved,
  size,
  spending,
  tokensOf,
} from "./figures";
import { Source } from "./Source";
import { Tally } from "./Tally";
import { Tasks } from "./Tasks";
import "../../styles/runs.css";
import "../../styles/batches.css";

// A report that is complete never changes.
const refresh = (batch?: Report) => (batch?.complete ? undefined : 2000);

export default function Batch() {
  const { id = "" } = useParams();
  const { data: batch, error } = useLoad(
    useCallback(() => api.batch(id), [id]),
    refresh,
  );
  if (error) {
    return (
      <Notice icon={FileQuestionMark} title="This batch cannot be opened" page>
        <Problem error={error} />
        <Link href="/batches">See the batches</Link>
      </Notice>
    );
  }
  if (!batch) return <Loading what="Loading the batch" />;
  const models = new Set(batch.tasks.flatMap((task) => task.model ?? []));
  return (
    <div className="sheet batch">
      <title>{`${nameOf(batch)}, ${moment(batch.created)} · HydraNet`}</title>
      <header>
        <Link href="/batches" className="button" aria-label="All batches">
          <ArrowLeft />
        </Link>
        <h1>{nameOf(batch)}</h1>
        <BatchPill batch={batch} />
      </header>
      <p className="facts">
        <time dateTime={batch.created} title={new Date(batch.created).toLocaleString()}>
          {moment(batch.created)}
        </time>
        <span className="mono">{batch.batch}</span>
        {batch.agent && <span>agent {batch.agent}</span>}
        <span>{[...models].join(", ")}</span>
        <Source batch={batch} />
      </p>
      <Cautions batch={batch} />
      {size(batch) > 0 && (
        <>
          <Totals batch={batch} />
          <Tasks batch={batch} />
        </>
      )}
    </div>
  );
}

/** A batch that has ended without doing its work must not read as complete. */
function BatchPill({ batch }: { batch: Report }) {
  if (batch.problem && size(batch) === 0) return <span className="pill state red">Could not start</span>;
  if (batch.stopped) return <span className="pill state amber">Stopped early</span>;
  return <StatePill phase={batch.state} />;
}

function Cautions({ batch }: { batch: Report }) {
  return (
    <>
      {batch.problem && <Problem error={new Error(batch.problem)} />}
      {batch.state === "interrupted" && (
        <p className="heed" role="status">
          No process works on this batch.{" "}
          {batch.schedule ? (
            "Its workflow was ended in Temporal."
          ) : (
            <>
              <code>hydra batch resume {batch.batch}</code> goes on.
            </>
          )}
        </p>
      )}
      {batch.state === "suspended" && (
        <p className="heed" role="status">
          No task has failed for this outage: {batch.outage}
          {"\n"}
          {batch.schedule ? (
            "The batch tries again by itself."
          ) : (
            <>
              Once that is mended, <code>hydra batch resume {batch.batch}</code> goes on.
            </>
          )}
        </p>
      )}
      {batch.complete && judged(batch) < size(batch) && (
        <p className="heed">
          {batch.stopped && `It stopped early: ${batch.stopped}. `}
          {size(batch) - judged(batch)} of {plural(size(batch), "task")} could not be judged, so a regression there
          would not show.
        </p>
      )}
      {batch.missed && (
        <p className="heed">
          The schedule missed {plural(batch.missed, "time")} since the batch before: no server was up, or a batch was
          still running.
        </p>
      )}
    </>
  );
}

function Totals({ batch }: { batch: Report }) {
  const { comparison, spent } = batch;
  const { amount, change } = spending(batch);
  const rival = rivalOf(batch);
  const moved = (name: string, tone: string, tasks?: string[]) => (
    <Total name={name} value={tasks && judged(batch) > 0 ? tasks.length : "–"} tone={tasks?.length ? tone : undefined}>
      {comparison ? (
        <>
          since{" "}
          <Link href={`/batches/${comparison.previous}`} className="mono">
            {comparison.previous}
          </Link>
          {rival && `, whose agent was ${rival}`}
        </>
      ) : batch.complete ? (
        "no batch before it"
      ) : (
        "known once it ends"
      )}
    </Total>
  );
  return (
    <section className="panel totals" aria-label="Totals">
      <dl>
        {batch.complete ? (
          <Total name="Resolved" value={percent(shareResolved(batch))}>
            {having(batch, "resolved")} of {plural(size(batch), "task")}
          </Total>
        ) : (
          <Total name="Finished" value={`${finished(batch)} of ${size(batch)}`}>
            {having(batch, "resolved")} resolved
          </Total>
        )}
        {moved("Fixed", "green", comparison?.fixed)}
        {moved("Regressed", "red", comparison?.regressed)}
        <Total name="Spent" value={amount} aside={change}>
          {spent.cost_unknown ? "cost unknown, " : spent.cost_usd > 0 && `${tokensOf(batch)}, `}
          {duration(spent.time_ns)} of work
        </Total>
      </dl>
      <Tally batch={batch} />
    </section>
  );
}

function Total(props: { name: string; value: ReactNode; aside?: string; tone?: string; children: ReactNode }) {
  return (
    <div>
      <dt className="faint">{props.name}</dt>
      <dd>
        <b className={props.tone && `${props.tone} toned`}>{props.value}</b>{" "}
        <span className="faint">{props.aside}</span>
      </dd>
      <dd className="faint">{props.children}</dd>
    </div>
  );
}
