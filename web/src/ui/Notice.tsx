import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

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

/** An error: its cause, then its remedy. */
export function Problem({ error }: { error?: Error }) {
  if (!error) return null;
  const [cause = "", ...remedy] = error.message.split("\n");
  return (
    <div className="problem" role="alert">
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
