// Generated from src/api/operations.h. To write it anew: REDOMIRROR_UPDATE=1 scripts/test -R api

export interface Account {
  created_ms: number;
  name: string;
  role: string;
}

export interface AccountList {
  tokens: Account[];
  users: Account[];
}

export interface AgentSettings {
  delivered: boolean;
  error: string;
  name: string;
  settings: Record<string, Setting>;
}

export interface AgentStatus {
  acknowledged_batch: number;
  alarms: Alarm[];
  awaited_scn: number;
  backlog_batches: number;
  captured: Progress;
  commits: Flow;
  database: string;
  fetched: FetchedTable[];
  findings: Finding[];
  following: string;
  is_source_clock_confirmed: boolean;
  journal: JournalStatus;
  last_error: Alarm | null;
  link: LinkStatus;
  log_access: LogAccess;
  logs: LogStatus[];
  name: string;
  open_transactions: number;
  process: ProcessStatus;
  redo_bytes: Flow;
  redo_bytes_behind: number;
  source_clock_offset_ms: number;
  start_scn: number;
  state: string;
  unread_ms: number | null;
  waiting_for: string;
  wallet: string;
}

export interface Alarm {
  kind: string;
  problem: string;
  remedy: string;
  since_ms: number;
  where: string;
}

export interface AuditEntry {
  action: string;
  allowed: boolean;
  at_ms: number;
  from: string;
  params: Record<string, unknown>;
  user: string;
  version: number;
}

export interface AuditTrail {
  entries: AuditEntry[];
}

export interface ChangedTable {
  deletes: number;
  inserts: number;
  table: string;
  updates: number;
}

export interface Checked {
  good: boolean;
  message: string;
}

export interface CompletedRun {
  begun_ms: number;
  finished_ms: number;
}

export interface Conflict {
  problem: string;
  recorded_at: string;
  resolution: string;
  row_key: string;
  scn: number;
  source_values: string;
  table: string;
  target_values: string;
  xid: string;
}

export interface ConflictList {
  conflicts: Conflict[];
}

export interface DdlReplacement {
  pending: boolean;
  scn: number;
  sql: string;
}

export interface DdlReplacementList {
  replacements: DdlReplacement[];
}

export interface DdlStatus {
  applied_ms: number;
  scn: number;
  table: string;
  text: string;
}

export interface Diagnosis {
  at_risk_ms: number | null;
  catch_up_ms: number | null;
  findings: Finding[];
  lag: Lag;
  statements: StatementStatus[];
}

export interface Difference {
  kind: string;
  row: string;
  table: string;
}

export interface DifferenceList {
  differences: Difference[];
}

export interface DrillReport {
  commit_time_ms: number;
  copy_ms: number;
  discarded_transactions: number;
  message: string;
  mirror: string;
  new_scn: number;
  obstacles: Obstacle[];
  promoted_ms: number;
  promotion_ms: number;
  rows_loaded: number;
  scn: number;
  started_ms: number;
  state: string;
  steps: PromotionStep[];
  tables: number;
  target: string;
  transactions: number;
  unapplied_transactions: number;
  waiting_transactions: number;
  warnings: string[];
}

export interface DrillStatus {
  is_scheduled: boolean;
  last: DrillReport | null;
  running: RunningRestore[];
  target: string;
}

export interface Enrolment {
  agent_config?: string;
  join?: JoinToken;
  message: string;
  secret?: string;
}

export interface EventList {
  events: LogEvent[];
}

export interface FeedStatus {
  alarms: Alarm[];
  journal: JournalStatus;
  link: LinkStatus;
  name: string;
  received: Progress;
  reported: AgentStatus | null;
  silent_ms: number;
  snapshots: Record<string, CompletedRun>;
  unread_ms: number | null;
  unreceived_ms: number | null;
  written_scn: number;
}

export interface FetchedTable {
  columns: string[];
  rows: number;
  table: string;
}

export interface FilterPreview {
  joining: string[];
  joining_columns: string[];
  leaving: string[];
  leaving_columns: string[];
  problem: string;
  warnings: string[];
}

export interface Finding {
  cause: string;
  evidence: string[];
  remedy: string;
  severity: string;
  summary: string;
  table: string;
}

export interface Flow {
  per_second: number;
  total: number;
}

export interface Found {
  journal_from_ms: number;
  journal_from_scn: number;
  journal_to_ms: number;
  journal_to_scn: number;
  more: boolean;
  order: string;
  transactions: FoundTransaction[];
}

export interface FoundDdl {
  object: string;
  removes_rows: boolean;
  sql: string;
}

export interface FoundRow {
  key: string[];
  operation: string;
  pattern: string;
  table: string;
  values: FoundValue[];
}

export interface FoundTransaction {
  client_id: string | null;
  commit_scn: number;
  commit_time_ms: number;
  ddl: FoundDdl[];
  faults: string[];
  incomplete: boolean;
  machine: string | null;
  os_user: string | null;
  program: string | null;
  rows: FoundRow[];
  tables: ChangedTable[];
  user: string | null;
  xid: string;
}

export interface FoundValue {
  after?: string | null;
  before?: string | null;
  column: string;
}

export interface JobList {
  jobs: JobRecord[];
}

export interface JobRecord {
  ended_ms?: number;
  id: string;
  message?: string;
  operation: string;
  started_ms: number;
  state: string;
  subject: string;
  user: string;
  version: number;
}

export interface JoinToken {
  expires_ms: number;
  message: string;
  only_this_host: boolean;
  server_address: string;
  token: string;
}

export interface JournalStatus {
  bytes: number;
  first_batch: number;
  last_batch: number;
  quota_bytes: number;
}

export interface Lag {
  apply_ms: number;
  capture_ms: number;
  queue_ms: number;
  total_ms: number | null;
  transfer_ms: number;
}

export interface LagHistory {
  lag_ms: (number | null)[];
  link_bytes_per_second: number[];
  rows_per_second: number[];
  time_ms: number[];
  transactions_per_second: number[];
}

export interface LinkStatus {
  bytes: Flow;
  channels: number;
  clock_skew_ms: number;
  connected: boolean;
  holdup: string;
  last_error: string;
  peer: string;
  round_trip_ms: number;
}

export interface Loaded {
  message: string;
  rows: number;
}

export interface LogAccess {
  archives: string[];
  online_logs: string[];
}

export interface LogEvent {
  at_ms: number;
  level: string;
  message: string;
  version: number;
}

export interface LogStatus {
  block: number;
  oldest_needed_sequence: number;
  sequence: number;
  thread: number;
}

export interface Message {
  message: string;
}

export interface Metrics {
  text: string;
}

export interface MirrorDiagnosis {
  at_risk_ms: number | null;
  catch_up_ms: number | null;
  findings: Finding[];
  lag: Lag;
  name: string;
  statements: StatementStatus[];
}

export interface MirrorSettings {
  name: string;
  origin: string;
  settings: Record<string, Setting>;
}

export interface MirrorStatus {
  agent: string;
  alarms: Alarm[];
  applied: Progress;
  applied_batch: number;
  backlog_batches: number;
  baseline: string;
  conflicts: number;
  connections: number;
  current_transaction: TransactionStatus | null;
  delay_ms: number;
  diagnosis: Diagnosis;
  lag_ms: number | null;
  last_error: Alarm | null;
  load_progress: string;
  name: string;
  oldest_open_transactions: TransactionStatus[];
  open_transactions: number;
  recent_ddl: DdlStatus[];
  restore: RestoreStatus;
  rows: Flow;
  set_aside: SetAsideStatus[];
  start_scn: number;
  state: string;
  tables: TableStatus[];
  target: string;
  target_scn: number;
  transactions: Flow;
  verified: CompletedRun;
}

export interface NewToken {
  message: string;
  token: string;
}

export interface Obstacle {
  problem: string;
  remedy: string;
  source_in_use: boolean;
}

export interface OperationList {
  operations: OperationSummary[];
}

export interface OperationSummary {
  name: string;
  role: string;
  summary: string;
}

export interface PlanRun {
  agent: string;
  engine: string;
  last_run_ms: number;
  last_snapshot: string;
  name: string;
  next_run_ms: number;
  problem: string;
  tables: string[];
}

export interface PlanRuns {
  plans: PlanRun[];
  progress: Record<string, string>;
  utc_offset_minutes: number;
}

export interface PlanSaved {
  expired: string[];
  message: string;
  warning: string;
}

export interface PlanSetting {
  agent: string;
  end_date: string;
  engine: string;
  every: string;
  keep_count?: number;
  keep_for: string;
  name: string;
  origin: string;
  overdue_after: string;
  start_date: string;
  tables: string[];
  weekdays?: string[];
  window: string;
}

export interface PlanSettings {
  plans: PlanSetting[];
}

export interface ProcessStatus {
  disk_free_bytes: number;
  pid: number;
  running: boolean;
  started_ms: number;
  updated_ms: number;
}

export interface Progress {
  read_at_ms: number;
  scn: number;
  source_time_ms: number;
}

export interface PromotionReport {
  commit_time_ms: number;
  discarded_transactions: number;
  message: string;
  mirror: string;
  new_scn: number;
  obstacles: Obstacle[];
  promoted_ms: number;
  scn: number;
  state: string;
  steps: PromotionStep[];
  target: string;
  unapplied_transactions: number;
  waiting_transactions: number;
  warnings: string[];
}

export interface PromotionStep {
  description: string;
  failure: string;
  kind: string;
}

export interface Pruned {
  message: string;
  names: string[];
}

export interface Reloaded {
  message: string;
  tables: string[];
}

export interface RenamedColumn {
  column: string;
  target_name: string;
}

export interface RestoreRange {
  from_scn: number;
  from_time_ms: number;
  snapshot: string;
  tables: string[];
  to_scn: number;
  to_time_ms: number;
}

export interface RestoreStatus {
  closed: boolean;
  ranges: RestoreRange[];
  warning: string;
}

export interface RestoreWindow {
  closed: boolean;
  ranges: RestoreRange[];
  running: RunningRestore[];
  warning: string;
}

export interface Restored {
  conflicts: number;
  from_scn: number;
  message: string;
  rows_loaded: number;
  scn: number;
  snapshot: string;
  tables: string[];
  transactions: number;
}

export interface Run {
  begun_ms: number;
  bytes_read: number;
  differences: number;
  finished_ms: number;
  id: number;
  link_bytes: number;
  longest_hold_ms: number;
  origin: string;
  plan: string[];
  problem: string;
  progress: string;
  remaining: number | null;
  rows: number;
  running: boolean;
  state: string;
  tables: TableResult[];
  tables_done: number;
  tables_total: number;
}

export interface RunList {
  runs: RunSummary[];
  unrepaired: number[];
}

export interface RunMessage {
  id: number;
  message: string;
}

export interface RunStatus {
  run: Run | null;
}

export interface RunSummary {
  begun_ms: number;
  bytes_read: number;
  differences: number;
  finished_ms: number;
  id: number;
  link_bytes: number;
  longest_hold_ms: number;
  origin: string;
  problem: string;
  progress: string;
  remaining: number | null;
  rows: number;
  running: boolean;
  state: string;
  tables_done: number;
  tables_total: number;
}

export interface RunningRestore {
  id: number;
  progress: string;
  target: string;
}

export interface SchemaItem {
  is_obstacle: boolean;
  kind: string;
  name: string;
  reason: string;
  source_text: string;
  state: string;
  statement: string;
  subject: string;
  title: string;
}

export interface SchemaReport {
  items: SchemaItem[];
  message: string;
  mirror: string;
  target: string;
}

export interface Server {
  name: string;
  url: string;
}

export interface ServerDiagnosis {
  findings: Finding[];
  mirrors: MirrorDiagnosis[];
  side: string;
  version: number;
}

export interface ServerList {
  servers: Server[];
}

export interface ServerReport {
  agents: FeedStatus[];
  healthy: boolean;
  mirrors: MirrorStatus[];
  process: ProcessStatus;
  side: string;
  version: number;
}

export interface Session {
  csrf_token: string;
  name: string;
  role: string;
}

export interface SetAsideStatus {
  kind: string;
  name: string;
  reason: string;
  saved_in: string;
  table: string;
}

export interface Setting {
  file_value?: unknown;
  origin: string;
  value: unknown;
}

export interface Settings {
  agent: AgentSettings;
  mirror: MirrorSettings;
}

export interface Snapshot {
  agent: string;
  begun_ms?: number;
  bytes?: number;
  engine?: string;
  finished_ms?: number;
  folder: string;
  good: boolean;
  import_command?: string;
  name: string;
  newest_scn?: number;
  origin: string;
  problem: string;
  rows?: number;
  scn?: number;
  tables?: number;
}

export interface SnapshotList {
  snapshots: Snapshot[];
}

export interface StatementStatus {
  plan: string;
  rows: number;
  scans: boolean;
  table: string;
  text: string;
  time_ms: number;
}

export interface TableResult {
  changed: number;
  columns_left_out: string[];
  extra: number;
  missing: number;
  name: string;
  note: string;
  remaining: number | null;
  rows: number;
  schema_differences: number;
  schema_notes: string[];
  scn: number;
  state: string;
  unlisted: number;
}

export interface TableStatus {
  conflicts: number;
  deletes: number;
  inserts: number;
  name: string;
  owner: string;
  reason: string;
  renamed_columns: RenamedColumn[];
  rules: string[];
  state: string;
  target_name: string;
  updates: number;
}

export interface Taken {
  message: string;
  name: string;
}

export interface TransactionStatus {
  bytes: number;
  failed_ddl_scn: number;
  rows: number;
  scn: number;
  since_ms: number;
  spilled: boolean;
  xid: string;
}

export interface UndoScript {
  left: string[];
  message: string;
  missing: string[];
  rows_left: number;
  sql: string;
  statements: number;
}

export interface Operations {
  "accounts": { request: Record<string, never>; answer: AccountList };
  "add_mirror": { request: { agent?: string; baseline?: boolean | null; name: string; password?: string; schemas?: string[]; server_address?: string; source?: string; target: string }; answer: Enrolment };
  "add_plan": { request: { agent?: string; dry_run?: boolean; end_date?: string; engine?: string; every?: string; keep_count?: number | string; keep_for?: string; name: string; overdue_after?: string; start_date?: string; tables?: string[]; weekdays?: string[]; window?: string }; answer: PlanSaved };
  "add_server": { request: { authority?: string; name: string; token: string; url: string }; answer: Message };
  "add_token": { request: { name: string; role?: string }; answer: NewToken };
  "add_user": { request: { name: string; password: string; role?: string }; answer: Message };
  "audit_trail": { request: { limit?: number | string }; answer: AuditTrail };
  "configure_agent": { request: { agent?: string; settings: Record<string, unknown> }; answer: Message };
  "configure_mirror": { request: { mirror?: string; settings: Record<string, unknown> }; answer: Message };
  "conflicts": { request: { limit?: number | string; mirror?: string }; answer: ConflictList };
  "ddl.replacements": { request: { mirror?: string }; answer: DdlReplacementList };
  "ddl.withdraw": { request: { mirror?: string; scn: number | string }; answer: Message };
  "diagnosis": { request: Record<string, never>; answer: ServerDiagnosis };
  "drill.status": { request: { mirror?: string }; answer: DrillStatus };
  "events": { request: { limit?: number | string }; answer: EventList };
  "filter.preview": { request: { agent?: string; settings: Record<string, unknown> }; answer: FilterPreview };
  "history": { request: { mirror?: string; seconds?: number | string }; answer: LagHistory };
  "history.rows": { request: { from_scn?: number | string | null; from_time?: string; key?: string[]; limit?: number | string; mirror?: string; operations?: string[]; order?: string; rows?: number | string; tables?: string[]; to_scn?: number | string | null; to_time?: string; users?: string[]; xids?: string[] }; answer: Found };
  "history.search": { request: { from_scn?: number | string | null; from_time?: string; limit?: number | string; mirror?: string; operations?: string[]; order?: string; tables?: string[]; to_scn?: number | string | null; to_time?: string; users?: string[]; xids?: string[] }; answer: Found };
  "history.undo": { request: { database?: string; mirror?: string; partial_rows?: boolean; tables?: string[]; xids: string[] }; answer: UndoScript };
  "invite": { request: { agent?: string; schemas?: string[]; server_address?: string; source?: string }; answer: JoinToken };
  "jobs": { request: { limit?: number | string }; answer: JobList };
  "metrics": { request: Record<string, never>; answer: Metrics };
  "operations": { request: Record<string, never>; answer: OperationList };
  "pause": { request: { mirror?: string }; answer: Message };
  "plan_settings": { request: Record<string, never>; answer: PlanSettings };
  "promote": { request: { apply_delayed?: boolean; dry_run?: boolean; force?: boolean; keep_delay?: boolean; keep_helpers?: boolean; mirror?: string }; answer: PromotionReport };
  "promote.drill": { request: { directory?: string; exclude?: string[]; keep_helpers?: boolean; mirror?: string; password_file?: string; target?: string }; answer: DrillReport };
  "promote.plan": { request: { apply_delayed?: boolean; dry_run?: boolean; force?: boolean; keep_delay?: boolean; keep_helpers?: boolean; mirror?: string }; answer: PromotionReport };
  "rejoin": { request: { agent?: string; force?: boolean }; answer: Message };
  "reload": { request: { dry_run?: boolean; mirror?: string; tables?: string[] }; answer: Reloaded };
  "remove_mirror": { request: { mirror: string }; answer: Message };
  "remove_plan": { request: { name: string }; answer: Message };
  "remove_server": { request: { name: string }; answer: Message };
  "remove_token": { request: { name: string }; answer: Message };
  "remove_user": { request: { name: string }; answer: Message };
  "restore": { request: { add?: boolean; before_xid?: string; directory?: string; dry_run?: boolean; exclude?: string[]; mirror?: string; password_file?: string; snapshot?: string; tables?: string[]; target?: string; to_scn?: number | string | null; to_time?: string }; answer: Restored };
  "restore.cancel": { request: { id: number | string }; answer: Message };
  "restore.window": { request: { mirror?: string }; answer: RestoreWindow };
  "resume": { request: { mirror?: string }; answer: Message };
  "save_plan": { request: { agent?: string; dry_run?: boolean; end_date?: string; engine?: string; every?: string; keep_count?: number | string; keep_for?: string; name: string; overdue_after?: string; start_date?: string; tables?: string[]; weekdays?: string[]; window?: string }; answer: PlanSaved };
  "schema": { request: { mirror?: string }; answer: SchemaReport };
  "servers": { request: Record<string, never>; answer: ServerList };
  "set_password": { request: { name: string; password: string }; answer: Message };
  "settings": { request: { mirror?: string }; answer: Settings };
  "skip": { request: { mirror?: string; replacement?: string | null; xid?: string | null }; answer: Message };
  "snapshot.list": { request: { agent?: string }; answer: SnapshotList };
  "snapshot.load": { request: { agent?: string; directory?: string; name: string; password_file?: string; replace?: boolean; tables?: string[]; target: string }; answer: Loaded };
  "snapshot.plans": { request: Record<string, never>; answer: PlanRuns };
  "snapshot.prune": { request: { agent?: string; dry_run?: boolean }; answer: Pruned };
  "snapshot.take": { request: { agent?: string; engine?: string; plan?: string; tables?: string[] }; answer: Taken };
  "snapshot.verify": { request: { agent?: string; name?: string }; answer: Checked };
  "status": { request: Record<string, never>; answer: ServerReport };
  "switchover": { request: { dry_run?: boolean; force?: boolean; keep_helpers?: boolean; mirror?: string; quiet_seconds?: number | string; scn?: number | string; wait_seconds?: number | string }; answer: PromotionReport };
  "verify.cancel": { request: { mirror?: string }; answer: RunMessage };
  "verify.differences": { request: { id?: number | string | null; mirror?: string }; answer: DifferenceList };
  "verify.history": { request: { mirror?: string }; answer: RunList };
  "verify.repair": { request: { id?: number | string | null; mirror?: string }; answer: RunMessage };
  "verify.start": { request: { mirror?: string; rate?: string; resume?: boolean; tables?: string[] }; answer: RunMessage };
  "verify.status": { request: { id?: number | string | null; mirror?: string }; answer: RunStatus };
}
