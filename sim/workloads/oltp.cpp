// The benchmark workloads: random values, 5 inserts to 3 updates to 2 deletes, two indexes,
// all-column supplemental logging. Published figures depend on them, so they must not change.
#include <string>
#include <utility>

#include "sim/schema/charset.h"
#include "sim/schema/number.h"
#include "sim/workloads/makers.h"

namespace redomirror::sim {
namespace {

std::vector<Column> order_columns() {
  return {number("ID").primary_key(), number("CUSTOMER_ID", 9), number("QUANTITY", 4), number("PRICE", 9, 2),
          fixed_char("STATUS", 4),    varchar2("NAME", 30),     varchar2("NOTE", 80),  date("ORDERED"),
          timestamp("CHANGED"),       raw("TOKEN", 16)};
}

class Oltp : public Workload {
 public:
  Oltp(Database& database, const WorkloadOptions& options, const std::string& name,
       const std::vector<Column>& columns, bool is_chinese)
      : Workload(database, options.connections, options.statements),
        unmirrored_percent_(options.unmirrored_percent),
        table_(create("BENCH." + name, columns)),
        unmirrored_(unmirrored_percent_ == 0 ? table_
                                             : create(std::string(unmirrored_owner) + "." + name, columns)) {
    std::vector<TableSpec> further;
    while (tables_.size() + further.size() < options.tables)
      further.push_back(indexed("BENCH." + name + "_" + std::to_string(further.size() + 2), columns));
    for (const Table* table : database.create_tables(further)) tables_.push_back(table);
    if (is_chinese) learn_chinese();
    add_existing_rows(options.existing_rows, [&](Transaction& load) { return insert(load); });
  }

 private:
  static constexpr int columns_in_update = 2;

  static TableSpec indexed(const std::string& name, const std::vector<Column>& columns) {
    return TableSpec(name, columns).index({columns[1].name});
  }

  const Table& create(const std::string& name, const std::vector<Column>& columns) {
    return database().create_table(indexed(name, columns));
  }

  void learn_chinese() {
    const std::string_view sample = "订单客户数量价格状态名称备注北京上海银行账号日期合同产品仓库";
    constexpr std::size_t utf8_bytes = 3;
    for (std::size_t at = 0; at < sample.size(); at += utf8_bytes) {
      characters_.push_back(from_utf8(sample.substr(at, utf8_bytes), database().options().charset));
    }
  }

  Cell new_cell(const Column& column) {
    Cell cell = random_cell(column, random());
    if (characters_.empty() || column.type != Type::varchar2) return cell;
    Cell chinese;
    while (chinese.size() + characters_.front().size() <= cell.size()) chinese += random().pick(characters_);
    return chinese;
  }

  void statement(Connection& connection) override {
    const std::uint64_t tenth = random().below(10);
    const std::optional<RowRef> row = tenth < 5 ? std::nullopt : borrow_row(connection);
    if (!row) {
      connection.rows.push_back(insert(*connection.transaction));
    } else if (tenth < 8) {
      update(*connection.transaction, *row);
    } else {
      connection.transaction->remove(*row);
    }
  }

  RowRef insert(Transaction& transaction) {
    const Table& table = random().percent(unmirrored_percent_) ? unmirrored_
                         : tables_.size() == 1                 ? table_
                                                               : *random().pick(tables_);
    Row cells;
    cells.reserve(table.columns.size());
    cells.push_back(encode_integer(++last_id_));
    while (cells.size() < table.columns.size()) cells.push_back(new_cell(table.columns[cells.size()]));
    return transaction.insert_cells(table, std::move(cells));
  }

  void update(Transaction& transaction, RowRef row) {
    Row cells = transaction.find(row)->cells;
    Segcols set;
    for (int i = 0; i < columns_in_update; ++i) {
      const Column& column = table_.columns[1 + random().below(cells.size() - 1)];
      cells[column.segcol - 1U] = new_cell(column);
      set.push_back(column.segcol);
    }
    transaction.update_cells(row, std::move(cells), std::move(set));
  }

  unsigned unmirrored_percent_;
  const Table& table_;
  const Table& unmirrored_;
  std::vector<const Table*> tables_{&table_};
  std::vector<std::string> characters_;
  std::int64_t last_id_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_oltp(Database& database, const WorkloadOptions& options) {
  return std::make_unique<Oltp>(database, options, "ORDERS", order_columns(), false);
}

std::unique_ptr<Workload> make_chinese(Database& database, const WorkloadOptions& options) {
  return std::make_unique<Oltp>(database, options, "ORDERS", order_columns(), true);
}

std::unique_ptr<Workload> make_wide(Database& database, const WorkloadOptions& options) {
  constexpr std::size_t wide_columns = 300;
  const std::vector<Column> pattern = order_columns();
  std::vector<Column> columns = pattern;
  while (columns.size() < wide_columns) {
    Column column = pattern[1 + columns.size() % (pattern.size() - 1)];
    column.name += "_" + std::to_string(columns.size() + 1);
    columns.push_back(std::move(column));
  }
  return std::make_unique<Oltp>(database, options, "WIDE", columns, false);
}

}  // namespace redomirror::sim
