import { GitFork, Plus, SearchX, Skull, Sprout } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import { api } from "../api/client";
import { useLoad } from "../api/hooks";
import type { Summary } from "../api/schema";
import { useMay } from "../store";
import { agentsOf, ago, costOf, count, duration, folderName, plural } from "../ui/format";
import { Loading, Notice, Problem } from "../ui/Notice";
import { phaseOf, StatePill } from "../ui/StatePill";
import "../styles/runs.css";

const pageSize = 100;

const filters: Record<string, (run: Summary) => boolean> = {
  All: () => true,
  Running: (run) => run.state === "running",
  Waiting: (run) => run.state !== "running" && run.state !== "complete",
  Verified: (run) => run.verdict === "verified",
  Unverified: (run) => run.verdict === "unverified",
  Failed: (run) => phaseOf(run) === "failed",
  Aborted: (run) => phaseOf(run) === "aborted",
};

export default function Runs() {
  const { data: runs, error } = useLoad(api.runs, 2000);
  const may = useMay();
  const start = may("operator") && (
    <Link href="/new" className="button primary">
      <Plus /> Start a run
    </Link>
  );
  if (!runs && !error) return <Loading what="Loading the runs" />;
  return (
    <>
      <title>Runs · HydraNet</title>
      {runs?.length === 0 ? (
        <Notice icon={Sprout} title="No runs yet" page>
          <p>
            Every <code>hydra fix</code> shows up here as it starts. To see one now, run{" "}
            <code>hydra demo --dashboard</code>.
          </p>
          {start}
        </Notice>
      ) : (
        <div className="sheet">
          <header>
            <h1>Runs</h1>
            {start}
          </header>
          <Problem error={error} />
          {runs && <Filtered runs={runs} />}
        </div>
      )}
    </>
  );
}

function Filtered({ runs }: { runs: Summary[] }) {
  const [params, setParams] = useSearchParams();
  const [limit, setLimit] = useState(pageSize);
  const filter = params.get("show") ?? "All";
  const query = params.get("q") ?? "";
  const words = query.toLowerCase().split(" ");
  const found = runs.filter((run) =>
    words.every((word) =>
      `${run.title} ${run.repo} ${run.run} ${run.model} ${agentsOf(run)}`.toLowerCase().includes(word),
    ),
  );
  const listed = found.filter((run) => filters[filter]?.(run));
  return (
    <>
      <div className="filters">
        <div className="segments" role="group" aria-label="Filter by state">
          {Object.entries(filters).map(([name, holds]) => (
            <button
              key={name}
              aria-pressed={name === filter}
              onClick={() => setParams({ show: name, q: query }, { replace: true })}
            >
              {name} <span className="faint">{found.filter(holds).length}</span>
            </button>
          ))}
        </div>
        <input
          type="search"
          aria-label="Search the runs"
          placeholder="Issue, repository, agent, model or id"
          value={query}
          onChange={(e) => setParams({ show: filter, q: e.target.value }, { replace: true })}
        />
      </div>
      {listed.length === 0 ? (
        <Notice icon={SearchX} title="No run fits these filters">
          <button onClick={() => setParams({})}>Clear the filters</button>
        </Notice>
      ) : (
        <ul className="runs panel" aria-label="Runs">
          {listed.slice(0, limit).map((run) => (
            <Row key={run.run} run={run} />
          ))}
        </ul>
      )}
      {listed.length > limit && <button onClick={() => setLimit(limit + pageSize)}>Show older runs</button>}
    </>
  );
}

function Row({ run }: { run: Summary }) {
  return (
    <li>
      <Link href={`/runs/${run.run}`}>
        <span>
          <StatePill phase={phaseOf(run)} />
        </span>
        <span className="issue">
          <b>{run.title}</b>
          <span className="facts">
            <span title={run.repo}>{folderName(run.repo)}</span>
            <span className="mono">{run.run}</span>
            <span>{agentsOf(run)}</span>
            <span>{run.model}</span>
            {run.fork_of && (
              <span>
                <GitFork /> fork
              </span>
            )}
          </span>
        </span>
        <span className="figures">
          {run.verifies ? "Verification" : plural(run.attempts, "attempt")}
          {run.reaper_firings > 0 && (
            <span className="red toned">
              <Skull /> {run.reaper_firings} reaped
            </span>
          )}
        </span>
        <span className="figures">
          {!run.verifies && `${count(run.spent.tokens)} tokens`}
          <span className="faint">{run.spent.cost_usd > 0 ? costOf(run.spent) : duration(run.spent.time_ns)}</span>
        </span>
        <time className="faint" dateTime={run.created} title={new Date(run.created).toLocaleString()}>
          {ago(run.created)}
        </time>
      </Link>
    </li>
  );
}
