// What a mirror would make of some redo, table by table: it takes the place of a target, and goes on after
// faults.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "model/change.h"
#include "oracle/values/time_zone.h"

namespace redomirror {

struct AuditFinding {
  std::string problem;
  std::string remedy;
  std::string sql;  // The statement of the remedy, ready to run; empty if it has none.
  std::uint64_t occurrences = 0;
  Scn first_scn = 0;
};

struct TableAudit {
  TablePtr table;  // Its last definition.
  std::uint16_t container_id = 0;
  bool dropped = false;
  std::uint64_t inserts = 0;
  std::uint64_t updates = 0;
  std::uint64_t deletes = 0;
  std::uint64_t ddl = 0;
  std::uint64_t value_bytes = 0;
  std::uint64_t fetched_rows = 0;       // Changes that would cost a query of the source.
  std::vector<AuditFinding> obstacles;  // Each would stop the table's mirror.
  std::vector<AuditFinding> advice;

  std::uint64_t changes() const { return inserts + updates + deletes; }
};

struct AuditResult {
  DatabaseInfo database;
  std::uint64_t transactions = 0;
  std::uint64_t largest_transaction_rows = 0;
  WallTime first_commit{};
  WallTime last_commit{};
  std::vector<TableAudit> tables;  // The busiest first.
};

class Audit final : public ChangeSink {
 public:
  // Every change is also given to `decoder`, whose errors become findings.
  explicit Audit(std::unique_ptr<ChangeSink> decoder) : decoder_(std::move(decoder)) {}

  void start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of) override;
  bool begin(const TransactionInfo& transaction) override;
  void change_schema(const SchemaChange& change) override;
  void change_rows(std::span<const RowChange> rows) override;
  bool takes_unfetched_rows() const override { return true; }
  void table_fault(const TableFault& fault) override;
  void commit() override;
  void abort() override { decoder_->abort(); }
  void flush() override { decoder_->flush(); }

  AuditResult result() const;

 private:
  TableAudit& audit_of(const TableDef& table);
  void count_values(const RowChange& row, TableAudit& audit);
  void decode(const RowChange& row, TableAudit& audit);

  std::unique_ptr<ChangeSink> decoder_;
  AuditResult totals_;
  ZoneRegions regions_;
  std::map<std::pair<std::uint16_t, std::uint32_t>, TableAudit> tables_;  // By container and object.
  std::map<std::uint32_t, Scn> last_loose_faults_;                        // By object.
  TransactionInfo transaction_;
  std::uint64_t transaction_rows_ = 0;
};

}  // namespace redomirror
