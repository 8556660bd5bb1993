// What was skipped, overwritten or replaced, from the target's own record.
import { onlyOnChange, useOperation } from "../api";
import { moment } from "../format";
import { t } from "../language";
import type { Conflict } from "../operations";
import { Await, Card, Refresh, State, Table, type Column } from "../ui/parts";
import { recorded } from "../wording";
import type { MirrorProps } from "./props";

const columns: Column<Conflict>[] = [
  ["Time", (conflict) => <>{moment(Date.parse(conflict.recorded_at))}<br /><small>SCN {conflict.scn}</small></>, "time"],
  ["Row", (conflict) => [conflict.table, recorded(conflict.row_key)].filter(Boolean).join("\n") || t("Transaction {0}", conflict.xid), "code"],
  ["State", (conflict) => <><State name={conflict.resolution} tone="warning" /> <small>{conflict.problem}</small></>],
  ["Source", (conflict) => conflict.source_values, "code"],
  ["Target", (conflict) => recorded(conflict.target_values), "code"],
];

export const Conflicts = ({ server, mirror }: MirrorProps) => (
  <Card title={t("Conflicts and skipped changes")} tools={<Refresh />}>
    <Await loaded={useOperation(server, "conflicts", { mirror: mirror.name }, onlyOnChange)}>
      {({ conflicts }) => <Table rows={conflicts} columns={columns} empty="Nothing has been skipped or overwritten." />}
    </Await>
  </Card>
);
