// Runs batches over one connection: many inserts by binary COPY, other sets as one statement over arrays,
// and the rest row by row, all pipelined. Throws PostgresError as it comes.
#pragma once

#include <deque>
#include <unordered_map>

#include "targets/postgresql/postgres_table.h"

namespace redomirror {

class PostgresWriter {
 public:
  PostgresWriter(PostgresConnection& connection, const Dialect& dialect)
      : connection_(connection), dialect_(dialect) {}

  void run(std::span<Batch> batches);
  QueryPlan explain(const Batch& batch);
  std::vector<RowStore::TextRow> select(const Batch& probe, const std::string& expressions,
                                        std::size_t limit);
  bool read_lob(const Batch& probe, std::uint16_t column, const std::function<void(Bytes)>& take_piece);

 private:
  // A command that was sent: a statement of a batch, or the preparing of a text.
  struct Awaited {
    Batch* batch = nullptr;
    std::string prepares{};
  };

  void send(Batch& batch);
  void send_rows(Batch& batch, const PostgresStatement& statement);
  void send_sets(Batch& batch, const PostgresStatement& statement);
  void copy(Batch& batch, const PostgresStatement& statement);
  void stage_lobs(const Batch& batch, const PendingRow& row);
  void create_lob_pieces();
  const std::string& prepared_name(const std::string& text);
  void receive_all();
  void discard_awaited();
  void charge(Batch& batch);

  PostgresConnection& connection_;
  const Dialect& dialect_;
  std::unordered_map<std::string, std::string> names_by_text_;
  std::uint64_t names_made_ = 0;
  std::deque<Awaited> awaited_;
  ByteBuffer buffer_;
  SteadyTime charged_until_{};
};

}  // namespace redomirror
