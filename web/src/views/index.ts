import { lazy, type ComponentType } from "react";
import type { Role } from "../api/client";

interface View {
  path: string;
  View: ComponentType;
  /** Puts the view into the top bar, for those who have the role. */
  menu?: { label: string; role: Role };
}

/** Every page. Each is loaded on demand, and has the size budget to itself. */
export const views: View[] = [
  { path: "/", View: lazy(() => import("./Runs")), menu: { label: "Runs", role: "viewer" } },
  { path: "/new", View: lazy(() => import("./NewRun")), menu: { label: "New run", role: "operator" } },
  { path: "/runs/:run", View: lazy(() => import("./room/Room")) },
];
