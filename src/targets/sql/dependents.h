// Keeps what people have built on mirrored tables (views, grants, indexes and the like) through DDL.
//
// Whatever is in the way of a change, or would go with a table, is written to our table `set_aside` and
// dropped. Before the transaction commits, each row is run and deleted. One that fails stays, with the
// reason, and is tried again after later DDL. As at the source, all of it belongs to a table's name: it
// follows a renamed table only until another one takes the old name, as happens in an online redefinition.
#pragma once

#include "targets/sql/sql_session.h"

namespace redomirror {

struct Dependent {
  std::string kind;  // As SQL calls it: "view", "index"...
  std::string name;
  std::string definition;   // Makes it again, with its owner and grants. Empty if we cannot write it.
  std::string removal{};    // Empty if it cannot or need not be dropped.
  bool attached = false;    // It is part of the table, and goes with it.
  bool adapts = false;      // The database rebuilds it when a column changes its type.
  bool needs_rows = false;  // It waits until the table is loaded.
  std::string hint{};       // From DependentCatalog::list() to create().
  std::set<std::string> unique_columns{};  // Of a constraint that may be one of the source's keys.
};

// A catalog quotes only the names that need it, so names are compared without any.
std::string without_quotes(std::string name);

// A DDL was refused because something depends on what it changes.
class DependentInTheWay : public TargetError {
 public:
  DependentInTheWay(std::string where, std::string problem)
      : TargetError(Recovery::stop, std::move(where), std::move(problem),
                    "drop what is named from the target, and make it again afterwards") {}
};

// What one database knows of dependents. All but exists() is called inside a transaction.
class DependentCatalog {
 public:
  virtual ~DependentCatalog() = default;

  // Of those columns or, with none, of the whole table. Each comes after what it depends on.
  virtual std::vector<Dependent> list(const TargetName& table, const std::vector<std::string>& columns) = 0;
  virtual std::vector<Dependent> culprits(const TargetName& table, const DependentInTheWay& error) = 0;
  // Each returns the database's reason for refusing, and then has changed nothing.
  virtual std::optional<std::string> remove(const Dependent& dependent) = 0;
  virtual std::optional<std::string> create(const Dependent& dependent) = 0;
  virtual bool exists(const Dependent& dependent) = 0;

  // For dependents that remove() refused. Each takes them along with a change that we do have the right to.
  virtual void force_drop(const TargetName& /*table*/, const std::vector<std::string>& /*columns*/) {}
  virtual void force_off(const TargetName& /*table*/) {}
};

// It does nothing for a session without a catalog. All but listed() is called inside a transaction.
class Dependents {
 public:
  Dependents(SqlSession& session, std::string position_name)
      : session_(session), position_name_(std::move(position_name)) {}

  // Each of the first three runs its function, which makes the change.
  void change(const StructureChange& change, const std::function<void()>& run);
  void rename(const TargetName& from, const TargetName& to, const std::function<void()>& run,
              const MirrorTable* known = nullptr);
  void open(const MirrorTable& table, const std::function<void()>& run);
  void forget_constraints(const std::vector<LedgerEntry>& tables);  // Those of these that were set aside.
  void ledger_changed() { is_unsettled_ = true; }

  // As RowStore::settle_dependents() and RowStore::set_aside().
  std::optional<std::vector<SetAside>> settle(const LedgerEntries& ledger);
  std::vector<SetAside> listed();

 private:
  struct Row {
    std::string number{};
    std::string state;
    std::string table;  // Whose name it belongs to.
    Dependent dependent;
    std::string reason{};
    TargetName follows{};  // The renamed table that it is on.
  };

  DependentCatalog* catalog() const { return session_.dependent_catalog(); }
  std::string name_of(const TargetName& table) const { return session_.dialect().table_name(table); }
  // Without the source's keys. If `known` is null, that is all that may be one.
  std::vector<Dependent> list(const TargetName& table, const MirrorTable* known,
                              const std::vector<std::string>& columns = {});
  void drop_table(const MirrorTable& table, const std::function<void()>& run);
  void clear_columns(const StructureChange& change);
  void run_past_dependents(const TargetName& table, const TargetName& afterwards,
                           const std::function<void()>& run);
  bool lift(const TargetName& table, const std::vector<Dependent>& dependents);
  void name_taken(const TargetName& name);
  void move_back(const TargetName& follower, const TargetName& name, const std::vector<Row>& notes);
  void try_again(const TargetName& table);
  void put_back(const LedgerEntries& ledger);

  std::vector<Row> rows(std::string_view state = {});
  void insert(const Row& row);
  void update(const Row& row);
  void erase(const Row& row);
  SqlResult query(std::string_view text, const std::vector<std::string>& parameters);

  SqlSession& session_;
  std::string position_name_;
  bool is_unsettled_ = false;
};

}  // namespace redomirror
