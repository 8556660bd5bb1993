// Workloads about LOBs: a log table with no key, every storage form at random, and huge values.
#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "sim/workloads/makers.h"

namespace redomirror::sim {
namespace {

// The table that stalls a logical standby: no key, no index, and a CLOB that is written through
// its locator after each insert.
class KeylessLob : public Workload {
 public:
  KeylessLob(Database& database, const WorkloadOptions& options)
      : Workload(database, options.connections, options.statements),
        options_(options),
        log_(database.create_table(
            {"APP.MESSAGE_LOG", {date("LOGGED"), varchar2("SOURCE", 20), clob("MESSAGE").basicfile()}})) {
    if (options.update_percent + options.delete_percent > 100) {
      throw std::invalid_argument("updates and deletes come to more than 100 percent");
    }
    // A million messages of full length take gigabytes of memory.
    database.lobs().set_markers(false);
    add_existing_rows(options.existing_rows, [&](Transaction& load) {
      return load.insert(log_, entry(random().letters(options.lobs ? message_length() : 20)));
    });
    database.lobs().set_markers(true);
  }

 private:
  Values entry(const Value& message) {
    return {Value::bytes(random_cell(log_.column("LOGGED"), random())),
            "service " + std::to_string(random().below(10)), message};
  }

  std::size_t message_length() {
    constexpr std::array<std::size_t, 6> characters{200, 1981, 1982, 1983, 1984, 6000};
    return random().pick(characters);
  }

  void statement(Connection& connection) override {
    Transaction& transaction = *connection.transaction;
    const std::size_t length = message_length();
    const std::uint64_t choice = random().below(100);
    const bool inserts = choice >= options_.update_percent + options_.delete_percent;
    const std::optional<RowRef> row = inserts ? std::nullopt : borrow_row(connection);
    if (!row) {
      const RowRef made = transaction.insert(log_, entry(Value::empty_lob()));
      transaction.write_lob(made, "MESSAGE", 0, random().letters(length));
      transaction.trim_lob(made, "MESSAGE", length);
      connection.rows.push_back(made);
    } else if (choice < options_.update_percent) {
      transaction.update(*row, {{"MESSAGE", random().letters(length)}});
    } else {
      transaction.remove(*row);
    }
  }

  WorkloadOptions options_;
  const Table& log_;
};

// A plain one sets whole values only, in the forms that OpenLogReplicator reads too.
class AllLobs : public Workload {
 public:
  AllLobs(Database& database, const WorkloadOptions& options, bool is_plain)
      : Workload(database, options.connections, options.statements), is_plain_(is_plain) {
    const Version version = database.options().version;
    const Column id = number("ID").primary_key();
    add_table({"DOCS.BASIC",
               {id, clob("TEXT").basicfile(), blob("DATA").basicfile(is_plain ? 1 : 2), number("SEEN")}});
    add_table({"DOCS.APART", {id, blob("DATA").basicfile().out_of_row(), number("SEEN")}});
    add_table({"DOCS.KEYLESS", {number("SEEN"), nclob("TEXT").basicfile()}});
    if (version < Version::v11_2) return;
    add_table(TableSpec("DOCS.SECURE", {id, clob("TEXT"), blob("DATA").out_of_row(), number("SEEN")})
                  .partition_by("ID", {{"OLD", 20}, {"NEW", maxvalue}}));
    if (is_plain) return;
    add_table({"DOCS.PACKED", {id, clob("TEXT").compressed(), number("SEEN")}});
    if (version >= Version::v23)
      add_table({"DOCS.MODERN", {id, json("DOC"), float_vector("PLACE"), number("SEEN")}});
  }

 private:
  void add_table(const TableSpec& spec) { tables_.push_back(&database().create_table(spec)); }
  bool rolls_back() override { return random().percent(5); }

  static bool takes_edits(const Column& column) {
    return column.type == Type::clob || column.type == Type::blob;
  }

  // Edits cut at any unit, so they are kept away from surrogate pairs.
  Value letters_for(const Column& column, std::size_t count) {
    return column.is_text() ? Value(random().letters(count)) : Value::bytes(random().bytes(count));
  }

  Value new_value(const Column& column) {
    constexpr std::array<std::size_t, 11> lengths{1,    40,   1982,   1983,    3964,   3970,
                                                  8060, 8133, 20'000, 130'000, 550'000};
    if (column.name == "ID") return ++last_id_;
    if (column.name == "SEEN") return random().between(0, 2);
    if (!takes_edits(column)) return random_value(column, random());
    if (random().percent(20)) return random().percent(50) ? null : Value::empty_lob();
    return letters_for(column, random().pick(lengths));
  }

  void statement(Connection& connection) override {
    Transaction& transaction = *connection.transaction;
    const Savepoint before = transaction.savepoint();
    std::optional<RowRef> row;
    if (!connection.rows.empty() && random().percent(40)) row = connection.rows.back();
    if (!row && random().percent(60)) row = borrow_row(connection);
    if (row && transaction.find(*row)) {
      change(transaction, *row);
    } else {
      const Table& table = *random().pick(tables_);
      Values values;
      for (const Column* column : table.user_columns()) values.push_back(new_value(*column));
      connection.rows.push_back(transaction.insert(table, values));
    }
    if (random().percent(10)) transaction.rollback_to(before);
  }

  void change(Transaction& transaction, RowRef row) {
    const std::vector<const Column*> columns = database().table_of(row).user_columns();
    const Column& column = *random().pick(columns);
    if (column.name == "ID" || random().percent(5)) {
      transaction.remove(row);
    } else if (!is_plain_ && takes_edits(column) &&
               !cell_at(transaction.find(row)->cells, column.segcol).empty() && random().percent(70)) {
      edit(transaction, row, column);
    } else {
      transaction.update(row, {{column.name, new_value(column)}});
    }
  }

  void edit(Transaction& transaction, RowRef row, const Column& column) {
    constexpr std::array<std::size_t, 4> amounts{1, 25, 3000, 12'000};
    const std::uint64_t length = transaction.lob_length(row, column.name);
    const std::uint64_t offset = random().below(length + 1);
    const std::size_t amount = random().pick(amounts);
    switch (random().below(offset < length ? 4 : 3)) {
      case 0: return transaction.write_lob(row, column.name, offset, letters_for(column, amount));
      case 1: return transaction.append_lob(row, column.name, letters_for(column, amount));
      case 2: return transaction.trim_lob(row, column.name, offset);
      default: return transaction.erase_lob(row, column.name, offset, amount);
    }
  }

  bool is_plain_;
  std::vector<const Table*> tables_;
  int last_id_ = 0;
};

class HugeLob : public Workload {
 public:
  HugeLob(Database& database, const WorkloadOptions& options)
      : Workload(database, options.connections, options.statements),
        bytes_(options.lob_bytes),
        films_(database.create_table(
            {"DOCS.FILMS",
             {number("ID").primary_key(),
              database.options().version < Version::v12_1 ? blob("DATA").basicfile() : blob("DATA")}})) {}

 private:
  void statement(Connection& connection) override {
    connection.transaction->insert(films_, {statements() + 1, Value::generated_lob(bytes_)});
  }

  std::uint64_t bytes_;
  const Table& films_;
};

}  // namespace

std::unique_ptr<Workload> make_keyless_lob(Database& database, const WorkloadOptions& options) {
  return std::make_unique<KeylessLob>(database, options);
}

std::unique_ptr<Workload> make_lobs(Database& database, const WorkloadOptions& options) {
  return std::make_unique<AllLobs>(database, options, false);
}

std::unique_ptr<Workload> make_plain_lobs(Database& database, const WorkloadOptions& options) {
  return std::make_unique<AllLobs>(database, options, true);
}

std::unique_ptr<Workload> make_huge_lob(Database& database, const WorkloadOptions& options) {
  return std::make_unique<HugeLob>(database, options);
}

}  // namespace redomirror::sim
