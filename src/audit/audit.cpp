#include "audit/audit.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "model/lob.h"
#include "oracle/dictionary/table_builder.h"
#include "oracle/values/date_time.h"

namespace redomirror {
namespace {

bool is_date_type(ColumnType type) {
  return type == ColumnType::date || type == ColumnType::timestamp || type == ColumnType::timestamp_zone ||
         type == ColumnType::timestamp_local_zone;
}

constexpr std::size_t most_findings_per_table = 8;

// Remedies spell their statement in capitals, with "..." for the table.
std::string statement_in_remedy(const std::string& remedy, const TableDef& table) {
  const std::size_t start = remedy.find("ALTER ");
  if (start == std::string::npos) return "";
  std::istringstream words(remedy.substr(start));
  std::string statement;
  for (std::string word; words >> word;) {
    const bool last = word.ends_with(',') || word.ends_with(';');
    if (last) word.pop_back();
    if (std::ranges::any_of(word, [](unsigned char letter) { return std::islower(letter) != 0; })) break;
    if (word == "..." && table.anonymous) return "";
    statement +=
        (statement.empty() ? "" : " ") + (word == "..." ? dictionary::quoted_table_name(table) : word);
    if (last) break;
  }
  return statement;
}

// Faults that differ only in their numbers are one finding.
bool same_problem(std::string left, std::string right) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  std::erase_if(left, is_digit);
  std::erase_if(right, is_digit);
  return left == right;
}

void note_finding(std::vector<AuditFinding>& findings, AuditFinding finding) {
  auto known = std::ranges::find_if(findings, [&](const AuditFinding& other) {
    return same_problem(other.problem, finding.problem) ||
           (findings.size() >= most_findings_per_table && other.remedy == finding.remedy);
  });
  if (known != findings.end()) {
    known->occurrences += finding.occurrences;
  } else if (findings.size() < 2 * most_findings_per_table) {
    findings.push_back(std::move(finding));
  }
}

void note_obstacle_at(TableAudit& audit, Scn scn, const std::string& problem, const std::string& remedy) {
  note_finding(audit.obstacles, {problem, remedy, statement_in_remedy(remedy, *audit.table), 1, scn});
}

bool costs_a_fetch(const RowChange& row) {
  if (row.before.empty() && row.after.empty()) return !row.table->anonymous;
  const std::vector<ColumnDef>& columns = row.table->columns;
  if (row.operation != RowOperation::erase &&
      std::ranges::count(columns, Fetch::always, &ColumnDef::fetch) != 0)
    return true;
  return std::ranges::any_of(row.after, [&](const ColumnValue& value) {
    return value.is_lob && value.lob().form == LobValue::Form::unavailable &&
           columns.at(value.column).fetch != Fetch::never;
  });
}

void judge_definition(TableAudit& audit) {
  const TableDef& table = *audit.table;
  if (table.anonymous || audit.dropped) return;
  if (!table.undecodable.empty()) {
    return note_finding(audit.obstacles, {table.undecodable, table.undecodable_remedy,
                                          statement_in_remedy(table.undecodable_remedy, table)});
  }
  const std::string add_logging =
      "ALTER TABLE " + dictionary::quoted_table_name(table) + " ADD SUPPLEMENTAL LOG DATA ";
  if (table.keys.empty() && table.logging != SupplementalLogging::all) {
    audit.advice.push_back(
        {"it has no key and does not log all columns, so only their rowids tell its rows apart",
         "add a key, or log all columns", add_logging + "(ALL) COLUMNS"});
  } else if (!table.keys.empty() && table.logging == SupplementalLogging::minimal) {
    audit.advice.push_back({"its updates do not log its key, so the mirror must keep and index their rowids",
                            "log the key", add_logging + "(PRIMARY KEY) COLUMNS"});
  }
}

}  // namespace

void Audit::start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of) {
  totals_.database = database;
  regions_ = ZoneRegions(database.zone_regions);
  for (const TablePtr& table : tables) audit_of(*table);
  decoder_->start(database, tables, as_of);
}

bool Audit::begin(const TransactionInfo& transaction) {
  transaction_ = transaction;
  transaction_rows_ = 0;
  decoder_->begin(transaction_);
  return true;
}

void Audit::change_schema(const SchemaChange& change) {
  decoder_->change_schema(change);
  const TablePtr& table = change.after ? change.after : change.before;
  if (!table) return;
  TableAudit& audit = audit_of(*table);
  audit.table = table;
  audit.dropped = !change.after;
  if (!change.text.empty()) ++audit.ddl;
  if (change.rows == SchemaChange::Rows::reload_required) {
    note_obstacle_at(audit, change.scn, "DDL brought in rows that are not in the redo",
                     "reload the table after each such statement");
  }
  if (!change.warning.empty()) note_finding(audit.advice, {change.warning, "", "", 1, change.scn});
}

void Audit::change_rows(std::span<const RowChange> rows) {
  transaction_rows_ += rows.size();
  for (const RowChange& row : rows) {
    TableAudit& audit = audit_of(*row.table);
    switch (row.operation) {
      case RowOperation::insert: ++audit.inserts; break;
      case RowOperation::update: ++audit.updates; break;
      case RowOperation::erase: ++audit.deletes; break;
    }
    if (costs_a_fetch(row)) {
      ++audit.fetched_rows;
      continue;
    }
    count_values(row, audit);
    if (!row.table->anonymous) decode(row, audit);
  }
}

void Audit::table_fault(const TableFault& fault) {
  // A loose fault comes with each transaction that may have caused it.
  if (fault.loose && std::exchange(last_loose_faults_[fault.table->object], fault.scn) == fault.scn) return;
  TableAudit& audit = audit_of(*fault.table);
  if (!fault.reload_mends) return note_obstacle_at(audit, fault.scn, fault.problem, fault.remedy);
  note_finding(audit.advice,
               {fault.problem, fault.remedy, statement_in_remedy(fault.remedy, *audit.table), 1, fault.scn});
}

void Audit::commit() {
  decoder_->commit();
  ++totals_.transactions;
  totals_.largest_transaction_rows = std::max(totals_.largest_transaction_rows, transaction_rows_);
  if (totals_.first_commit == WallTime{}) totals_.first_commit = transaction_.commit_time;
  totals_.last_commit = std::max(totals_.last_commit, transaction_.commit_time);
}

AuditResult Audit::result() const {
  AuditResult result = totals_;
  for (const auto& [key, audit] : tables_) judge_definition(result.tables.emplace_back(audit));
  std::ranges::stable_sort(result.tables, [](const TableAudit& left, const TableAudit& right) {
    if (left.changes() != right.changes()) return left.changes() > right.changes();
    return std::tie(left.table->owner, left.table->name) < std::tie(right.table->owner, right.table->name);
  });
  return result;
}

// With no dictionary, the objects of every container are seen, and their numbers repeat.
TableAudit& Audit::audit_of(const TableDef& table) {
  const std::uint16_t container = table.anonymous ? transaction_.container_id : totals_.database.container_id;
  TableAudit& audit = tables_[{container, table.object}];
  if (!audit.table) {
    audit.table = std::make_shared<const TableDef>(table);
    audit.container_id = container;
  }
  return audit;
}

void Audit::count_values(const RowChange& row, TableAudit& audit) {
  for (const ColumnValue& value : row.before) audit.value_bytes += value.is_lob ? 0 : value.size;
  for (const ColumnValue& value : row.after) {
    if (!value.is_lob) {
      audit.value_bytes += value.size;
      continue;
    }
    const LobValue& lob = value.lob();
    if (lob.content) audit.value_bytes += lob.content->size();
    for (const LobPatch& patch : lob.patches) audit.value_bytes += patch.content ? patch.content->size() : 0;
    if (lob.form == LobValue::Form::unavailable) {
      note_obstacle_at(
          audit, row.scn,
          "column " + row.table->columns.at(value.column).name + " is not in the redo: " + lob.reason,
          "if the LOB is NOLOGGING, run ALTER DATABASE FORCE LOGGING; otherwise leave the column out, or "
          "give "
          "the agent source.url, so that it fetches the column");
    }
  }
}

void Audit::decode(const RowChange& row, TableAudit& audit) {
  for (const ColumnValue& value : row.after) {
    const ColumnDef& column = row.table->columns.at(value.column);
    if (!is_date_type(column.type) || value.is_lob) continue;
    if (const auto region = region_of(value.bytes()); region && regions_.find(*region) == nullptr) {
      note_obstacle_at(
          audit, row.scn,
          "column " + column.name + " holds a time zone region that the dictionary does not name",
          unknown_region_remedy);
    }
    if (!is_invalid_date(value.bytes())) continue;
    note_obstacle_at(audit, row.scn,
                     "column " + column.name + " holds an invalid date, which no calendar has",
                     "set the table's rule for unfit values (on_unfit_value) to nearest or null");
  }
  try {
    decoder_->change_rows({&row, 1});
  } catch (const Error& error) {
    note_obstacle_at(audit, row.scn, error.problem(), error.remedy());
    decoder_->abort();
    decoder_->begin(transaction_);
  }
}

}  // namespace redomirror
