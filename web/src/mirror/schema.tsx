// What the target has of the source's indexes, constraints, defaults and other objects.
import { useState } from "preact/hooks";
import { onlyOnChange, readSlowly, usePolled } from "../api";
import { count } from "../format";
import { t, term } from "../language";
import type { SchemaItem } from "../operations";
import { Await, Card, Figure, Refresh, Search, State, Table, type Column } from "../ui/parts";
import type { MirrorProps } from "./props";

const gravestFirst = ["lacking", "missing", "unknown", "replaced", "at_promotion", "present"];

const columns: Column<SchemaItem>[] = [
  ["Object", (item) => item.title, "wide"],
  ["State", (item) => <><State name={item.state} tone={item.state === "missing" ? "warning" : undefined} /> {item.is_obstacle && <State name="blocks_promotion" tone="critical" />} <small>{item.reason}</small></>],
  ["In Oracle", (item) => item.source_text, "code"],
  ["On the target", (item) => item.statement, "code"],
];

function Items({ items, sought }: { items: SchemaItem[]; sought: string }) {
  const found = items.filter((item) => [item.title, term(item.state), item.reason, item.source_text, item.statement].join(" ").toLowerCase().includes(sought.trim()));
  const groups = gravestFirst.map((state) => ({ state, members: found.filter((item) => item.state === state) })).filter(({ members }) => members.length > 0);
  return (
    <>
      {groups.length > 0 && <div class="facts">{groups.map(({ state, members }) => <Figure label={term(state)} value={count(members.length)} />)}</div>}
      <Table key={sought} rows={groups.flatMap(({ members }) => members)} columns={columns} empty={sought ? "Nothing matches." : "The tables appear once the agent has connected."} />
    </>
  );
}

export function Schema({ server, mirror }: MirrorProps) {
  const [sought, seek] = useState("");
  const loaded = usePolled(JSON.stringify([server, mirror.name]), () => readSlowly(server, "schema", { mirror: mirror.name }), onlyOnChange);
  return (
    <Card title={t("The source's schema on the target")} tools={<><Search onSearch={seek} /><Refresh /></>}>
      <Await loaded={loaded}>{({ items }) => <Items items={items} sought={sought} />}</Await>
    </Card>
  );
}
