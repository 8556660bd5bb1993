#include "model/schema_codec.h"

#include <algorithm>

#include "base/field_codec.h"
#include "model/shared_definition.h"
#include "model/table_schema.h"

namespace redomirror {

// Each list serves both directions. Its order is part of the stored format.

template <class Codec, Is<SequenceDef> T>
void fields(Codec& codec, T& sequence) {
  codec(sequence.owner, sequence.name, sequence.increment, sequence.high_water);
}

// Without its name and id, which come first.
template <class Codec, Is<DatabaseInfo> T>
void fields(Codec& codec, T& database) {
  codec(database.resetlogs_id, database.activation_id, database.container_id, database.container_name,
        database.character_set, database.national_character_set, database.time_zone, database.zone_regions,
        database.dictionary_scn, database.oldest_open_scn, database.sequences);
}

template <class Codec, Is<ColumnDef> T>
void fields(Codec& codec, T& column) {
  codec(column.name, column.type, column.stored_position, column.internal_number, column.declared_number,
        column.length, column.character_length, column.precision, column.scale, column.character_set,
        column.national, column.nullable, column.invisible, column.stored_as_lob, column.has_fast_default,
        column.fast_default, column.guard_bit);
}

template <class Codec, Is<KeyDef> T>
void fields(Codec& codec, T& key) {
  codec(key.name, key.primary, key.columns);
}

template <class Codec, Is<ForeignKeyDef> T>
void fields(Codec& codec, T& key) {
  codec(key.name, key.columns, key.parent_object, key.enabled, key.acts_on_delete);
}

template <class Codec, Is<Segment> T>
void fields(Codec& codec, T& segment) {
  codec(segment.kind, segment.object, segment.data_object, segment.lob_column, segment.block_size,
        segment.chunk_blocks, segment.partition);
}

template <class Codec, Is<ColumnSchema> T>
void fields(Codec& codec, T& column) {
  codec(column.name, column.default_text, column.default_on_null, column.identity, column.identity_sequence,
        column.comment);
}

template <class Codec, Is<VirtualColumn> T>
void fields(Codec& codec, T& column) {
  codec(column.column, column.expression);
}

template <class Codec, Is<ConstraintDef> T>
void fields(Codec& codec, T& constraint) {
  codec(constraint.kind, constraint.name, constraint.has_generated_name, constraint.columns,
        constraint.condition, constraint.index, constraint.parent_object, constraint.parent_owner,
        constraint.parent_table, constraint.parent_columns, constraint.on_delete, constraint.enabled,
        constraint.validated, constraint.deferrable, constraint.initially_deferred);
}

template <class Codec, Is<IndexDef::Key> T>
void fields(Codec& codec, T& key) {
  codec(key.column, key.expression, key.descending);
}

template <class Codec, Is<IndexDef> T>
void fields(Codec& codec, T& index) {
  codec(index.owner, index.name, index.kind, index.unique, index.local, index.keys);
}

template <class Codec, Is<Partitioning::Partition> T>
void fields(Codec& codec, T& partition) {
  codec(partition.name, partition.bound);
}

template <class Codec, Is<Partitioning> T>
void fields(Codec& codec, T& partitioning) {
  codec(partitioning.method, partitioning.columns, partitioning.interval, partitioning.partitions,
        partitioning.submethod, partitioning.subcolumns);
}

template <class Codec, Is<TableSchema> T>
void fields(Codec& codec, T& schema) {
  codec(schema.comment, schema.columns, schema.virtual_columns, schema.constraints, schema.indexes,
        schema.partitioning);
}

// Without its object number, which shares a field with the version.
template <class Codec, Is<TableDef> T>
void fields(Codec& codec, T& table) {
  codec(table.owner, table.name, table.columns, table.stored_columns, table.guard_position,
        table.cluster_key_columns, table.keys, table.foreign_keys, table.segments, table.partitioned,
        table.index_organized, table.logging, table.undecodable, table.undecodable_remedy, table.anonymous);
}

template <class Codec, Is<DdlStatement> T>
void fields(Codec& codec, T& statement) {
  codec(statement.scn, statement.command, statement.kind, statement.object, statement.login_user,
        statement.current_schema, statement.owner, statement.name, statement.text);
}

template <class Codec, Is<ColumnChange> T>
void fields(Codec& codec, T& change) {
  codec(change.before, change.after, change.renamed, change.modified, change.default_text);
}

// Without its SCN and command, which come first, and its tables.
template <class Codec, Is<SchemaChange> T>
void fields(Codec& codec, T& change) {
  codec(change.text, change.current_schema, change.object_kind, change.object, change.owner, change.name,
        change.rows, change.gone_data_objects, change.columns, change.action, change.filter_changed,
        change.password_masked, change.sequence, change.warning);
}

namespace {

// A version, less one, stands above the 32 bits of a number, where earlier releases refuse it: a table's
// object number, a database's id, a change's command. Each is written in the oldest version that holds it.
constexpr unsigned version_shift = 32;

void write_version(Encoder& out, unsigned version, std::uint32_t number) {
  out.number(std::uint64_t{version - 1} << version_shift | number);
}

template <class Number>
std::uint64_t read_version(Decoder& in, unsigned newest, Number& number) {
  const std::uint64_t head = in.number();
  const std::uint64_t version = (head >> version_shift) + 1;
  if (version > newest) in.fail("a later release wrote this definition");
  number = static_cast<Number>(head);
  return version;
}

bool has_settings(const SequenceDef& sequence) { return !sequence.minimum.empty(); }

template <class Codec, Is<SequenceDef> T>
void settings(Codec&& codec, T& sequence) {
  codec(sequence.minimum, sequence.maximum, sequence.cache, sequence.cycles, sequence.ordered);
}

template <class Codec, Is<TableDef> T>
void fields_of_version_2(Codec& codec, T& table) {
  codec(table.unenforced_keys);
  for (auto* keys : {&table.keys, &table.unenforced_keys}) {
    for (auto& key : *keys) codec(key.deferrable);
  }
}

template <class Codec, Is<TableDef> T>
void fields_of_version_4(Codec& codec, T& table, bool& has_schema) {
  codec(has_schema);
  for (auto& column : table.columns) codec(column.fetch, column.serialized);
}

template <class Codec, Is<TableDef> T>
void fields_of_version_5(Codec& codec, T& table) {
  for (auto& column : table.columns) codec(column.mask);
}

void write_table(Encoder& out, const TableDef& table, const TableSchema* schema) {
  const bool asks_source = std::ranges::any_of(table.columns, [](const ColumnDef& column) {
    return column.fetch != Fetch::never || column.serialized != Serialized::no;
  });
  bool has_schema = schema != nullptr;
  const bool has_masks =
      std::ranges::any_of(table.columns, [](const ColumnDef& column) { return !column.mask.empty(); });
  const unsigned version = has_masks ? 5 : asks_source ? 4 : has_schema ? 3 : has_loose_keys(table) ? 2 : 1;
  write_version(out, version, table.object);
  FieldWriter writer(out);
  writer(table);
  if (version >= 2) fields_of_version_2(writer, table);
  if (version >= 4) fields_of_version_4(writer, table, has_schema);
  if (version >= 5) fields_of_version_5(writer, table);
  if (schema != nullptr) writer(*schema);
}

void require_known_kinds(const Decoder& in, const TableSchema& schema) {
  const bool known =
      std::max(schema.partitioning.method, schema.partitioning.submethod) <=
          Partitioning::Method::reference &&
      std::ranges::all_of(
          schema.columns,
          [](const ColumnSchema& column) { return column.identity <= ColumnSchema::Identity::by_default; }) &&
      std::ranges::all_of(schema.constraints,
                          [](const ConstraintDef& constraint) {
                            return constraint.kind <= ConstraintDef::Kind::foreign_key &&
                                   constraint.on_delete <= ConstraintDef::OnDelete::set_null;
                          }) &&
      std::ranges::all_of(schema.indexes,
                          [](const IndexDef& index) { return index.kind <= IndexDef::Kind::other; });
  if (!known) in.fail("a table's schema has a part of an unknown kind");
}

void require_column(const Decoder& in, const TableDef* table, std::uint16_t column) {
  if (table == nullptr || column >= table->columns.size()) in.fail("it names a column that its table lacks");
}

}  // namespace

bool has_loose_keys(const TableDef& table) {
  return !table.unenforced_keys.empty() || std::ranges::any_of(table.keys, &KeyDef::deferrable);
}

bool changes_only_schema(const SchemaChange& change) {
  if (!change.before || !change.after || !change.text.empty() || change.rows != SchemaChange::Rows::untouched)
    return false;
  const auto without_schema = [](const TableDef& table) {
    ByteBuffer buffer;
    Encoder out(buffer);
    write_table(out, table, nullptr);
    return buffer;
  };
  return (change.before->schema || change.after->schema) &&
         same_bytes(without_schema(*change.before).bytes(), without_schema(*change.after).bytes());
}

void encode(Encoder& out, const DatabaseInfo& database) {
  const bool is_version_2 =
      std::ranges::any_of(database.sequences, [](const auto& entry) { return has_settings(entry.second); });
  out.text(database.name);
  write_version(out, is_version_2 ? 2 : 1, database.dbid);
  write_fields(out, database);
  if (!is_version_2) return;
  for (const auto& entry : database.sequences) settings(FieldWriter(out), entry.second);
}

void decode(Decoder& in, DatabaseInfo& database) {
  database.name = in.text();
  const std::uint64_t version = read_version(in, 2, database.dbid);
  read_fields(in, database);
  if (version == 1) return;
  for (auto& entry : database.sequences) settings(FieldReader(in), entry.second);
}

void encode(Encoder& out, const DdlStatement& statement) { write_fields(out, statement); }
void decode(Decoder& in, DdlStatement& statement) { read_fields(in, statement); }

void encode(Encoder& out, const TableDef& table) { write_table(out, table, table.schema.get()); }

void decode(Decoder& in, TablePtr& table) {
  auto read = std::make_shared<TableDef>();
  const std::uint64_t version = read_version(in, 5, read->object);
  FieldReader reader(in);
  reader(*read);
  if (version >= 2) fields_of_version_2(reader, *read);
  bool has_schema = version == 3;
  if (version >= 4) fields_of_version_4(reader, *read, has_schema);
  if (version >= 5) fields_of_version_5(reader, *read);
  for (const ColumnDef& column : read->columns) {
    if (column.fetch > Fetch::always || column.serialized > Serialized::object)
      in.fail("a column is read in an unknown way");
  }
  if (has_schema) {
    auto schema = std::make_shared<TableSchema>();
    reader(*schema);
    require_known_kinds(in, *schema);
    read->schema = std::move(schema);
  }
  for (const auto* keys : {&read->keys, &read->unenforced_keys}) {
    for (const KeyDef& key : *keys) {
      for (const std::uint16_t column : key.columns) require_column(in, read.get(), column);
    }
  }
  for (const ForeignKeyDef& key : read->foreign_keys) {
    for (const std::uint16_t column : key.columns) require_column(in, read.get(), column);
  }
  table = shared_definition(std::move(read));
}

void encode(Encoder& out, const SchemaChange& change) {
  const bool is_version_2 = change.sequence && has_settings(*change.sequence);
  out.number(change.scn);
  write_version(out, is_version_2 ? 2 : 1, change.command);
  write_fields(out, change);
  if (is_version_2) settings(FieldWriter(out), *change.sequence);
  for (const TablePtr* table : {&change.before, &change.after}) {
    out.flag(*table != nullptr);
    if (*table) encode(out, **table);
  }
}

void decode(Decoder& in, SchemaChange& change) {
  change.scn = in.number();
  const std::uint64_t version = read_version(in, 2, change.command);
  read_fields(in, change);
  if (version == 2 && change.sequence) settings(FieldReader(in), *change.sequence);
  for (TablePtr* table : {&change.before, &change.after}) {
    if (in.flag()) decode(in, *table);
  }
  for (const ColumnChange& column : change.columns) {
    if (column.before) require_column(in, change.before.get(), *column.before);
    if (column.after) require_column(in, change.after.get(), *column.after);
  }
}

}  // namespace redomirror
