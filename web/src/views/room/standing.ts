import { useMay, useStore } from "../../store";
import { phaseOf, type Phase } from "../../ui/StatePill";

/** How the run stands at the event shown. */
export function usePhase(): Phase {
  return useStore(({ currentRun: { standing, attended }, replay }) => {
    if (standing.outcome) return phaseOf(standing.outcome);
    return standing.state === "running" && !attended && !replay.active ? "interrupted" : standing.state;
  });
}

/** A replay offers no controls: they would act on a present that is not on the screen. */
export function useSteerable() {
  const live = useStore((s) => !s.replay.active && s.currentRun.standing.state !== "complete");
  return useMay()("operator") && live;
}
