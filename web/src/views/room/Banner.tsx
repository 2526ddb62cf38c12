import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

interface Props {
  icon: LucideIcon;
  tone: string;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Banner(props: Props) {
  return (
    <div className={`banner ${props.tone}`}>
      <props.icon />
      <p>
        <b>{props.title}</b> {props.children}
      </p>
      {props.action}
    </div>
  );
}
