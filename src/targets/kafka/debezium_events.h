// The keys and values of messages, in Debezium's envelope.
#pragma once

#include "apply/structure_change.h"
#include "targets/kafka/debezium_schemas.h"
#include "targets/kafka/json_members.h"
#include "targets/kafka/kafka_settings.h"

namespace redomirror {

// The texts are JSON.
struct RowEvent {
  char operation = 'c';  // Debezium's letter.
  std::string_view key{};
  std::string_view before = "null";
  std::string_view after = "null";
  RowId rowid{};
  Scn scn = 0;
  std::string_view lob_patches{};
};

struct ReadEvent {
  RowEvent event;  // Without `before`, `scn` and patches.
  Scn commit_scn = 0;
};
// Nothing if the message is not one of ours.
std::optional<ReadEvent> read_row_event(std::string_view key, std::string_view value);

// What the messages of one source transaction share.
struct EventContext {
  explicit EventContext(const TransactionInfo& of);
  void read_clock();

  TransactionInfo transaction;
  bool is_load;       // Its rows were read by SQL, and so belong to no transaction of the source.
  std::string id;     // As LogMiner prints it on a little-endian host.
  std::string facts;  // Members of `source`.
  std::string times;  // Of sending.
};

const std::string& debezium_database(const DatabaseInfo& database);
std::string schema_change_payload(const KafkaSettings& settings, const DatabaseInfo& database,
                                  const SchemaChange& ddl, const EventContext& context);

class DebeziumTable final : public TargetTableCache {
 public:
  DebeziumTable(const MirrorTable& table, const KafkaSettings& settings, const DatabaseInfo& database);

  const MirrorTable& table() const { return table_; }
  const std::string& topic() const { return topic_; }
  const std::string& collection() const { return collection_; }  // DATABASE.OWNER.TABLE
  std::span<const std::uint16_t> key() const { return key_; }    // Empty where the rowid serves.
  std::span<DebeziumColumn> columns() { return columns_; }
  // Whether a row that keeps its values keeps its topic and its key.
  bool is_keyed_like(const DebeziumTable& other) const;

  // An image that was sent earlier, without the columns that the table lacks now: they may be excluded. So
  // are the values that a new mask hides.
  std::string without_other_columns(std::string_view image) const;

  // These replace what `out` holds, and throw UnappliableChange.

  void write_key(ByteBuffer& out, RowImage image, const RowId& rowid);
  bool write_key(ByteBuffer& out, const JsonMembers& image,
                 const RowId& rowid);  // False if it lacks a column.
  // Whether redo has left out a value that the message needs, or told only what changed in a LOB. Even with
  // all columns logged, it can leave out some that lie beyond the stored end of a row.
  bool lacks_values(RowImage image) const;
  // Those come from `earlier`, the row's last image. False if that lacks one too: a LOB is then a
  // placeholder.
  bool write_image(ByteBuffer& out, RowImage image, const JsonMembers& earlier);
  // Both images of an update that lack no values. Most are the same in both, and are rendered once.
  void write_whole_images(ByteBuffer& before, ByteBuffer& after, const RowChange& update);
  void write_lob_patches(ByteBuffer& out, RowImage image);
  void write_value(ByteBuffer& out, const RowEvent& event, const EventContext& context,
                   std::string_view place_in_transaction) const;

 private:
  template <class AppendValue>
  void write_key_with(ByteBuffer& out, const RowId& rowid, const AppendValue& append_value);

  const MirrorTable& table_;
  bool takes_partial_images_;
  std::string topic_;
  std::string collection_;
  std::vector<std::uint16_t> key_;
  std::vector<DebeziumColumn> columns_;
  std::string source_opening_;
  std::string key_opening_;  // These two are empty without schemas.
  std::string value_opening_;
};

// Nothing if redo has all of a row's columns at each update. Otherwise the statement that sees to that.
std::optional<std::string> missing_logging(const TableDef& table);

}  // namespace redomirror
