import { useState } from "preact/hooks";
import { change } from "../api";
import { moment } from "../format";
import { t } from "../language";
import type { FeedStatus, JoinToken } from "../operations";
import { Action, Check, Copyable, Field, type FormValues } from "../ui/dialog";
import { Callout } from "../ui/parts";

const joinSteps = (join: JoinToken) => (
  <>
    <Copyable label={t("Run this on the database host")} text={`sudo -u redomirror redomirror join ${join.token}\n`} />
    <p>{t("The token is shown only now. It works once, until {0}, and leads to {1}.", moment(join.expires_ms), join.server_address)}</p>
    {join.only_this_host && <Callout tone="warning" title={t("The server listens only on its own host. For another host, change link.listen in its file and restart it.")} />}
  </>
);

const AddressField = () => (
  <Field label={t("Where a new agent reaches the server")} name="server_address" placeholder="mirror-host:7420" hint={t("If empty, the address of an earlier token, or the server's own.")} />
);

function MirrorFields({ agents }: { agents: FeedStatus[] }) {
  const [agent, choose] = useState("");
  // An agent that has given a snapshot has a login to its source.
  const canCopy = agent === "" || agents.some(({ name, snapshots }) => name === agent && Object.keys(snapshots).length > 0);
  return (
    <>
      <Field label={t("Name")} name="name" required placeholder="orders" />
      <Field label={t("Agent")} name="agent" onChosen={choose} choices={[["", t("Enrol a new agent")], ...agents.map(({ name }): [string, string] => [name, name])]} />
      {agent === "" && (
        <>
          <Field label={t("Source")} name="source" placeholder="mirror@localhost:1521/ORCLPDB1" hint={t("Without its password. What you leave empty is asked for on the database host.")} />
          <Field label={t("Schemas to mirror")} name="schemas" placeholder="APP, SALES" />
          <AddressField />
        </>
      )}
      <Field label={t("Target")} name="target" required placeholder="postgresql://mirror@localhost/orders" hint="sqlite:PATH, postgresql://…, user@host:port/service, jdbc:…, odbc:…, kafka://…" />
      <Field label={t("Target's password")} name="password" type="password" autoComplete="new-password" />
      <Check key={agent} name="baseline" initial={canCopy} label={t("First copy the rows that the tables hold (the agent needs source.url)")} />
    </>
  );
}

export function AddMirror({ server, agents }: { server: string; agents: FeedStatus[] }) {
  const add = async ({ name = "", target = "", agent, password, server_address, source, schemas = "", baseline }: FormValues) => {
    const request = { name, target, agent, password, server_address, source, schemas: schemas.match(/"[^"]*"|[^\s,，、]+/g) ?? [], baseline: baseline !== undefined };
    const answer = await change(server, "add_mirror", request);
    if (!answer.join) return answer;
    return (
      <>
        <Callout tone="good" title={t("The mirror {0} is added, and waits for its agent.", name)} />
        {joinSteps(answer.join)}
      </>
    );
  };
  return (
    <Action label={t("Add a mirror")} run={add}>
      <MirrorFields agents={agents} />
    </Action>
  );
}

export function NewToken({ server, agents }: { server: string; agents: FeedStatus[] }) {
  const invite = async ({ agent, server_address }: FormValues) => joinSteps(await change(server, "invite", { agent, server_address }));
  // The agent that has yet to join is the likely one.
  const choices = [...agents].sort((one, other) => Number(one.link.connected) - Number(other.link.connected)).map(({ name }): [string, string] => [name, name]);
  return (
    <Action label={t("New token")} run={invite}>
      <p>{t("A database host joins with a token. The agent's earlier token stops working, and a running agent is not affected.")}</p>
      <Field label={t("Agent")} name="agent" choices={choices} />
      <AddressField />
    </Action>
  );
}
