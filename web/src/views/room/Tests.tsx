import type { Doubt, Proof } from "../../api/schema";
import { useStore } from "../../store";
import { Prose } from "../../ui/Notice";
import { explain } from "../../ui/settings";
import type { Inspect } from "./Inspector";
import { lookOf } from "./looks";
import { Panel } from "./Panel";

const recent = 10;

export function Tests({ inspect }: { inspect: Inspect }) {
  const { tests, baseline, proof } = useStore((s) => s.currentRun.standing);
  const latest = tests.at(-1) ?? baseline;
  const look = latest && lookOf(latest);
  const strip = (
    <span className="strip">
      {tests.slice(-recent).map((event) => (
        <button
          key={event.seq}
          className={lookOf(event).tone}
          aria-label={`Attempt ${event.attempt ?? ""}: ${event.summary ?? ""}`}
          title={event.summary}
          onClick={() => inspect({ event })}
        />
      ))}
    </span>
  );
  return (
    <Panel name="Tests" aside={strip}>
      <div className="body">
        {!latest || !look ? (
          <p className="faint">No result yet. The tests run once before any change.</p>
        ) : (
          <button className={`latest ${look.tone}`} onClick={() => inspect({ event: latest })}>
            <look.icon />
            <span>
              {latest === baseline && "Before any change, "}
              <Prose text={latest.summary ?? ""} />
            </span>
          </button>
        )}
        {proof && <ProofFacts proof={proof} />}
      </div>
    </Panel>
  );
}

export function ProofFacts({ proof }: { proof: Proof }) {
  // Runs that were stored before doubts had codes hold only the details.
  const doubts: Doubt[] = proof.doubts ?? proof.reasons?.map((detail) => ({ code: "uncoded", detail })) ?? [];
  const list = (tone: string, label: string, names?: string[]) =>
    names?.map((name) => (
      <li key={label + name} className={tone}>
        <b>{label}</b> <span className="mono">{name}</span>
      </li>
    ));
  return (
    <ul className="proof" tabIndex={0} aria-label="Proof">
      {doubts.map(({ code, detail, fault }) => (
        <li key={code + detail} className={proof.verdict === "failed" ? "red" : "violet"}>
          <b className="mono">{code}</b> <Prose text={explain(fault, detail) ?? ""} />
        </li>
      ))}
      {list("amber", "changes the test", proof.test_changes)}
      {proof.test_change_reason && <li>{proof.test_change_reason}</li>}
      {list("red", "breaks", proof.broken)}
      {list("amber", "no test ran", proof.lines_not_run)}
      {list("amber", "debug print left in", proof.debug_prints)}
      {proof.style?.failed && list("amber", `fails ${proof.style.failed.join(", ")}`, [proof.style.findings ?? ""])}
      {list("green", "fixes", proof.fixed)}
      {proof.more_fixed !== undefined && <li>and {proof.more_fixed} more</li>}
      {proof.base_failure && list("grey", "failed before with", [proof.base_failure])}
      {proof.suite && list("grey", `${proof.still_pass} still pass in`, [proof.suite])}
      {!proof.suite && proof.verdict === "verified" && <li>No suite was found, so nothing else was checked.</li>}
      {list("amber", "flaky", proof.flaky)}
      {list("grey", "still fails", proof.still_failing)}
      {proof.could_not_run > 0 && <li>{proof.could_not_run} could not run</li>}
      {list("grey", "passes", proof.style?.passed)}
      {list("grey", "not checked with", proof.style?.skipped)}
      {list("grey", "scratch left out", proof.scratch)}
    </ul>
  );
}
