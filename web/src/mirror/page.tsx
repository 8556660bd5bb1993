import { change, isAdmin, placed, useOperation, type Params } from "../api";
import { serverTitle } from "../fleet";
import { t, type Text } from "../language";
import type { FeedStatus } from "../operations";
import { linkTo, type Route } from "../route";
import { findingsOf, hasTakenOver, headline, isKafka, titleOf, toneOf, type Tone } from "../status";
import { Action, Field } from "../ui/dialog";
import { Await, Callout, Empty, Remedy, State, Tabs } from "../ui/parts";
import { Failover } from "./failover";
import { History } from "./history";
import { Live } from "./live";
import type { MirrorProps } from "./props";
import { Replacements } from "./replacements";
import { Restore } from "./restore";
import { Schema } from "./schema";
import { Settings } from "./settings";
import { Snapshots } from "./snapshots";
import { Tables, Transactions } from "./tables";
import { Verify } from "./verify";

const tabs: [string, Text][] = [
  ["", "Live"],
  ["tables", "Tables"],
  ["schema", "Schema"],
  ["transactions", "Transactions and DDL"],
  ["verify", "Verify"],
  ["snapshots", "Snapshots"],
  ["history", "Find and undo"],
  ["restore", "Restore"],
  ["failover", "Failover"],
  ["settings", "Settings"],
];

const tabsThatNeedTables = ["schema", "verify", "failover"];

function Resolve({ server, mirror }: MirrorProps) {
  const stoppedOn = mirror.state === "stopped" ? mirror.current_transaction : null;
  if (!stoppedOn) return null;
  const skip = (params: Params<"skip">) => change(server, "skip", { mirror: mirror.name, ...params });
  const cause = mirror.alarms.map((alarm) => <code>{placed(alarm)}</code>);
  if (stoppedOn.failed_ddl_scn) {
    return (
      <Action label={t("Skip or replace the DDL")} look="danger" run={({ replacement }) => skip(replacement?.trim() ? { replacement } : {})}>
        {cause}
        <Field label={t("SQL to run on the target instead")} name="replacement" type="lines" hint={t("If empty, the DDL is passed over and its table differs from the source.")} />
      </Action>
    );
  }
  return (
    <Action label={t("Skip the transaction")} look="danger" run={() => skip({ xid: stoppedOn.xid })}>
      {cause}
      <p>{t("All of transaction {0}, committed at SCN {1}, is passed over. Its tables will differ from the source.", stoppedOn.xid, stoppedOn.scn)}</p>
      <small>{t("To keep it, cancel this and follow the remedy at the top of the page.")}</small>
    </Action>
  );
}

function Controls(props: MirrorProps) {
  const { server, mirror } = props;
  const order = (operation: "pause" | "resume") => () => change(server, operation, { mirror: mirror.name });
  if (hasTakenOver(mirror)) return null;
  const halted = mirror.state === "paused" || mirror.state === "stopped";
  return (
    <div class="buttons">
      <Resolve {...props} />
      {halted ? (
        <Action key="resume" label={t(mirror.state === "paused" ? "Resume" : "Try again")} look="primary" run={order("resume")} />
      ) : (
        <Action key="pause" label={t("Pause")} run={order("pause")}>
          <p>{t("{0} stops between two transactions. Changes go on arriving, and wait in the journal until you resume.", mirror.name)}</p>
        </Action>
      )}
    </div>
  );
}

function Findings({ mirror, route }: MirrorProps & { route: Route }) {
  const links = new Map(tabs.map(([tab, title]) => [t(title), linkTo({ ...route, tab })]));
  const findings = findingsOf(mirror);
  return (
    <section class="stack" aria-label={t("Diagnosis")}>
      {findings.length === 0 && toneOf(mirror) === "good" && (
        <Callout tone="good" title={t("Keeping up")}>
          <span>{t("Nothing is holding this mirror back.")}</span>
        </Callout>
      )}
      {findings.map((finding) => (
        <Callout key={finding.cause} tone={finding.severity as Tone} title={titleOf(finding, mirror)}>
          <span>{finding.summary}</span>
          <ul>
            {finding.cause === "loading" && mirror.load_progress && <li>{mirror.load_progress}</li>}
            {finding.evidence.map((line) => (
              <li>{line}</li>
            ))}
          </ul>
          {finding.remedy && (
            <p>
              <b>{t("Remedy")}</b> <Remedy text={finding.remedy} links={links} />
            </p>
          )}
        </Callout>
      ))}
    </section>
  );
}

function Details({ route, ...props }: MirrorProps & { route: Route; agent: FeedStatus }) {
  const { server, mirror } = props;
  return (
    <>
      <div class="heading">
        <h1>{mirror.name}</h1>
        <State name={headline(mirror)} tone={toneOf(mirror)} />
        <small class="one-line">
          {serverTitle(server)} · {mirror.target}
        </small>
        <Controls {...props} />
      </div>
      <Findings {...props} route={route} />
      {isAdmin() && mirror.state === "stopped" && route.tab !== "transactions" && <Replacements server={server} mirror={mirror} onlyPending />}
      <Tabs route={route} tabs={tabs.filter(([tab]) => (tab !== "schema" || isAdmin()) && !(isKafka(mirror) && tabsThatNeedTables.includes(tab)))} />
      {route.tab === "" && <Live {...props} />}
      {route.tab === "tables" && <Tables {...props} />}
      {route.tab === "schema" && <Schema {...props} />}
      {route.tab === "transactions" && <Transactions {...props} />}
      {route.tab === "transactions" && isAdmin() && <Replacements server={server} mirror={mirror} onlyPending={false} />}
      {route.tab === "verify" && <Verify {...props} />}
      {route.tab === "snapshots" && <Snapshots {...props} />}
      {route.tab === "history" && <History {...props} />}
      {route.tab === "restore" && <Restore {...props} />}
      {route.tab === "failover" && <Failover {...props} />}
      {route.tab === "settings" && <Settings {...props} />}
    </>
  );
}

export function MirrorPage({ route }: { route: Route }) {
  return (
    <Await loaded={useOperation(route.server, "status", {}, 1000)}>
      {(status) => {
        const mirror = status.mirrors.find(({ name }) => name === route.name);
        const agent = status.agents.find(({ name }) => name === mirror?.agent);
        if (!mirror || !agent) return <Empty>{t("There is no mirror {0}.", route.name)}</Empty>;
        return <Details key={mirror.name} route={route} server={route.server} mirror={mirror} agent={agent} />;
      }}
    </Await>
  );
}
