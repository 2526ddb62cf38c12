import { Lock, Play } from "lucide-react";
import { useLocation } from "wouter";
import { api } from "../api/client";
import { useLoad, useSubmit } from "../api/hooks";
import { useMay } from "../store";
import { Field } from "../ui/Field";
import { onFields } from "../ui/forms";
import { Notice, Problem, Spinner } from "../ui/Notice";
import "../styles/runs.css";

export default function NewRun() {
  const { data: earlier = [] } = useLoad(api.runs);
  const { busy, error, submit } = useSubmit();
  const [, navigate] = useLocation();
  const may = useMay();
  if (!may("operator")) {
    return (
      <Notice icon={Lock} title="A viewer cannot start runs" page>
        <p>
          Sign in with a token from <code>hydra dashboard-token --role operator</code>.
        </p>
      </Notice>
    );
  }
  const start = onFields(({ repo = "", issue = "", ...settings }) =>
    submit(async () => navigate(`/runs/${(await api.start({ repo, issue, settings })).run}`)),
  );
  return (
    <form className="sheet narrow" onSubmit={start}>
      <title>New run · HydraNet</title>
      <header>
        <h1>Start a run</h1>
      </header>
      <p className="faint">
        It works on a private copy, and hands back a branch and a patch. Fields left empty keep your settings.
      </p>
      <div className="panel fields">
        <Field
          label="Repository"
          name="repo"
          className="mono"
          placeholder="/path/on/the/server"
          list="repos"
          required
        />
        <label>
          Issue
          <textarea
            name="issue"
            rows={6}
            placeholder="What happens, and what should happen. Or the link to a GitHub issue. With a test command, it may be empty."
          />
        </label>
        <Field
          label="Test command"
          hint="It fails now and must pass. Without one, the model has to add a test."
          name="test"
          className="mono"
          placeholder="pytest tests/test_cart.py"
        />
        <div className="columns">
          <Field label="Model" name="model" placeholder="ollama/NAME" list="models" />
          <label>
            Ask for approval
            <select name="approve">
              <option value="">As in my settings</option>
              <option value="none">Never</option>
              <option value="final">Before the result</option>
              <option value="each">After each change</option>
            </select>
          </label>
        </div>
        <details>
          <summary>Budget and more</summary>
          <div className="columns">
            <Field label="Attempts" name="max_attempts" type="number" min={1} />
            <Field label="Attempts at once" name="heads" type="number" min={1} />
            <Field label="Steps" name="max_steps" type="number" min={1} />
            <Field label="Tokens" name="max_tokens" type="number" min={1} />
            <Field label="Cost in US dollars" name="max_cost" type="number" min={0} step="any" />
            <Field label="Working time" name="timeout" placeholder="30m" />
          </div>
          <Field label="Regression suite" name="suite" className="mono" placeholder="Detected" />
        </details>
      </div>
      <Choices id="repos" values={earlier.map((run) => run.repo)} />
      <Choices id="models" values={earlier.map((run) => run.model)} />
      <Problem error={error} />
      <footer>
        <span className="faint" role="status">
          {busy && "Copying the repository and preparing its sandbox. The first time, that can take minutes."}
        </span>
        <button className="primary" disabled={busy}>
          {busy ? <Spinner /> : <Play />} Start
        </button>
      </footer>
    </form>
  );
}

function Choices({ id, values }: { id: string; values: string[] }) {
  return (
    <datalist id={id}>
      {[...new Set(values)].map((value) => (
        <option key={value} value={value} />
      ))}
    </datalist>
  );
}
