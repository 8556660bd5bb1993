import type { Operation } from "../api";
import { t, type Text } from "../language";

const titles: Partial<Record<Operation | "plan", Text>> = {
  "snapshot.verify": "Check a snapshot",
  "snapshot.load": "Load a snapshot",
  "snapshot.prune": "Prune snapshots",
  "snapshot.take": "Take a snapshot",
  plan: "Run a plan",
  restore: "Restore",
  "restore.cancel": "Stop a restore",
  pause: "Pause",
  resume: "Resume",
  skip: "Skip",
  "ddl.withdraw": "Withdraw",
  rejoin: "Rejoin",
  reload: "Reload",
  promote: "Promote",
  switchover: "Switch over",
  "promote.drill": "Run a drill",
  "verify.start": "Verify now",
  "verify.repair": "Repair",
  "verify.cancel": "Stop a comparison",
  configure_agent: "Change an agent's settings",
  configure_mirror: "Change a mirror's settings",
  add_mirror: "Add a mirror",
  invite: "New token",
  remove_mirror: "Remove the mirror",
  add_plan: "Add a plan",
  save_plan: "Save a plan",
  remove_plan: "Remove a plan",
  add_server: "Add a server",
  remove_server: "Remove a server",
  add_user: "Add a user",
  set_password: "Change password",
  remove_user: "Remove a user",
  add_token: "Make a token",
  remove_token: "Revoke a token",
};

/** A server of a later release may name an operation that this page does not know. */
export function jobTitle(operation: string): string {
  const title = titles[operation as Operation];
  return title ? t(title) : operation;
}
