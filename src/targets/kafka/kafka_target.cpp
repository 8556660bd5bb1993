// Kafka as a log of changes. Messages, ledger and position are written in one Kafka transaction.
//
// Starting a producer fences any other of the same mirror, so connect() only reads, and the producer starts
// with the first transaction. That keeps `check`, and a stopped mirror that looks at its target, harmless.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "apply/row_text.h"
#include "apply/row_walk.h"
#include "apply/target_taken.h"
#include "targets/kafka/kafka_state.h"
#include "targets/kafka/table_restatement.h"
#include "targets/kafka/topic_notes.h"
#include "targets/target_factory.h"

namespace redomirror {
namespace {

const std::string& name_of_this_process() {
  static const std::string name = [] {
    std::array<char, 256> host{};
    ::gethostname(host.data(), host.size() - 1);
    return fmt::format("process {} on {} (mark {:x})", ::getpid(), host.data(),
                       real_clock().wall().time_since_epoch().count());
  }();
  return name;
}

// Notes whether this process takes itself for the writer of a mirror, and returns whether it did so far. That
// has to outlast a session: a mirror that was replaced during an outage never hears that it was fenced.
bool exchange_is_writer(const KafkaSettings& settings, bool is_writer) {
  static std::mutex mutex;
  static std::map<std::string, bool> mirrors;
  const std::lock_guard lock(mutex);
  return std::exchange(mirrors[settings.brokers + "/" + settings.transactional_id()], is_writer);
}

class KafkaTarget final : public Target {
 public:
  explicit KafkaTarget(KafkaSettings settings) : settings_(std::move(settings)) {
    KafkaHandle::check_properties(settings_);
  }
  ~KafkaTarget() override { stop_producer(); }

  const KafkaSettings& settings() const { return settings_; }
  std::string description() const override { return settings_.description(); }
  RowStore* row_store() override { return nullptr; }
  void interrupt() override { interrupted_ = true; }
  TargetSession live_session() const override { return {settings_.transactional_id()}; }
  void set_source(const DatabaseInfo& database) override { database_ = database; }
  void claim(const Writer& writer) override { takes_updates_ = writer.kind != Writer::Kind::load; }

  TargetState connect() override {
    stop_producer();
    interrupted_ = false;
    reader_.emplace(settings_, KafkaHandle::Role::committed_reader, interrupted_);
    stored_ = read_stored();
    // Only a new producer learns the outcome of the last one's commit.
    if (has_had_producer_) stored_ = start_producer();
    TargetState state;
    stale_keys_.clear();
    if (stored_.position) {
      StoredPosition position = read_position_message(*stored_.position, settings_);
      settings_.form = position.form;
      state = std::move(position.state);
    }
    for (const auto& [key, entry] : stored_.ledger) {
      if (TopicNotes::is_note(key)) continue;
      if (state.applied) {
        state.tables.push_back(read_entry_message(entry, settings_.ledger_topic()));
      } else {
        stale_keys_.insert(key);  // Whoever removed the position meant to start afresh.
      }
    }
    if (topics_.emplace(settings_, *reader_, stored_.ledger, interrupted_).doubt(state.tables) &&
        has_had_producer_)
      has_lost_topic_ = true;
    is_vouched_for_ = state.applied && state.applied->vouches_for_tables;
    position_scn_ = state.applied ? state.applied->position.scn : 0;
    return state;
  }

  void check() override {
    // Loads are ordered when a session begins.
    if (has_lost_topic_)
      throw TargetError(Recovery::reconnect, description(), "a topic was deleted", lost_topic_remedy);
    topics_->check_all();
    require_same_topics();
    if (!writer_ || !is_heartbeat_due()) return;
    producer_->begin();
    send_heartbeat(position_scn_);
    producer_->commit();
  }

  // What would stop the mirror at its next message. It only reads.
  void check_topics() {
    const TargetState state = connect();
    topics_->check_all();
    for (const LedgerEntry& entry : state.tables) {
      if (entry.takes_all_changes()) topics_->require_partitioner(entry.spelled);
    }
  }

  void begin() override {
    if (!writer_ && start_producer() != stored_) {
      stop_producer();
      throw PositionChanged(description());
    }
    producer_->begin();
    for (const std::string& key : stale_keys_) produce_entry(key, std::nullopt);
    topics_->begin(*producer_);
  }

  // Another writer cannot have moved the position: its start would have fenced this producer.
  void commit(const AppliedPosition& applied) override {
    writer_->end_transaction();
    if (is_heartbeat_due()) send_heartbeat(applied.position.scn);
    producer_->wait_for_deliveries();
    topics_->before_commit(*producer_);
    require_same_topics();
    producer_->produce(settings_.position_topic(), TopicKind::state,
                       {"position", position_message(applied, settings_.form, name_of_this_process())});
    producer_->commit();
    topics_->committed();
    is_vouched_for_ = applied.vouches_for_tables;
    exchange_is_writer(settings_, true);
    position_scn_ = applied.position.scn;
    stale_keys_.clear();
  }

  void rollback() noexcept override {
    if (!writer_) return;
    writer_->roll_back();
    producer_->abort();
    if (topics_) topics_->rolled_back(*producer_);
  }

  std::string table_name(const TargetName& table) const override { return settings_.table_topic(table); }

  // A broker refuses a topic that differs from another only in dots and underscores.
  std::string table_key(const TargetName& table) const override {
    const auto folded = [](std::string topic) {
      std::ranges::replace(topic, '.', '_');
      return topic;
    };
    std::string key = folded(table_name(table));
    for (const std::string& ours :
         {settings_.prefix, settings_.position_topic(), settings_.ledger_topic(),
          settings_.exceptions_topic(), settings_.transaction_topic(), settings_.heartbeat_topic()}) {
      if (key == folded(ours)) return "";
    }
    return key;
  }

  void open_table(MirrorTable& table) override {
    // Rows may share such a key for long, and their rowids serve without a look at the topic.
    if (table.key_is_deferrable) table.key.clear();
    table.on_target.cache = std::make_unique<DebeziumTable>(table, settings_, database_);
  }

  void run(std::span<Batch> batches) override {
    const TransactionInfo* entered = nullptr;
    for (Batch& batch : batches) {
      const SteadyTime started = real_clock().steady();
      auto& table = static_cast<DebeziumTable&>(*batch.table->on_target.cache);
      require_logging(*batch.table->source);
      topics_->before_writing(table.topic());
      for (std::size_t at = 0; at < batch.rows.size(); ++at) {
        const PendingRow* row = &walk_to(batch.rows, at);
        if (std::exchange(entered, row->transaction) != row->transaction) writer_->enter(*entered);
        try {
          writer_->write(table, *row);
        } catch (const UnappliableChange& error) {
          throw UnappliableChange(error.within(describe_place(*row)).where(), error.problem(),
                                  error.remedy());
        }
        ++batch.affected_rows;
      }
      batch.statement = "produce to " + table.topic();
      batch.time = real_clock().steady() - started;
    }
  }

  bool follows(const SchemaChange& change) const override {
    return !change.text.empty() || change.before || change.after;
  }

  bool change_structure(const StructureChange& change) override {
    const SchemaChange& ddl = *change.source;
    writer_->enter(change.transaction != nullptr ? *change.transaction : TransactionInfo());
    if (!ddl.text.empty()) writer_->send_schema_change(database_, ddl);
    const auto rendered = [&](const MirrorTable* table) {
      return table != nullptr ? std::make_unique<DebeziumTable>(*table, settings_, database_) : nullptr;
    };
    const auto before = rendered(change.before);
    const auto after = rendered(change.after);
    for (const DebeziumTable* table : {before.get(), after.get()}) {
      if (table != nullptr) topics_->before_writing(table->topic());
    }
    if (settings_.reads_back) return restate_table(*writer_, change, before.get(), after.get());
    if (after && ddl.rows == SchemaChange::Rows::emptied) writer_->send_truncate(*after, ddl);
    return ddl.rows != SchemaChange::Rows::segments_gone;
  }

  void save_entry(const LedgerEntry& entry) override {
    if (is_vouched_for_ && entry.is_named()) topics_->adopt(entry.spelled);
    produce_entry(std::to_string(entry.object), entry_message(entry));
  }
  void erase_entry(std::uint32_t object) override { produce_entry(std::to_string(object), std::nullopt); }

  void record_exception(const ApplyException& exception) override {
    producer_->produce(settings_.exceptions_topic(), TopicKind::events, {{}, exception_message(exception)});
  }

 private:
  struct Stored {
    std::optional<std::string> position;
    std::map<std::string, std::string> ledger;
    bool operator==(const Stored&) const = default;
  };

  Stored read_stored() {
    return {reader_->last_value(settings_.position_topic()),
            reader_->newest_of_each_key(settings_.ledger_topic())};
  }

  // Returns what is stored once no other producer can change that.
  Stored start_producer() {
    const std::string last =
        stored_.position ? read_position_message(*stored_.position, settings_).writer : "";
    if (!last.empty() && last != name_of_this_process() && exchange_is_writer(settings_, false))
      throw TargetTaken(description(), "this mirror is fenced: " + last + " has written in its place");
    has_had_producer_ = true;
    producer_.emplace(settings_, *reader_, interrupted_);
    producer_->create_topic(settings_.position_topic(), TopicKind::state);
    producer_->create_topic(settings_.ledger_topic(), TopicKind::state);
    Stored stored = read_stored();
    writer_.emplace(settings_, *reader_, *producer_, interrupted_);
    return stored;
  }

  void stop_producer() {
    if (producer_ && producer_->is_fenced()) exchange_is_writer(settings_, false);
    writer_.reset();
    producer_.reset();
  }

  // The next connect() tells the ledger.
  void require_same_topics() {
    if (topics_->replaced().empty()) return;
    rollback();
    throw TargetError(Recovery::reconnect, description() + ", topic " + *topics_->replaced().begin(),
                      fmt::format("it {}", replaced_topic_problem), lost_topic_remedy);
  }

  // Not when the table is opened: a new one gets its logging only after its CREATE TABLE.
  void require_logging(const TableDef& table) const {
    if (settings_.partial_images || !takes_updates_) return;
    const std::optional<std::string> statement = missing_logging(table);
    if (!statement) return;
    // The ledger and the alarms keep only the problem, so the statement stands there.
    throw UnappliableChange(
        description(),
        "consumers would take the unchanged columns of " + table.qualified_name() +
            " for NULL, since the source has not run " + *statement,
        "run that statement, and then reload the table; or add images=partial to the target's URL");
  }

  bool is_heartbeat_due() const {
    return settings_.heartbeat != Duration() && real_clock().steady() >= next_heartbeat_;
  }

  void send_heartbeat(Scn position) {
    writer_->send_heartbeat(position);
    next_heartbeat_ = real_clock().steady() + settings_.heartbeat;
  }

  void produce_entry(const std::string& key, std::optional<std::string_view> message) {
    producer_->produce(settings_.ledger_topic(), TopicKind::state, {key, message});
  }

  KafkaSettings settings_;
  DatabaseInfo database_;
  std::atomic<bool> interrupted_ = false;
  bool takes_updates_ = true;
  bool has_had_producer_ = false;
  bool has_lost_topic_ = false;
  bool is_vouched_for_ = false;  // What the topics hold, as by start_scn or the first release.
  Stored stored_;                // As connect() found it.
  std::set<std::string> stale_keys_;
  Scn position_scn_ = 0;
  SteadyTime next_heartbeat_{};
  std::optional<KafkaReader> reader_;
  std::optional<TopicNotes> topics_;
  std::optional<KafkaProducer> producer_;
  std::optional<ChangeWriter> writer_;
};

std::string check_kafka_logging(const TargetChecks& checks) {
  const std::optional<std::vector<MirrorTable>> tables = checks.tables();
  if (!tables) {
    checks.warn("it was not checked: give --dictionary to find the tables that do not log all columns");
    return "a table that does not log all columns will be refused. ALTER DATABASE ADD SUPPLEMENTAL LOG DATA "
           "(ALL) COLUMNS covers every table";
  }
  std::string statements;
  for (const MirrorTable& table : *tables) {
    if (const auto statement = missing_logging(*table.source)) statements += "\n" + *statement + ";";
  }
  if (statements.empty()) return "every table logs all columns";
  throw Error("", "some tables do not log all columns, so consumers would take unchanged ones for NULL",
              "add images=partial to the target's URL, or run on the source:" + statements);
}

void check_kafka(Target& unconnected, const TargetChecks& checks) {
  auto& target = dynamic_cast<KafkaTarget&>(unconnected);
  checks.check("topics of " + checks.mirror, [&] {
    target.check_topics();
    return "each key would stay in its partition";
  });
  if (!target.settings().partial_images)
    checks.check("logging for " + checks.mirror, [&] { return check_kafka_logging(checks); });
}

void log_in_to_kafka(const std::string& url, const TargetOptions& options) {
  const KafkaSettings settings = parse_kafka_url(url, options);
  const std::atomic<bool> interrupted = false;
  KafkaHandle(settings, KafkaHandle::Role::committed_reader, interrupted).log_in();
}

// Brokers tell of no waits, but that they answer at all sets a slow target apart from a silent one.
TargetWait ask_kafka_wait(const std::string& url, const std::string& password,
                          const std::string& /*session*/) {
  log_in_to_kafka(url, {.base_directory = {}, .read_password = [&] { return password; }});
  return {};
}

}  // namespace

TargetKind kafka_kind() {
  return {.url_form = "kafka://HOST:PORT/PREFIX",
          .takes = [](std::string_view url) { return url.starts_with("kafka:"); },
          .make = [](const std::string& url, const TargetOptions& options) -> std::unique_ptr<Target> {
            return std::make_unique<KafkaTarget>(parse_kafka_url(url, options));
          },
          .ask_wait = ask_kafka_wait,
          .check = check_kafka,
          .reach = log_in_to_kafka};
}

}  // namespace redomirror
