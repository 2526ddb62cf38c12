import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { Refusal } from "../api/client";
import { fieldFor, labels, type Labels } from "./settings";

/** An empty or failed state. With `page`, it is all that the page shows. */
export function Notice(props: { icon: LucideIcon; title: string; page?: boolean; children?: ReactNode }) {
  const Title = props.page ? "h1" : "p";
  return (
    <div className={props.page ? "notice page" : "notice"}>
      <props.icon />
      <Title className="title">{props.title}</Title>
      {props.children}
    </div>
  );
}

export const Spinner = () => <LoaderCircle className="spin" />;

export function Loading({ what }: { what: string }) {
  return (
    <div className="notice loading" role="status">
      <Spinner />
      <p>{what}…</p>
    </div>
  );
}

/** Shows what is between backticks as code, the way hydra's messages mean it. */
export function Prose({ text }: { text: string }) {
  return text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));
}

/**
 * An error: its cause, then its remedy. In a form, the field that the remedy names is marked, and gets the focus.
 * A form that starts no run says what its own `fields` are called.
 */
export function Problem({ error, fields = labels }: { error?: Error; fields?: Labels }) {
  const box = useRef<HTMLDivElement>(null);
  const problem = error instanceof Refusal ? error.problem : undefined;
  const keys = problem?.settings;
  useEffect(() => {
    const elements = box.current?.closest("form")?.elements;
    const named = keys && [...keys, "other"].map((key) => elements?.namedItem(key));
    const field = named?.find((found) => found instanceof HTMLElement);
    field?.closest("details")?.setAttribute("open", "");
    field?.setAttribute("aria-invalid", "true");
    field?.focus();
    return () => field?.removeAttribute("aria-invalid");
  }, [keys]);
  if (!error) return null;
  const [cause = "", ...rest] = (problem?.cause ?? error.message).split("\n");
  const remedy = problem?.remedy?.replace(/`(\w+)`/g, (code, key: string) =>
    keys?.includes(key) ? fieldFor(key, fields) : code,
  );
  return (
    <div className="problem" role="alert" ref={box}>
      <CircleAlert />
      <p>
        <b>
          <Prose text={cause} />
        </b>
        <Prose text={[...rest, ...(remedy?.split("\n") ?? [])].map((line) => line.trim()).join("\n")} />
      </p>
    </div>
  );
}
