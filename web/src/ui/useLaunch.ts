import { useEffect, useRef } from "react";
import { useLocation } from "wouter";
import type { Started } from "../api/schema";
import { launch, useStore } from "../store";

/** Lets a form start a run, and opens that run unless the user has gone elsewhere meanwhile. */
export function useLaunch(form: string) {
  const last = useStore((s) => s.launches[form]);
  const [, navigate] = useLocation();
  const shown = useRef(true);
  useEffect(() => {
    shown.current = true;
    return () => {
      shown.current = false;
    };
  }, []);
  function start(request: () => Promise<Started>) {
    if (!last?.busy) void launch(form, request).then((run) => run && shown.current && navigate(`/runs/${run}`));
  }
  return { ...last, start };
}
