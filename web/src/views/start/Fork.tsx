import { useCallback } from "react";
import { useParams } from "wouter";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Field } from "../../ui/Field";
import { agentsOf, short } from "../../ui/format";
import { Problem } from "../../ui/Notice";
import { AgentField } from "./AgentField";
import { BudgetFields, LeaveFields, OtherSettings, Setting, settingsOf } from "./Setting";
import { StartForm } from "./StartForm";

export default function Fork() {
  const { run = "", at = "" } = useParams();
  const { data: parent, error } = useLoad(useCallback(() => api.run(run), [run]));
  return (
    <StartForm
      id={`fork ${run} ${at}`}
      title="Fork a run"
      elsewhere={{ path: `/runs/${run}`, title: "Back to the run" }}
      about="The new run has nothing spent. Fields left empty stay as in its parent."
      send={({ instruction, ...rest }) => api.fork(run, { at, instruction, settings: settingsOf(rest) })}
    >
      <Problem error={error} />
      {parent && (
        <p className="facts">
          <b>{parent.title}</b>
          <span className="mono">from {short(at)}</span>
          <span>{agentsOf(parent)}</span>
        </p>
      )}
      <Field label="Instruction" name="instruction" placeholder="Optional" />
      <Setting name="model" placeholder={parent?.model} list="models" />
      <AgentField />
      <div className="columns">
        <BudgetFields now={parent?.budget} />
        <LeaveFields />
      </div>
      <OtherSettings />
    </StartForm>
  );
}
