import { Plus } from "lucide-react";
import type { MouseEvent } from "react";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Setting } from "./Setting";

/** The setting is text, since an agent may have a version and a model. The buttons write the known names into it. */
export function AgentField() {
  const { data: names = [] } = useLoad(api.agents);
  return (
    <div>
      <Setting
        name="agent"
        className="mono"
        placeholder="NAME[@VERSION][=MODEL]"
        hint="Who writes the fix. Several, with commas between them, race."
      />
      <div className="agents" role="group" aria-label="Add an agent">
        {names.map((name) => (
          <button key={name} type="button" value={name} onClick={add}>
            <Plus /> {name}
          </button>
        ))}
      </div>
    </div>
  );
}

function add({ currentTarget: { form, value: name } }: MouseEvent<HTMLButtonElement>) {
  const field = form?.elements.namedItem("agent");
  if (!(field instanceof HTMLInputElement)) return;
  field.value = [...new Set([...field.value.split(/[\s,]+/), name])].filter(Boolean).join(", ");
  field.dispatchEvent(new Event("input", { bubbles: true })); // the form keeps its draft on this
}
