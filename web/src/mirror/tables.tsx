import { useState } from "preact/hooks";
import { change, isAdmin } from "../api";
import { bytes, count, duration, moment } from "../format";
import { t, term } from "../language";
import type { Diagnosis, FeedStatus, FetchedTable, MirrorStatus, TableStatus, TransactionStatus } from "../operations";
import { hasTakenOver, isKafka } from "../status";
import { Action } from "../ui/dialog";
import { Card, Search, State, Table, type Column } from "../ui/parts";
import { Preview } from "../ui/preview";
import { wordOf } from "../wording";
import { Conflicts } from "./conflicts";
import type { MirrorProps } from "./props";

const fullName = (table: TableStatus) => `${table.owner}.${table.name}`;

/** Quotes, the target's own letter case and the prefix of a Kafka topic make no other name. */
function hasObviousName(table: TableStatus): boolean {
  const [there, here] = [table.target_name.toLowerCase(), fullName(table).toLowerCase()];
  return there === "" || there.replaceAll('"', "") === here || there.endsWith(`.${here}`);
}

const Names = ({ table }: { table: TableStatus }) => (
  <>
    {fullName(table)}
    {!hasObviousName(table) && <div><small>{t("On the target: {0}", table.target_name)}</small></div>}
    {table.renamed_columns.map(({ column, target_name }) => (
      <div><small>{t("Column {0} is {1} on the target", column, target_name)}</small></div>
    ))}
    {table.rules.map((rule) => <div><small>{rule}</small></div>)}
  </>
);

/** It goes by the fields, since drawing 10,000 rows to search them would take too long. */
function isFound(table: TableStatus, words: string[]): boolean {
  const renamed = table.renamed_columns.map(({ column, target_name }) => `${column} ${target_name}`);
  const text = [fullName(table), table.target_name, term(table.state), table.reason, ...table.rules, ...renamed].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

const rank = ({ state }: TableStatus) => ["in_step", "left_behind"].indexOf(state);

const tableColumns: Column<TableStatus>[] = [
  ["Table", (table) => <Names table={table} />, "code"],
  ["State", (table) => <><State name={table.state} /> <small>{table.reason}</small></>],
  ["Inserts", (table) => count(table.inserts), "number"],
  ["Updates", (table) => count(table.updates), "number"],
  ["Deletes", (table) => count(table.deletes), "number"],
  ["Conflicts", (table) => count(table.conflicts), "number"],
];

const setAsideColumns: Column<MirrorStatus["set_aside"][number]>[] = [
  ["Object", (aside) => `${wordOf(aside.kind)} ${aside.name}`, "code"],
  ["Table", (aside) => aside.table, "code"],
  ["Reason", (aside) => aside.reason],
];

const fetchedColumns: Column<FetchedTable>[] = [
  ["Table", (fetched) => fetched.table, "code"],
  ["Fetched for", (fetched) => fetched.columns.join(", ") || t("Compressed rows"), "code"],
  ["Rows", (fetched) => count(fetched.rows), "number"],
];

const statementColumns: Column<Diagnosis["statements"][number]>[] = [
  ["Table", (statement) => statement.table, "code"],
  ["Statement", (statement) => statement.text, "code"],
  ["Plan", (statement) => <>{statement.scans && <State name="scan" tone="warning" />} <small>{statement.plan}</small></>],
  ["Rows", (statement) => count(statement.rows), "number"],
  ["Took", (statement) => duration(statement.time_ms), "number"],
];

function Reload({ server, mirror, table }: MirrorProps & { table: TableStatus }) {
  // Quoted, a name is no pattern.
  const params = { mirror: mirror.name, tables: [`"${table.owner}"."${table.name}"`] };
  return (
    <Action label={t("Reload")} look="danger" run={() => change(server, "reload", params)}>
      <p>{t("Empties {0} on the target and copies it from the source again.", fullName(table))}</p>
      <Preview server={server} operation="reload" params={params} />
    </Action>
  );
}

export function Tables({ server, mirror, agent }: MirrorProps & { agent: FeedStatus }) {
  const fetched = agent.reported?.fetched ?? [];
  const reloadColumn: Column<TableStatus> = ["", (table) => !hasTakenOver(mirror) && table.state !== "left_behind" && <Reload server={server} mirror={mirror} table={table} />, "tools"];
  const [sought, seek] = useState("");
  const words = sought.split(/\s+/).filter(Boolean);
  const troubleFirst = (left: TableStatus, right: TableStatus) => rank(left) - rank(right);
  const tables = mirror.tables.filter((table) => words.length === 0 || isFound(table, words)).sort(troubleFirst);
  return (
    <>
      <Card title={t("Changes since the server started")} tools={<Search onSearch={seek} />}>
        <Table key={sought} rows={tables} columns={[...tableColumns, reloadColumn]} keyOf={fullName} empty={sought ? "Nothing matches." : "The tables appear once the agent has connected."} />
      </Card>
      {mirror.set_aside[0] && (
        <Card title={t("Set aside on the target")} tools={<small>{t("Their definitions are saved in {0}", mirror.set_aside[0].saved_in)}</small>}>
          <Table rows={mirror.set_aside} columns={setAsideColumns} empty="Nothing yet." />
        </Card>
      )}
      {fetched.length > 0 && (
        <Card title={t("Fetched from the source")} tools={<small>{t("Redo does not give these, so the agent queries each changed row")}</small>}>
          <Table rows={fetched} columns={fetchedColumns} empty="Nothing yet." />
        </Card>
      )}
      <Card title={t("Costliest statements")}>
        <Table rows={mirror.diagnosis.statements} columns={statementColumns} empty="Nothing yet." />
      </Card>
      {isAdmin() && !isKafka(mirror) && <Conflicts server={server} mirror={mirror} />}
    </>
  );
}

const openColumns: Column<TransactionStatus>[] = [
  ["Transaction", (transaction) => transaction.xid, "code"],
  ["First SCN", (transaction) => transaction.scn, "number"],
  ["Size", (transaction) => bytes(transaction.bytes), "number"],
  ["Held in", (transaction) => t(transaction.spilled ? "Spill file" : "Memory")],
];

const ddlColumns: Column<MirrorStatus["recent_ddl"][number]>[] = [
  ["Time", (ddl) => moment(ddl.applied_ms), "time"],
  ["Commit SCN", (ddl) => ddl.scn, "number"],
  ["Table", (ddl) => ddl.table, "code"],
  ["Statement", (ddl) => ddl.text, "code"],
];

export const Transactions = ({ mirror }: MirrorProps) => (
  <>
    <Card title={t("Oldest open transactions")} tools={<small>{t("Open at the source: {0}", count(mirror.open_transactions))}</small>}>
      <Table rows={mirror.oldest_open_transactions} columns={openColumns} empty="No transaction is open." />
    </Card>
    <Card title={t("DDL applied")}>
      <Table rows={[...mirror.recent_ddl].reverse()} columns={ddlColumns} empty="No DDL has been applied." />
    </Card>
  </>
);
