#include "targets/postgresql/postgres_writer.h"

#include <fmt/format.h>

#include "apply/row_walk.h"
#include "model/lob.h"
#include "targets/postgresql/postgres_limits.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t most_prepared_statements = 500;
constexpr std::size_t most_awaited_results = 10'000;
// Small enough for the server to start on one set while we encode the next.
constexpr std::size_t most_rows_a_set = 4'000;
constexpr std::size_t copy_piece_size = std::size_t{64} << 10;
constexpr std::size_t lob_piece_size = std::size_t{1} << 20;
constexpr std::string_view copy_header = "PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0"sv;
constexpr std::string_view copy_trailer = "\xFF\xFF";

PostgresTable& postgres_table(const Batch& batch) {
  return static_cast<PostgresTable&>(sql_cache(*batch.table));
}

}  // namespace

void PostgresWriter::run(std::span<Batch> batches) {
  if (names_by_text_.size() >= most_prepared_statements) {
    connection_.deallocate_all();
    names_by_text_.clear();
  }
  for (const Batch& batch : batches) relax_postgres_constraints(connection_, dialect_, batch);
  charged_until_ = real_clock().steady();
  try {
    for (Batch& batch : batches) send(batch);
    receive_all();
  } catch (...) {
    discard_awaited();
    throw;
  }
  for (const Batch& batch : batches) postgres_table(batch).shrink();
}

void PostgresWriter::discard_awaited() {
  connection_.discard_pending();
  for (const Awaited& command : std::exchange(awaited_, {})) names_by_text_.erase(command.prepares);
}

void PostgresWriter::send(Batch& batch) {
  PostgresTable& table = postgres_table(batch);
  batch.affected_rows = 0;
  if (batch.shape.action == RowAction::unpark) {
    for (const std::string& text : unpark_statements(dialect_, *batch.table, table.all_columns)) {
      connection_.send(text, {});
      awaited_.push_back({&batch});
    }
    return;
  }
  const PostgresStatement& statement = table.statement_for(batch);
  batch.statement = statement.text;
  switch (statement.form) {
    case PostgresStatement::Form::row: return send_rows(batch, statement);
    case PostgresStatement::Form::set: return send_sets(batch, statement);
    case PostgresStatement::Form::copy: return copy(batch, statement);
  }
}

void PostgresWriter::send_rows(Batch& batch, const PostgresStatement& statement) {
  const bool streams = streams_lobs(batch.shape);
  for (const PendingRow* row : batch.rows) {
    if (streams || awaited_.size() >= most_awaited_results) receive_all();
    if (streams) stage_lobs(batch, *row);
    const PostgresParameters arguments = postgres_table(batch).row_arguments(statement, *row, buffer_);
    if (!connection_.is_pooled()) {
      connection_.send_prepared(prepared_name(statement.text), arguments);
    } else {
      // The unnamed statement lasts only until the next one, so no other client can meet it.
      if (streams || row == batch.rows.front()) {
        awaited_.push_back({});
        connection_.send_prepare("", statement.text);
      }
      connection_.send_prepared("", arguments);
    }
    awaited_.push_back({&batch});
  }
}

// Planned afresh each time: a join that suited an empty table would be ruinous once the table has grown.
void PostgresWriter::send_sets(Batch& batch, const PostgresStatement& statement) {
  for (std::span<const PendingRow* const> rest = batch.rows; !rest.empty();) {
    const auto rows = rest.first(std::min(rest.size(), most_rows_a_set));
    rest = rest.subspan(rows.size());
    connection_.send(statement.text, postgres_table(batch).set_arguments(statement, rows, buffer_));
    awaited_.push_back({&batch});
  }
}

void PostgresWriter::copy(Batch& batch, const PostgresStatement& statement) {
  receive_all();
  PostgresTable& table = postgres_table(batch);
  connection_.begin_copy(statement.text);
  buffer_.clear();
  buffer_.append(copy_header);
  for (std::size_t at = 0; at < batch.rows.size(); ++at) {
    table.append_copy_row(buffer_, statement, walk_to(batch.rows, at));
    if (buffer_.size() < copy_piece_size) continue;
    connection_.put_copy(buffer_.text());
    buffer_.clear();
  }
  buffer_.append(copy_trailer);
  connection_.put_copy(buffer_.text());
  batch.affected_rows = connection_.end_copy();
  charge(batch);
}

void PostgresWriter::create_lob_pieces() {
  connection_.execute(
      fmt::format("CREATE TEMP TABLE IF NOT EXISTS {0} (lob integer, piece integer, bytes bytea){1}; "
                  "ALTER TABLE {0} ALTER bytes SET STORAGE EXTERNAL; CREATE INDEX IF NOT EXISTS "
                  "_rm_lob_order ON {0} (lob, piece); TRUNCATE {0}",
                  lob_pieces_table, connection_.is_pooled() ? " ON COMMIT DROP" : ""));
}

// Not by COPY: a value that turns out not to fit must leave the transaction usable.
void PostgresWriter::stage_lobs(const Batch& batch, const PendingRow& row) {
  create_lob_pieces();
  for (const Slot& slot : batch.shape.assigned) {
    if (!slot.streamed) continue;
    std::size_t pieces = 0;
    const auto send_piece = [&] {
      connection_.query_binary(
          fmt::format("INSERT INTO {} VALUES ({}, {}, $1)", lob_pieces_table, slot.column, ++pieces),
          {buffer_.text()});
      buffer_.clear();
    };
    buffer_.clear();
    const bool present =
        postgres_table(batch).column(slot.column).read_lob(row.after[slot.index].lob(), [&](Bytes piece) {
          buffer_.append(piece);
          if (buffer_.size() >= lob_piece_size) send_piece();
        });
    send_piece();
    if (!present)
      connection_.execute(fmt::format("DELETE FROM {} WHERE lob = {}", lob_pieces_table, slot.column));
  }
}

const std::string& PostgresWriter::prepared_name(const std::string& text) {
  const auto [entry, is_new] = names_by_text_.try_emplace(text);
  if (is_new) {
    entry->second = fmt::format("rm{}", ++names_made_);
    awaited_.push_back({.prepares = text});
    connection_.send_prepare(entry->second, text);
  }
  return entry->second;
}

void PostgresWriter::receive_all() {
  for (; !awaited_.empty(); awaited_.pop_front()) {
    const PostgresResult result = connection_.receive();
    if (Batch* batch = awaited_.front().batch) {
      batch->affected_rows += result.affected_rows();
      charge(*batch);
    }
  }
}

// In a pipeline, a statement's time is that between the result before it and its own.
void PostgresWriter::charge(Batch& batch) {
  const SteadyTime now = real_clock().steady();
  batch.time += now - std::exchange(charged_until_, now);
}

QueryPlan PostgresWriter::explain(const Batch& batch) {
  const PostgresStatement& statement = postgres_table(batch).statement_for(batch);
  if (streams_lobs(batch.shape)) create_lob_pieces();
  QueryPlan plan{.statement = statement.text, .text = {}};
  // EXPLAIN would plan for the arguments given, and show them. The prepared statement's plan is the one in
  // use.
  std::vector<std::string> nulls(statement.parameters.size(), "NULL");
  connection_.execute("PREPARE _rm_explained AS " + statement.text + "; SAVEPOINT _rm_explained");
  PostgresResult::Rows lines;
  try {
    lines = connection_
                .execute("EXPLAIN (COSTS OFF) EXECUTE _rm_explained" +
                         (nulls.empty() ? "" : "(" + join_sql(nulls) + ")"))
                .rows();
  } catch (const PostgresError& error) {
    // A prepared statement would outlast even a rollback.
    if (!error.sqlstate().starts_with("08"))
      connection_.execute("ROLLBACK TO _rm_explained; DEALLOCATE _rm_explained");
    throw;
  }
  connection_.execute("RELEASE _rm_explained; DEALLOCATE _rm_explained");
  for (const auto& line : lines) plan.text += (plan.text.empty() ? "" : "\n") + line[0].value_or("");
  plan.scans = plan.text.find("Seq Scan") != std::string::npos;
  return plan;
}

std::vector<RowStore::TextRow> PostgresWriter::select(const Batch& probe, const std::string& expressions,
                                                      std::size_t limit) {
  PostgresTable& table = postgres_table(probe);
  const PostgresStatement statement = table.select(probe.shape, expressions, limit);
  return connection_
      .query_binary(statement.text, table.row_arguments(statement, *probe.rows.front(), buffer_))
      .rows();
}

// The server unpacks the value once, and a cursor hands it out in pieces.
bool PostgresWriter::read_lob(const Batch& probe, std::uint16_t column,
                              const std::function<void(Bytes)>& take_piece) {
  PostgresTable& table = postgres_table(probe);
  const std::string name = dialect_.column_name(*probe.table, column);
  const bool binary = table.column(column).wire_type() == WireType::bytea;
  const PostgresStatement value = table.select(
      probe.shape, binary ? name + " || ''::bytea" : "convert_to(" + name + "::text, 'UTF8')", 1);
  const std::string cursor = fmt::format("rm{}", ++names_made_);
  connection_.query_binary(
      fmt::format("DECLARE {0} NO SCROLL CURSOR FOR SELECT substr(bytes, generate_series(1, length(bytes) + "
                  "1, {1}), {1}) FROM ({2}) AS lob (bytes)",
                  cursor, lob_piece_size, value.text),
      table.row_arguments(value, *probe.rows.front(), buffer_));
  bool present = false;
  for (;;) {
    const auto rows = connection_.query_binary("FETCH 1 FROM " + cursor, {}).rows();
    if (rows.empty()) break;
    present = true;
    take_piece(as_bytes(rows[0][0].value_or("")));
  }
  connection_.execute("CLOSE " + cursor);
  return present;
}

}  // namespace redomirror
