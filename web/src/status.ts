// What the status of a mirror means to the pages.
import { t, term } from "./language";
import type { AgentStatus, Finding, MirrorStatus, TableStatus } from "./operations";

export type Tone = "good" | "info" | "warning" | "critical" | "muted";

export const isConsistent = (mirror: MirrorStatus): boolean => !["reading", "loading", "not_yet_consistent"].includes(mirror.baseline);

export const hasTakenOver = (mirror: MirrorStatus): boolean => mirror.state === "promoting" || mirror.state === "promoted";

export const mirroredTables = (mirror: MirrorStatus): TableStatus[] => mirror.tables.filter((table) => table.state !== "left_behind");

/** The alarm that says why the target cannot be asked. */
export const targetTrouble = (mirror: MirrorStatus): string | undefined => mirror.alarms.find(({ kind }) => kind === "target_silent" || kind === "target_down")?.kind;

export const isLocked = (mirror: MirrorStatus): boolean => mirror.diagnosis.findings.some(({ cause }) => cause === "lock");

/** This follows src/monitor/health.h. */
export function isInStep(mirror: MirrorStatus): boolean {
  const unasked = mirror.tables.length === 0 && (mirror.state === "starting" || mirror.state === "paused");
  return !unasked && !targetTrouble(mirror) && isConsistent(mirror) && mirroredTables(mirror).every(({ state }) => state === "in_step" || state === "changing");
}

/** A lag of next to nothing says that the target has everything. Another server, of an earlier release, says so without evidence. */
export function lagOf(mirror: MirrorStatus): number | null {
  const { lag, at_risk_ms } = mirror.diagnosis;
  return Number(lag.total_ms) >= 1000 || (at_risk_ms !== null && isInStep(mirror)) ? lag.total_ms : null;
}

export function toneOf(mirror: MirrorStatus): Tone {
  const has = (severity: string) => mirror.diagnosis.findings.some((finding) => finding.severity === severity);
  if (mirror.state === "stopped" || mirror.alarms.length > 0 || has("critical")) return "critical";
  if (mirror.state === "promoted") return "good";
  if (mirror.state === "retrying" || mirror.state === "paused" || !isInStep(mirror) || lagOf(mirror) === null || has("warning")) return "warning";
  return "good";
}

export const cannotApply = (mirror: MirrorStatus): boolean => mirror.state === "stopped" || mirror.state === "retrying";

/** Never "nothing is wrong" of a mirror that is not green. */
export const findingsOf = (mirror: MirrorStatus): Finding[] => mirror.diagnosis.findings.filter(({ cause }) => cause !== "idle" || toneOf(mirror) === "good");

/** "Lag" alone is the label of a figure. */
export const titleOf = ({ cause }: Finding, mirror: MirrorStatus): string => (cause === "lag" ? t("High lag") : cause === "loading" && !isConsistent(mirror) ? t("Not yet consistent") : term(cause));

/** Such a target is a log of changes, and holds no tables. */
export const isKafka = (mirror: MirrorStatus): boolean => mirror.target.startsWith("kafka:");

// Under a light load a stage is idle at most moments, and its badge would flicker.
export const applyState = (mirror: MirrorStatus): string => (mirror.state === "idle" && mirror.rows.per_second > 0 ? "applying" : mirror.state);
export const captureState = (report: AgentStatus): string => (report.state === "idle" && report.commits.per_second > 0 ? "capturing" : report.state);

/** A mirror whose link is down is idle too, which must not be its headline. */
export function headline(mirror: MirrorStatus): string {
  const working = mirror.state === "idle" || mirror.state === "applying";
  return working && toneOf(mirror) !== "good" ? "needs_attention" : applyState(mirror);
}
