import { api } from "../../api/client";
import { labels } from "../../ui/settings";
import { AgentField } from "./AgentField";
import { BudgetFields, Choice, LeaveFields, OtherSettings, RepoField, Setting, settingsOf } from "./Setting";
import { StartForm } from "./StartForm";

const approvals = { "": "As in my settings", none: "Never", final: "Before the result", each: "After each change" };

export default function Fix() {
  return (
    <StartForm
      id="fix"
      title="Fix a bug"
      elsewhere={{ path: "/verify", title: "Verify a change" }}
      about="It works on a private copy, and hands back a branch and a patch. Fields left empty keep your settings."
      send={({ repo = "", issue, ...rest }) => api.start({ repo, issue, settings: settingsOf(rest) })}
    >
      <RepoField />
      <label>
        {labels.issue}
        <textarea
          name="issue"
          rows={6}
          placeholder="What happens, and what should happen. Or the link to a GitHub issue. With a test command, it may be empty."
        />
      </label>
      <Setting
        name="test"
        hint="It fails now and must pass. Without one, the model has to add a test."
        className="mono"
        placeholder="pytest tests/test_cart.py"
      />
      <div className="columns">
        <Setting name="model" placeholder="ollama/NAME" list="models" />
        <Choice name="approve" options={approvals} />
      </div>
      <AgentField />
      <details>
        <summary>Budget and more</summary>
        <div className="columns">
          <BudgetFields />
          <Setting name="suite" className="mono" placeholder="Detected" />
          <LeaveFields />
        </div>
        <OtherSettings />
      </details>
    </StartForm>
  );
}
