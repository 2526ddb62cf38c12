import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { Refusal } from "../api/client";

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

/** An error: its cause, then its remedy. In a form, the field that the remedy names is marked, and gets the focus. */
export function Problem({ error }: { error?: Error }) {
  const box = useRef<HTMLDivElement>(null);
  const problem = error instanceof Refusal ? error.problem : undefined;
  useEffect(() => {
    const fields = box.current?.closest("form")?.elements;
    const field = problem?.settings?.map((key) => fields?.namedItem(key)).find((found) => found instanceof HTMLElement);
    field?.setAttribute("aria-invalid", "true");
    field?.focus();
    return () => field?.removeAttribute("aria-invalid");
  }, [problem]);
  if (!error) return null;
  const [cause = "", ...remedy] = (problem?.cause ?? error.message).split("\n");
  if (problem?.remedy) remedy.push(...problem.remedy.split("\n"));
  return (
    <div className="problem" role="alert" ref={box}>
      <CircleAlert />
      <p>
        <b>
          <Prose text={cause} />
        </b>
        <Prose text={remedy.map((line) => line.trim()).join("\n")} />
      </p>
    </div>
  );
}
