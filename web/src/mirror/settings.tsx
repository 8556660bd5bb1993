import type { ComponentChildren, VNode } from "preact";
import { change, useOperation } from "../api";
import { lines } from "../format";
import { t, term, type Text } from "../language";
import type { Message } from "../operations";
import { Action, Check, Field, type FormValues } from "../ui/dialog";
import { Await, Card, State } from "../ui/parts";
import { previewFilter } from "./filter-preview";
import type { MirrorProps } from "./props";
import { limitText, periodsFrom, periodText, TimetableFields, type Period } from "./timetable";

interface Setting<Value> {
  value: Value;
  origin: "file" | "console";
  file_value?: Value;
}

/** The API gives each value as it is stored, so its type is told here. */
interface MirrorValues {
  delay?: Setting<string>;
  on_conflict?: Setting<string>;
}

/** Those of the agent's file are absent until the agent has connected. */
interface AgentValues {
  include?: Setting<string[]>;
  exclude?: Setting<string[]>;
  channels?: Setting<number>;
  bandwidth_limit?: Setting<string>;
  bandwidth_timetable?: Setting<Period[]>;
}

interface RowProps<Value> {
  title: Text;
  /** What a change will do. */
  effect: Text;
  setting?: Setting<Value>;
  show: (value: Value) => string;
  fields: (value?: Value) => ComponentChildren;
  parse: (form: FormValues) => Value;
  /** Null hands the setting back to the file. */
  save: (value: Value | null) => Promise<Message>;
  preview?: (value: Value | null) => Promise<VNode>;
}

function Row<Value>({ title, effect, setting, show, fields, parse, save, preview }: RowProps<Value>) {
  const inFile = setting?.file_value === undefined ? t("Unknown") : show(setting.file_value);
  const overridden = setting?.origin === "console";
  return (
    <div class="setting" role="group" aria-label={t(title)}>
      <b>{t(title)}</b>
      <div class="value">
        {setting ? show(setting.value) : t("Unknown")}
        {overridden && <small>{t("The file says: {0}", inFile)}</small>}
      </div>
      <State name={overridden ? "from_the_console" : "from_the_file"} tone={overridden ? "info" : "muted"} />
      <div class="buttons">
        {overridden && (
          <Action label={t("Use the file's")} look="quiet" review={preview && (() => preview(null))} run={() => save(null)}>
            <code>{`${t(title)}: ${show(setting.value)} → ${inFile}`}</code>
            <p>{t(effect)}</p>
          </Action>
        )}
        <Action label={t("Edit")} title={t("Save")} heading={t(title)} review={preview && ((form) => preview(parse(form)))} run={(form) => save(parse(form))}>
          {fields(setting?.value)}
          <p>{t(effect)}</p>
        </Action>
      </div>
    </div>
  );
}

const textOf = (form: FormValues) => form.value?.trim() ?? "";
type Saver = (key: string) => (value: unknown) => Promise<Message>;
type Previewer = (key: string) => (value: unknown) => Promise<VNode>;

const MirrorSettings = ({ settings, saver }: { settings: MirrorValues; saver: Saver }) => (
  <>
    <Row
      title="Delay"
      effect="Each change is applied no sooner than this after the agent read it. A shorter delay applies what has waited at once, mistakes included."
      setting={settings.delay}
      show={(delay) => (delay === "0" ? t("None") : delay)}
      fields={(delay) => <Field label={t("Delay")} name="value" initial={delay} required hint="0, 90s, 1h30m" />}
      parse={textOf}
      save={saver("delay")}
    />
    <Row
      title="On a conflict"
      effect="When an insert collides or a row is not found. Skip and overwrite note each case in the target's exceptions table. A stopped mirror tries again."
      setting={settings.on_conflict}
      show={term}
      fields={(policy) => <Field label={t("On a conflict")} name="value" initial={policy} choices={[["stop", t("Stop")], ["skip", t("Skip")], ["overwrite", t("Overwrite")]]} />}
      parse={textOf}
      save={saver("on_conflict")}
    />
  </>
);

const PatternsRow = (props: { title: Text; effect: Text; ifEmpty: Text; setting?: Setting<string[]>; save: ReturnType<Saver>; preview: ReturnType<Previewer> }) => (
  <Row
    {...props}
    show={(patterns) => patterns.join("\n") || t(props.ifEmpty)}
    fields={(patterns) => <Field label={t(props.title)} name="value" type="lines" initial={patterns?.join("\n")} hint={t("One pattern a line, such as SALES.*")} />}
    parse={(form) => lines(textOf(form))}
  />
);

const AgentSettings = ({ settings, saver, previewer }: { settings: AgentValues; saver: Saver; previewer: Previewer }) => (
  <>
    <PatternsRow
      title="Include"
      effect="A table that leaves keeps its rows on the target and no longer changes. One that joins lacks its old rows: it is out of step, which stops the mirror, until it is loaded."
      ifEmpty="Every replicated schema"
      setting={settings.include}
      save={saver("include")}
      preview={previewer("include")}
    />
    <PatternsRow
      title="Exclude"
      effect="The exclusions in the agent's file always hold too. A newly excluded column loses its values on the target, while a table keeps its rows. What is no longer excluded has to be loaded."
      ifEmpty="None"
      setting={settings.exclude}
      save={saver("exclude")}
      preview={previewer("exclude")}
    />
    <Row
      title="Channels"
      effect="Parallel connections, from 1 to 64. More of them fill a long or lossy link better."
      setting={settings.channels}
      show={String}
      fields={(channels) => <Field label={t("Channels")} name="value" type="number" initial={channels?.toString()} required />}
      parse={(form) => Number(textOf(form))}
      save={saver("channels")}
    />
    <Row
      title="Bandwidth limit"
      effect="Bytes a second; 0 is no limit. What cannot be sent waits on the database host, and is at risk."
      setting={settings.bandwidth_limit}
      show={limitText}
      fields={(limit) => <Field label={t("Bandwidth limit")} name="value" initial={limit} required hint="0, 512KB, 10MB" />}
      parse={textOf}
      save={saver("bandwidth_limit")}
    />
    <Row
      title="Bandwidth timetable"
      effect="By the agent's local time. The first period that fits outranks the limit, and a period may run past midnight."
      setting={settings.bandwidth_timetable}
      show={(periods) => periods.map(periodText).join("\n") || t("None")}
      fields={(periods) => <TimetableFields initial={periods ?? []} />}
      parse={periodsFrom}
      save={saver("bandwidth_timetable")}
    />
  </>
);

function Removal({ server, mirror }: MirrorProps) {
  const remove = async () => {
    const answer = await change(server, "remove_mirror", { mirror: mirror.name });
    location.assign("#/");
    return answer;
  };
  return (
    <Action label={t("Remove the mirror")} look="danger" run={remove}>
      <p>{t("{0} is no longer kept up to date. Its target and its state folders stay as they are.", mirror.name)}</p>
      <p>{t("If its agent was enrolled with it, that agent and its plans go too. The snapshots are kept.")}</p>
    </Action>
  );
}

const Rejoin = ({ server, mirror }: MirrorProps) => (
  <Action label={t("Rejoin")} look="danger" run={(form) => change(server, "rejoin", { agent: mirror.agent, force: "force" in form })}>
    <p>{t("Only for an agent that has lost its state folder. The journal of {0} is set aside for all its mirrors, and the agent may start a new stream. Earlier times can then no longer be restored.", mirror.agent)}</p>
    <Check name="force" label={t("{0}: {1}", t("Force it"), t("also while the agent is sending, or a mirror has not applied all of the journal"))} />
  </Action>
);

export function Settings(props: MirrorProps) {
  const { server, mirror } = props;
  const saveForMirror: Saver = (key) => (value) => change(server, "configure_mirror", { mirror: mirror.name, settings: { [key]: value } });
  const saveForAgent: Saver = (key) => (value) => change(server, "configure_agent", { agent: mirror.agent, settings: { [key]: value } });
  return (
    <Await loaded={useOperation(server, "settings", { mirror: mirror.name })}>
      {({ mirror: own, agent }) => (
        <>
          <Card title={t("Mirror {0}", mirror.name)} tools={own.origin === "console" ? <><small>{t("Added in the console")}</small><Removal {...props} /></> : <small>{t("Defined in the server's file")}</small>}>
            <MirrorSettings settings={own.settings} saver={saveForMirror} />
          </Card>
          <Card
            title={t("Agent {0}", mirror.agent)}
            tools={<><small>{agent.error}</small><State name={agent.delivered ? "the_agent_has_these" : "waiting_for_the_agent"} tone={agent.delivered ? "good" : "warning"} /><Rejoin {...props} /></>}
          >
            <AgentSettings settings={agent.settings} saver={saveForAgent} previewer={(key) => (value) => previewFilter(server, mirror.agent, { [key]: value })} />
          </Card>
        </>
      )}
    </Await>
  );
}
