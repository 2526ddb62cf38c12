import { lazy, type ComponentType } from "react";
import type { Role } from "../api/client";
import { useStore } from "../store";

interface View {
  path: string;
  View: ComponentType;
  /** Puts the view into the top bar, for those who have the role. */
  menu?: { label: string; role: Role };
  /** The view exists only while this preview is on. */
  preview?: string;
}

/** Every page. Each is loaded on demand, and has the size budget to itself. */
const views: View[] = [
  { path: "/", View: lazy(() => import("./Runs")), menu: { label: "Runs", role: "viewer" } },
  { path: "/new", View: lazy(() => import("./start/Fix")), menu: { label: "New run", role: "operator" } },
  { path: "/verify", View: lazy(() => import("./start/Verify")) },
  { path: "/runs/:run", View: lazy(() => import("./room/Room")) },
  { path: "/runs/:run/fork/:at", View: lazy(() => import("./start/Fork")) },
  { path: "/batches", View: lazy(() => import("./batches/Batches")), menu: { label: "Batches", role: "viewer" } },
  { path: "/batches/:id", View: lazy(() => import("./batches/Batch")) },
  {
    path: "/sandboxes",
    View: lazy(() => import("./sandboxes/Sandboxes")),
    menu: { label: "Sandboxes", role: "viewer" },
    preview: "sandboxes",
  },
  { path: "/sandboxes/:id", View: lazy(() => import("./sandboxes/Sandbox")), preview: "sandboxes" },
  { path: "/settings", View: lazy(() => import("./Settings")), menu: { label: "Settings", role: "admin" } },
];

export function useViews() {
  const previews = useStore((s) => s.previews);
  return views.filter(({ preview }) => !preview || previews?.includes(preview));
}
