// How each database spells an undo script. A script is one transaction, and holds no control characters but
// its line ends. It names each statement that does not change exactly one row, and then commits nothing.
#pragma once

#include <memory>

#include "targets/sql/dialect.h"

namespace redomirror::history {

enum class UndoDatabase : std::uint8_t { oracle, postgres, sqlite };

struct UndoStatement {
  std::string sql{};
  // PL/SQL for the values that are too long for a literal.
  std::size_t variables = 0;
  std::string declarations{};
  std::string preparations{};
};

class UndoSql {
 public:
  virtual ~UndoSql() = default;

  virtual const Dialect& dialect() const = 0;
  virtual std::string settings() const { return {}; }
  virtual std::string opening() const = 0;
  virtual std::string closing() const = 0;

  // Only Oracle has a type that keeps a time's region.
  virtual std::string in_region(const std::string& time, const std::string& /*region*/) const { return time; }
  // `text` is in the form of docs/types.md. Nothing if the database cannot be given it.
  virtual std::optional<std::string> literal(const MirrorTable& table, std::uint16_t column,
                                             const std::string& text, UndoStatement& statement) const = 0;
  // Nothing if such values cannot be compared.
  virtual std::optional<std::string> equals(const MirrorTable& table, std::uint16_t column,
                                            const std::string& text, UndoStatement& statement) const;
  // `unless` finds a row with the same key, and is empty for a table without one.
  virtual std::string insert(const std::string& into, const std::string& values, const std::string& unless,
                             const UndoStatement& statement) const = 0;
  virtual std::string update_verb() const { return "UPDATE"; }
  // `row` is printable.
  virtual std::string checked(const UndoStatement& statement, const std::string& row) const = 0;
};

std::unique_ptr<UndoSql> make_undo_sql(UndoDatabase database);

}  // namespace redomirror::history
