import { Info, X } from "lucide-react";
import { useState } from "react";
import { dismissNotes, notesOf } from "../../store";
import { Prose } from "../../ui/Notice";
import { Banner } from "./Banner";

/** What the server said while it set the run up, if this tab started it. */
export function Notes({ run }: { run: string }) {
  const [notes, setNotes] = useState(() => notesOf(run));
  if (!notes) return null;
  function dismiss() {
    dismissNotes(run);
    setNotes(null);
  }
  const close = (
    <button className="icon" aria-label="Dismiss the notes" onClick={dismiss}>
      <X />
    </button>
  );
  return (
    <Banner icon={Info} tone="blue" title="Set-up" action={close}>
      <Prose text={notes.replaceAll("\n", " · ")} />
    </Banner>
  );
}
