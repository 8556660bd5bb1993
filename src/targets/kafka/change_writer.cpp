#include "targets/kafka/change_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "apply/row_identity.h"
#include "render/json_values.h"

namespace redomirror {
namespace {

// The operator may have named columns that the source checks only at the commit, or never.
bool is_checked_by_each_statement(const DebeziumTable& table) {
  return std::ranges::any_of(table.table().source->keys, [&](const KeyDef& key) {
    return !key.deferrable && std::ranges::is_permutation(key.columns, table.key());
  });
}

bool is_unknown_to_the_source(const DebeziumTable& table) {
  return !table.key().empty() && std::ranges::none_of(table.table().source->keys, [&](const KeyDef& key) {
    return std::ranges::all_of(
        key.columns, [&](std::uint16_t column) { return std::ranges::count(table.key(), column) > 0; });
  });
}

constexpr const char* shared_key_problem =
    "two rows have the same values in the columns that were named as its key, and a consumer would keep only "
    "one";
constexpr const char* shared_key_remedy =
    "name columns that single out a row in key_columns or --key, or name none; then reload the table";

}  // namespace

void ChangeWriter::enter(const TransactionInfo& transaction) {
  if (context_ && context_->transaction.position == transaction.position &&
      context_->transaction.xid == transaction.xid)
    return context_->read_clock();
  end_transaction();
  context_.emplace(transaction);
}

void ChangeWriter::end_transaction() {
  for (const auto& [topic, key] : std::exchange(shared_keys_, {})) {
    if (sent_.holders(topic, key).rows.size() > 1)
      throw TargetError(Recovery::stop, "topic " + topic, shared_key_problem, shared_key_remedy);
  }
  if (events_ > 0) {
    std::vector<std::string> counts;
    counts.reserve(events_by_table_.size());
    for (const auto& [table, count] : events_by_table_)
      counts.push_back(
          fmt::format(R"({{"data_collection":{},"event_count":{}}})", json_quoted(table), count));
    send_boundary("END", std::to_string(events_), fmt::format("[{}]", fmt::join(counts, ",")));
  }
  events_ = 0;
  events_by_table_.clear();
  arrivals_.clear();
  context_.reset();
}

void ChangeWriter::roll_back() {
  events_ = 0;
  shared_keys_.clear();
  end_transaction();
  if (producer_.has_written()) sent_.forget_all();
}

void ChangeWriter::write(DebeziumTable& table, const PendingRow& row) {
  table.write_key(key_, identifying_image(row), row.rowid);
  const bool moves = row.operation == RowOperation::update && changes_key(row);
  if (!write_images(table, row) && settings_.reads_back) {
    throw UnappliableChange(
        "", "redo does not hold all of the row's columns and LOBs, and neither does topic " + table.topic(),
        "reload the table, or add read_back=false to the target's URL");
  }
  RowEvent event{.key = key_.text(), .rowid = row.rowid, .scn = row.scn};
  if (row.operation != RowOperation::insert) event.before = before_.text();
  if (moves) {
    // The row goes to another partition of its topic, where it must arrive whole.
    const bool is_filled_in = settings_.reads_back && !settings_.partial_images;
    if (!is_filled_in && !has_columns(row.after, table.table().bounded_columns)) {
      throw UnappliableChange(
          "", "an update changes the key, and redo does not hold the rest of the row for the new one",
          "run ALTER TABLE ... ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS on the source, and then reload the "
          "table");
    }
    table.write_key(new_key_, row.after, row.rowid);
  }
  if (moves || row.operation == RowOperation::erase) {
    event.operation = 'd';
    depart(table, event);
    if (!moves) return;
    event.key = new_key_.text();
    event.before = "null";
  }
  event.after = after_.text();
  if (!settings_.reads_back) {
    table.write_lob_patches(patches_, row.after);
    event.lob_patches = patches_.text();
  }
  const bool is_new = moves || row.operation == RowOperation::insert;
  event.operation = !is_new ? 'u' : context_->is_load ? 'r' : 'c';
  is_new ? arrive(table, event) : update(table, event);
}

// False if the new image lacks a value.
bool ChangeWriter::write_images(DebeziumTable& table, const PendingRow& row) {
  const bool has_before = row.operation != RowOperation::insert;
  const bool has_after = row.operation != RowOperation::erase;
  if (has_before && has_after && !settings_.partial_images && !row.before.empty() &&
      !table.lacks_values(row.before) && !table.lacks_values(row.after)) {
    table.write_whole_images(before_, after_, row);
    return true;
  }
  KeyHolders holders;
  if (settings_.reads_back && has_before &&
      (table.lacks_values(row.before) || (has_after && table.lacks_values(row.after))))
    holders = sent_.holders(table.topic(), key_.text());
  const SentRow* last = holders.meant_by(row.rowid);
  const JsonMembers earlier(last != nullptr ? std::string_view(last->image) : std::string_view());
  if (has_before) table.write_image(before_, row.before, earlier);
  return !has_after || table.write_image(after_, row.after, earlier);
}

void ChangeWriter::arrive(const DebeziumTable& table, const RowEvent& event) {
  if (settings_.reads_back && is_unknown_to_the_source(table) &&
      !sent_.holders(table.topic(), event.key).rows.empty()) {
    if (context_->is_load) throw UnappliableChange("", shared_key_problem, shared_key_remedy);
    shared_keys_.emplace(table.topic(), event.key);
  }
  send(table, event);
  if (context_->is_load || table.key().empty() || !event.rowid.known()) return;
  arrivals_.add(table.topic(), event);
}

void ChangeWriter::update(const DebeziumTable& table, const RowEvent& event) {
  send(table, event);
  arrivals_.edit(table.topic(), event.key, [&](KeyHolders& holders) {
    if (holders.with_rowid(event.rowid) != nullptr) holders.follow(event, 0, settings_.partial_images);
  });
}

// If another row holds the key too, the delete would erase that one for a consumer who goes by keys. So
// instead of a tombstone, an update that changes nothing names that row again.
void ChangeWriter::depart(const DebeziumTable& table, const RowEvent& event) {
  std::optional<SentRow> staying;
  if (!shared_keys_.empty() && shared_keys_.contains({table.topic(), std::string(event.key)}) &&
      sent_.holders(table.topic(), event.key).rows.size() <= 2)
    shared_keys_.erase({table.topic(), std::string(event.key)});
  bool had_arrived = false;
  arrivals_.edit(table.topic(), event.key, [&](KeyHolders& holders) {
    had_arrived = holders.with_rowid(event.rowid) != nullptr;
    if (had_arrived) holders.follow(event, 0, false);
    if (!holders.rows.empty()) staying = holders.rows.back();
  });
  // A row that came and went in one transaction may have stood beside one that only the topic knows.
  if (!staying && had_arrived && settings_.reads_back && !is_checked_by_each_statement(table)) {
    KeyHolders holders = sent_.holders(table.topic(), event.key);
    holders.follow(event, context_->transaction.position.scn, false);
    if (!holders.rows.empty()) staying = holders.rows.back();
  }
  if (!staying) return send_delete(table, event);
  send(table, event);
  const std::string image = table.without_other_columns(staying->image);
  send(table, {'u', event.key, image, image, staying->rowid, event.scn});
}

TopicKind ChangeWriter::kind_of_tables() const {
  return settings_.reads_back && !settings_.partial_images ? TopicKind::rows : TopicKind::events;
}

void ChangeWriter::send(const DebeziumTable& table, const RowEvent& event) {
  const bool counts = settings_.transaction_metadata && !context_->is_load;
  table.write_value(value_, event, *context_, counts ? count_event(table) : "null");
  if (const std::size_t size = event.key.size() + value_.size(); size > settings_.largest_message) {
    if (counts) --events_, --events_by_table_[table.collection()];
    throw UnappliableChange(
        "", fmt::format("its message has {} bytes, and the limit is {}", size, settings_.largest_message),
        std::string(larger_messages_remedy));
  }
  if (counts && events_ == 1) send_boundary("BEGIN", "null", "null");
  producer_.produce(table.topic(), kind_of_tables(), {event.key, value_.text()});
  sent_.follow(table.topic(), event, context_->transaction.position.scn);
}

void ChangeWriter::send_delete(const DebeziumTable& table, const RowEvent& event) {
  send(table, event);
  if (settings_.tombstones) producer_.produce(table.topic(), kind_of_tables(), {event.key, std::nullopt});
}

// Each partition needs it, and a compacted topic refuses a message without a key.
void ChangeWriter::send_truncate(const DebeziumTable& table, const SchemaChange& ddl) {
  const int partitions = reader_.partitions(table.topic());
  bool is_used = !ddl.text.empty();  // A first load has nothing to take back.
  for (int partition = 0; partition < partitions && !is_used; ++partition)
    is_used = reader_.offsets(table.topic(), partition).end > 0;
  table.write_value(value_, {.operation = 't', .scn = ddl.scn}, *context_, "null");
  const std::string_view key = settings_.form.schemas ? R"({"schema":null,"payload":null})" : "{}";
  for (int partition = 0; partition < partitions && is_used; ++partition)
    producer_.produce(table.topic(), kind_of_tables(), {key, value_.text()}, partition);
}

std::string ChangeWriter::count_event(const DebeziumTable& table) {
  return fmt::format(R"({{"id":"{}","total_order":{},"data_collection_order":{}}})", context_->id, ++events_,
                     ++events_by_table_[table.collection()]);
}

void ChangeWriter::send_boundary(const char* status, const std::string& count,
                                 const std::string& collections) {
  send_notice(Notice::transaction, settings_.transaction_topic(),
              fmt::format(R"({{"id":"{}"}})", context_->id),
              fmt::format(R"({{"status":"{}","id":"{}","event_count":{},"data_collections":{},"ts_ms":{}}})",
                          status, context_->id, count, collections,
                          context_->transaction.commit_time.time_since_epoch().count() / 1000));
}

void ChangeWriter::send_schema_change(const DatabaseInfo& database, const SchemaChange& ddl) {
  send_notice(Notice::schema_change, settings_.prefix,
              R"({"databaseName":)" + json_quoted(debezium_database(database)) + "}",
              schema_change_payload(settings_, database, ddl, *context_));
}

void ChangeWriter::send_heartbeat(Scn position) {
  send_notice(Notice::heartbeat, settings_.heartbeat_topic(),
              R"({"serverName":)" + json_quoted(settings_.prefix) + "}",
              fmt::format(R"({{"ts_ms":{},"scn":"{}"}})",
                          real_clock().wall().time_since_epoch().count() / 1000, position));
}

void ChangeWriter::send_notice(Notice notice, const std::string& topic, const std::string& key,
                               const std::string& value) {
  if (!settings_.form.schemas) return producer_.produce(topic, TopicKind::events, {key, value});
  auto& [of_key, of_value] = notice_openings_[notice];
  if (of_key.empty()) {
    of_key = notice_key_opening(notice);
    of_value = notice_value_opening(notice);
  }
  producer_.produce(topic, TopicKind::events, {of_key + key + '}', of_value + value + '}'});
}

}  // namespace redomirror
