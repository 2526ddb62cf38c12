import { SearchX, Skull, TrendingDown, TrendingUp } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import type { Batch, Result } from "../../api/schema";
import { costOf, duration, plural } from "../../ui/format";
import { Notice, Prose } from "../../ui/Notice";
import { StatePill } from "../../ui/StatePill";
import { statuses, tokensOf } from "./figures";

const pageSize = 100;
const longestCause = 200;

/** A batch's tasks in the order of its file, with a filter that is kept in the address. */
export function Tasks({ batch }: { batch: Batch }) {
  const [params, setParams] = useSearchParams();
  const [limit, setLimit] = useState(pageSize);
  const among = (ids: string[] = []) => batch.tasks.filter((task) => ids.includes(task.id));
  const filters = new Map([
    ["All", batch.tasks],
    ...statuses.map(({ status, label }) => [label, batch.tasks.filter((task) => task.status === status)] as const),
    ["Fixed", among(batch.comparison?.fixed)],
    ["Regressed", among(batch.comparison?.regressed)],
  ]);
  const filter = params.get("show") ?? "All";
  const listed = filters.get(filter) ?? [];
  return (
    <>
      <div className="filters">
        <div className="segments" role="group" aria-label="Filter the tasks">
          {[...filters]
            .filter(([name, tasks]) => tasks.length > 0 || name === filter)
            .map(([name, tasks]) => (
              <button
                key={name}
                aria-pressed={name === filter}
                onClick={() => setParams({ show: name }, { replace: true })}
              >
                {name} <span className="faint">{tasks.length}</span>
              </button>
            ))}
        </div>
      </div>
      {listed.length === 0 ? (
        <Notice icon={SearchX} title="No task fits this filter" />
      ) : (
        <ul className="panel tasks" aria-label="Tasks">
          {listed.slice(0, limit).map((task) => (
            <Task key={task.id} task={task} batch={batch} />
          ))}
        </ul>
      )}
      {listed.length > limit && <button onClick={() => setLimit(limit + pageSize)}>Show more tasks</button>}
    </>
  );
}

function Task({ task, batch }: { task: Result; batch: Batch }) {
  const look = statuses.find(({ status }) => status === task.status);
  return (
    <li>
      <span>
        {task.status === "pending" && task.run ? (
          <StatePill phase={batch.state} />
        ) : (
          <span className={`pill state ${look?.tone ?? ""}`}>{look?.label}</span>
        )}
      </span>
      <div className="task">
        <p className="moves">
          <b>{task.run ? <Link href={`/runs/${task.run}`}>{task.id}</Link> : task.id}</b>
          {batch.comparison?.fixed.includes(task.id) && (
            <span className="green toned">
              <TrendingUp /> fixed
            </span>
          )}
          {batch.comparison?.regressed.includes(task.id) && (
            <span className="red toned">
              <TrendingDown /> regressed
            </span>
          )}
          {task.reaper_firings > 0 && (
            <span className="faint">
              <Skull /> {task.reaper_firings} reaped
            </span>
          )}
          {task.ignored_tests && <span className="faint">{plural(task.ignored_tests, "test")} ignored</span>}
        </p>
        {task.reason && <Reason text={task.reason.trim()} />}
      </div>
      {task.spent.tokens > 0 && (
        <span className="spent">
          {tokensOf(task)}{" "}
          <span className="faint">{task.spent.cost_usd > 0 ? costOf(task.spent) : duration(task.spent.time_ns)}</span>
        </span>
      )}
    </li>
  );
}

/** The cause, which opens to the rest: a remedy, or a command's output. */
function Reason({ text }: { text: string }) {
  const [cause = "", ...rest] = text.split("\n");
  const cut = cause.length > longestCause;
  if (!cut && rest.length === 0) {
    return (
      <p className="reason">
        <Prose text={cause} />
      </p>
    );
  }
  return (
    <details className="reason">
      <summary>
        <Prose text={cut ? `${cause.slice(0, longestCause)}…` : cause} />
      </summary>
      <pre>{cut ? text : rest.join("\n")}</pre>
    </details>
  );
}
