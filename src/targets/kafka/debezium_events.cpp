#include "targets/kafka/debezium_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "apply/row_identity.h"
#include "model/lob.h"
#include "oracle/dictionary/table_builder.h"
#include "render/json_values.h"

namespace redomirror {
namespace {

std::string debezium_times(WallTime time) {
  const std::int64_t us = time.time_since_epoch().count();
  return fmt::format(R"("ts_ms":{},"ts_us":{},"ts_ns":{})", us / 1000, us, us * 1000);
}

std::string logminer_xid(const Xid& xid) {
  std::array<std::uint8_t, 8> bytes{};
  store_little(bytes.data(), xid.undo_segment);
  store_little(bytes.data() + 2, xid.slot);
  store_little(bytes.data() + 4, xid.sequence);
  return to_hex(bytes);
}

std::string source_opening(const KafkaSettings& settings, const DatabaseInfo& database,
                           const std::string& owner, const std::string& table) {
  return fmt::format(
      R"("source":{{"version":"redomirror","connector":"oracle","name":{},"db":{},"sequence":null,"schema":{},"table":{},)",
      json_quoted(settings.prefix), json_quoted(debezium_database(database)), json_quoted(owner),
      json_quoted(table));
}

// With one look at the buffer's room, and no call for a literal.
template <class... Texts>
void append_all(ByteBuffer& out, const Texts&... texts) {
  char* at = out.prepare_text((std::string_view(texts).size() + ...));
  ((at += std::string_view(texts).copy(at, std::string_view::npos)), ...);
  out.commit(at);
}

void append_quoted_rowid(ByteBuffer& out, const RowId& rowid) {
  out.push_back('"');
  write_text(rowid, reinterpret_cast<char*>(out.extend(RowId::text_size)));
  out.push_back('"');
}

void append_source_ending(ByteBuffer& out, const EventContext& context, Scn scn, const RowId& rowid) {
  const fmt::format_int digits(scn);
  append_all(out, context.facts, R"(,"scn":")", std::string_view(digits.data(), digits.size()),
             R"(","row_id":)");
  rowid.known() ? append_quoted_rowid(out, rowid) : out.append("null");
  out.push_back('}');
}

std::string logging_statement(const TableDef& table) {
  return "ALTER TABLE " + dictionary::quoted_table_name(table) + " ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS";
}

}  // namespace

std::optional<std::string> missing_logging(const TableDef& table) {
  const bool is_all_key = table.keys.size() == 1 && table.keys.front().primary &&
                          std::cmp_equal(std::ranges::count_if(table.columns, has_bounded_size),
                                         table.keys.front().columns.size());
  if (table.logging >= (is_all_key ? SupplementalLogging::key : SupplementalLogging::all))
    return std::nullopt;
  return logging_statement(table);
}

std::optional<ReadEvent> read_row_event(std::string_view key, std::string_view value) {
  JsonMembers envelope(value);
  if (const auto payload = envelope.find(R"("payload":)")) envelope = JsonMembers(*payload);
  const JsonMembers source(envelope.find(R"("source":)").value_or(""));
  const auto text_of = [](const JsonMembers& object, std::string_view name) {
    const std::string_view quoted = object.find(name).value_or("");
    return quoted.starts_with('"') ? quoted.substr(1, quoted.size() - 2) : std::string_view();
  };
  const std::string_view operation = text_of(envelope, R"("op":)");
  const std::string_view commit_scn = text_of(source, R"("commit_scn":)");
  const std::optional<std::string_view> after = envelope.find(R"("after":)");
  if (operation.size() != 1 || commit_scn.empty() || !after) return std::nullopt;
  ReadEvent read{{.operation = operation.front(),
                  .key = key,
                  .after = *after,
                  .rowid = parse_rowid(text_of(source, R"("row_id":)")).value_or(RowId())}};
  std::from_chars(commit_scn.begin(), commit_scn.end(), read.commit_scn);
  return read;
}

EventContext::EventContext(const TransactionInfo& of)
    : transaction(of),
      is_load(of.xid == Xid() && of.commit_time == WallTime()),
      id(logminer_xid(of.xid)),
      facts(fmt::format(R"("snapshot":"{}",{},"txId":"{}","commit_scn":"{}","commit_ts_ms":{})", is_load,
                        debezium_times(of.commit_time), id, of.position.scn,
                        of.commit_time.time_since_epoch().count() / 1000)) {
  facts += R"(,"user_name":)" + (of.user().empty() ? "null" : json_quoted(of.user()));
  read_clock();
}

void EventContext::read_clock() { times = debezium_times(real_clock().wall()); }

const std::string& debezium_database(const DatabaseInfo& database) {
  return database.container_name.empty() ? database.name : database.container_name;
}

std::string schema_change_payload(const KafkaSettings& settings, const DatabaseInfo& database,
                                  const SchemaChange& ddl, const EventContext& context) {
  ByteBuffer source(as_bytes(source_opening(settings, database, ddl.owner, ddl.name)));
  append_source_ending(source, context, ddl.scn, {});
  return fmt::format(R"({{{},{},"databaseName":{},"schemaName":{},"ddl":{}}})", source.text(), context.times,
                     json_quoted(debezium_database(database)), json_quoted(ddl.owner), json_quoted(ddl.text));
}

DebeziumTable::DebeziumTable(const MirrorTable& table, const KafkaSettings& settings,
                             const DatabaseInfo& database)
    : table_(table),
      takes_partial_images_(settings.partial_images),
      topic_(settings.table_topic(table)),
      collection_(debezium_database(database) + "." + table.source->qualified_name()),
      source_opening_(source_opening(settings, database, table.owner, table.name)) {
  if (!table.key_is_deferrable) key_ = table.key;
  for (std::size_t column = 0; column < table.source->columns.size(); ++column) {
    columns_.emplace_back(table, static_cast<std::uint16_t>(column), settings.form.decimals_as_text,
                          settings.largest_message);
  }
  if (!settings.form.schemas) return;
  key_opening_ = key_schema_opening(topic_, columns_, key_);
  value_opening_ = envelope_schema_opening(topic_, columns_);
}

bool DebeziumTable::is_keyed_like(const DebeziumTable& other) const {
  return topic_ == other.topic_ && key_opening_ == other.key_opening_ &&
         std::ranges::equal(key_, other.key_, [&](std::uint16_t ours, std::uint16_t theirs) {
           return columns_[ours].key() == other.columns_[theirs].key();
         });
}

std::string DebeziumTable::without_other_columns(std::string_view image) const {
  const JsonMembers sent(image);
  std::string kept = "{";
  for (const DebeziumColumn& column : columns_) {
    if (const std::optional<std::string_view> value = sent.find(column.key()))
      kept.append(kept.size() > 1 ? "," : "")
          .append(column.key())
          .append(table().has_outdated_rows && !column.definition().mask.empty() ? "null" : *value);
  }
  return kept + '}';
}

template <class AppendValue>
void DebeziumTable::write_key_with(ByteBuffer& out, const RowId& rowid, const AppendValue& append_value) {
  out.clear();
  out.append(key_opening_);
  char separator = '{';
  for (const std::uint16_t column : key_) {
    out.push_back(std::exchange(separator, ','));
    out.append(columns_[column].key());
    append_value(column);
  }
  if (key_.empty()) {
    out.append(R"({"ROWID":)");
    append_quoted_rowid(out, rowid);
  }
  out.append(key_opening_.empty() ? "}" : "}}");
}

void DebeziumTable::write_key(ByteBuffer& out, RowImage image, const RowId& rowid) {
  write_key_with(out, rowid, [&](std::uint16_t column) {
    const ColumnValue* value = find_value(image, column);
    if (value == nullptr) {
      throw UnappliableChange(
          "", "an update was logged without its key, so it has no message key",
          "run " + logging_statement(*table_.source) + " on the source, and then reload the table");
    }
    columns_[column].append(out, *value);
  });
}

bool DebeziumTable::write_key(ByteBuffer& out, const JsonMembers& image, const RowId& rowid) {
  bool is_whole = true;
  write_key_with(out, rowid, [&](std::uint16_t column) {
    const std::optional<std::string_view> value = image.find(columns_[column].key());
    is_whole = is_whole && value;
    out.append(value.value_or(""));
  });
  return is_whole;
}

bool DebeziumTable::lacks_values(RowImage image) const {
  const auto counts = [&](const ColumnValue& value) {
    if (value.is_lob) return value.lob().form == LobValue::Form::whole;
    return !takes_partial_images_ || !has_bounded_size(table_.column(value.column));
  };
  const std::size_t needed = columns_.size() - (takes_partial_images_ ? table_.bounded_columns.size() : 0);
  return std::cmp_less(std::ranges::count_if(image, counts), needed);
}

bool DebeziumTable::write_image(ByteBuffer& out, RowImage image, const JsonMembers& earlier) {
  out.clear();
  bool is_whole = true;
  auto next = image.begin();
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    DebeziumColumn& column = columns_[index];
    const ColumnValue* value = next != image.end() && next->column == index ? &*next++ : nullptr;
    if (value == nullptr && has_bounded_size(column.definition()) &&
        (takes_partial_images_ || earlier.empty())) {
      is_whole = is_whole && takes_partial_images_;
      continue;  // It is left out, since null would be a lie.
    }
    column.begin_member(out);
    if (value != nullptr && (!value->is_lob || value->lob().form == LobValue::Form::whole)) {
      column.append(out, *value);
      continue;
    }
    // An image that lacks the column is older than the column.
    const std::string_view sent =
        earlier.empty() ? column.placeholder() : earlier.find(column.key()).value_or("null");
    is_whole = is_whole && sent != column.placeholder();
    value == nullptr || sent == column.placeholder() ? out.append(sent)
                                                     : column.append_patched(out, value->lob(), sent);
  }
  out.append(out.empty() ? "{}" : "}");
  return is_whole;
}

void DebeziumTable::write_whole_images(ByteBuffer& before, ByteBuffer& after, const RowChange& update) {
  before.clear();
  after.clear();
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    DebeziumColumn& column = columns_[index];
    const ColumnValue& was = update.before[index];
    const ColumnValue& is = update.after[index];
    const std::size_t member_at = before.size();
    column.begin_member(before);
    column.append(before, was);
    if (!was.is_lob && !is.is_lob && same_bytes(was.bytes(), is.bytes())) {
      after.append(before.bytes().subspan(member_at));
    } else {
      column.begin_member(after);
      column.append(after, is);
    }
  }
  before.push_back('}');
  after.push_back('}');
}

void DebeziumTable::write_lob_patches(ByteBuffer& out, RowImage image) {
  constexpr std::array kinds{"write", "trim", "erase"};
  out.clear();
  for (const ColumnValue& value : image) {
    if (!value.is_lob || value.lob().form != LobValue::Form::patches) continue;
    for (const LobPatch& patch : value.lob().patches) {
      out.push_back(out.empty() ? '[' : ',');
      out.append(fmt::format(R"({{"column":{},"op":"{}","offset":{},"amount":{})",
                             json_quoted(table_.column(value.column).name),
                             kinds.at(static_cast<std::size_t>(patch.kind)), patch.offset, patch.amount));
      if (patch.content) {
        out.append(",\"data\":");
        columns_[value.column].append_lob_content(out, value.lob(), *patch.content);
      }
      out.push_back('}');
    }
  }
  if (!out.empty()) out.push_back(']');
}

void DebeziumTable::write_value(ByteBuffer& out, const RowEvent& event, const EventContext& context,
                                std::string_view place_in_transaction) const {
  out.clear();
  append_all(out, value_opening_, R"({"before":)", event.before, R"(,"after":)", event.after);
  if (!event.lob_patches.empty()) append_all(out, R"(,"lob_patches":)", event.lob_patches);
  append_all(out, ",", source_opening_);
  append_source_ending(out, context, event.scn, event.rowid);
  append_all(out, R"(,"transaction":)", place_in_transaction, R"(,"op":")",
             std::string_view(&event.operation, 1), "\",", context.times);
  out.append(value_opening_.empty() ? "}" : "}}");
}

}  // namespace redomirror
