import { Megaphone } from "lucide-react";
import { useState } from "react";
import { useSubmit } from "../../api/hooks";
import { steer } from "../../store";
import { onFields } from "../../ui/forms";
import { Problem, Spinner } from "../../ui/Notice";
import { useSteerable } from "./standing";

export function Override() {
  const [text, setText] = useState("");
  const { busy, error, submit } = useSubmit();
  if (!useSteerable()) return null;
  return (
    <form
      className="override inline"
      onSubmit={onFields(() => submit(() => steer({ signal: "override", text }).then(() => setText(""))))}
    >
      <Problem error={error} />
      <input
        aria-label="Override"
        placeholder="Tell the agent what to do next"
        autoComplete="off"
        readOnly={busy}
        value={text}
        onChange={(e) => setText(e.target.value)}
      />
      <button className="primary" disabled={busy || !text.trim()}>
        {busy ? <Spinner /> : <Megaphone />} Override
      </button>
    </form>
  );
}
