import type { ComponentProps } from "react";
import { Refusal } from "../../api/client";
import type { Budget } from "../../api/schema";
import { Field } from "../../ui/Field";
import { labels } from "../../ui/settings";

type Key = keyof typeof labels;

/** The field of a key, under the label by which remedies name it. */
export function Setting({ name, ...rest }: { name: Key; hint?: string } & ComponentProps<"input">) {
  return <Field label={labels[name]} name={name} {...rest} />;
}

/** The option for "" leaves the setting as it is. */
export function Choice({ name, options }: { name: Key; options: Record<string, string> }) {
  return (
    <label>
      {labels[name]}
      <select name={name}>
        {Object.entries(options).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function RepoField() {
  return <Setting name="repo" className="mono" placeholder="/path/on/the/server" list="repos" required />;
}

/** `now` is what an empty field stands for, if that is known. */
export function BudgetFields({ now }: { now?: Budget }) {
  return (
    <>
      <Setting name="max_attempts" type="number" min={1} placeholder={now?.attempts.toString()} />
      <Setting name="heads" type="number" min={1} />
      <Setting name="max_steps" type="number" min={1} placeholder={now?.steps.toString()} />
      <Setting name="max_tokens" type="number" min={1} placeholder={now?.tokens.toString()} />
      <Setting
        name="max_cost"
        type="number"
        min={0}
        step="any"
        placeholder={now?.cost_usd ? now.cost_usd.toString() : undefined}
      />
      <Setting name="timeout" placeholder={now ? `${Math.ceil(now.time_ns / 60e9)}m` : "30m"} />
    </>
  );
}

/** What answers a doubt. */
export function LeaveFields() {
  return (
    <>
      <Setting name="allow_test_change" className="mono" placeholder="tests/test_cart.py" />
      <Choice name="trust_exit_code" options={{ "": "Unchanged", true: "Yes", false: "No" }} />
    </>
  );
}

/** Takes every setting that has no field of its own, so that any remedy can be followed. */
export function OtherSettings() {
  return (
    <label>
      {labels.other}
      <textarea name="other" className="mono" rows={2} spellCheck={false} placeholder="key=value" />
      <small>A key of hydra.config.json on each line. Some need an admin.</small>
    </label>
  );
}

/** A form's fields as the API's settings. It throws if a line of the other settings cannot be read. */
export function settingsOf({ other = "", ...settings }: Record<string, string>) {
  for (const line of other.split("\n").filter((line) => line.trim())) {
    const [, key, value] = /^\s*([\w.]+)\s*=(.*)$/.exec(line.trimEnd()) ?? [];
    if (!key) {
      const problem = { remedy: "write each line of `other` as key=value", settings: ["other"] };
      throw new Refusal(`"${line}" is no setting`, 400, problem);
    }
    settings[key] = value?.trim() ?? "";
  }
  return settings;
}
