import { Megaphone } from "lucide-react";
import { useState } from "react";
import { useSubmit } from "../../api/hooks";
import { steer, useMay, useStore } from "../../store";
import { onFields } from "../../ui/forms";
import { Problem, Spinner } from "../../ui/Notice";
import { useSteerable } from "./standing";

export function Override() {
  const [text, setText] = useState("");
  const { busy, error, submit } = useSubmit();
  // An approved result ends the run, so no prompt might follow.
  const final = useStore((s) => s.currentRun.standing.awaiting?.proof !== undefined);
  const live = useSteerable();
  const steerable = live && !final;
  const open = useStore((s) => s.logs.events.at(-1)?.type !== "RUN_COMPLETE");
  // During a replay the box is only disabled: if it left, the scrubber would grow under the pointer that drags it.
  if (!useMay()("operator") || !open) return null;
  return (
    <form
      className="override inline"
      onSubmit={onFields(() => submit(() => steer({ signal: "override", text }).then(() => setText(""))))}
    >
      <Problem error={error} />
      <input
        aria-label="Override"
        placeholder={
          steerable
            ? "Tell the agent what to do next"
            : live
              ? "To change the result, reject it with feedback"
              : "Go live to steer"
        }
        disabled={!steerable}
        autoComplete="off"
        readOnly={busy}
        value={text}
        onChange={(e) => setText(e.target.value)}
      />
      <button className="primary" disabled={!steerable || busy || !text.trim()}>
        {busy ? <Spinner /> : <Megaphone />} Override
      </button>
    </form>
  );
}
