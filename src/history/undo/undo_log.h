// What the chosen transactions did to each row, and which of those rows stand in the way. It lies in a
// scratch database, so its size is no matter of memory.
//
// A *row* here is one row's life. Each chosen change of it is a *step*. A row is taken back whole or not at
// all, and so are all the rows that are *tied* to it, since one gave up a unique value that another took.
#pragma once

#include <deque>

#include "history/undo/old_rows.h"

namespace redomirror::history {

// In the text of a time, it comes between the offset and the name of a region.
inline constexpr char region_separator = ' ';

// A table between two DDLs. A column keeps its id through them, whatever its name and place.
struct TableVersion {
  TableVersion(TablePtr definition, const ValueContextPtr& values)
      : table(std::move(definition), values, {}) {}

  MirrorTable table;
  std::vector<std::uint32_t> ids;
  std::size_t number = 0;
};

struct UndoTable {
  const TableVersion* newest = nullptr;
  std::uint32_t next_id = 0;
  Scn moved_at = 0;        // Rowids from before that are no longer true.
  bool recreated = false;  // A chosen transaction dropped it.
};

struct UndoStep {
  std::int64_t number = 0;  // Counts in the source's order.
  std::int64_t transaction = 0;
  std::int64_t group = 0;  // Steps that can be one cascade share it, and are taken back parents first.
  Scn scn = 0;             // Of the commit.
  std::size_t version = 0;
  RowOperation operation = RowOperation::insert;
  RowId rowid{};
  TextValues before{};  // By id, as are the next two. Of an update, only what it changed.
  TextValues after{};
  std::vector<std::uint32_t> lacking{};  // The old values that are needed, and not known.
};

class UndoLog {
 public:
  using Mark = std::int64_t;  // A hash of a rowid, or of a key's value.
  using RowNumber = std::int64_t;

  explicit UndoLog(const Path& file);

  std::int64_t add_transaction(const std::string& description);
  RowNumber add_row(std::uint32_t object, std::uint32_t data_object, const std::string& name, bool is_born);
  void add_step(RowNumber row, UndoStep& step);
  void place(Mark mark, RowNumber row);
  std::optional<RowNumber> living_row_at(Mark mark);
  void end_life(RowNumber row);
  void tie(Mark mark, RowNumber row, bool gives_up);

  // The first reason stays.
  void block(RowNumber row, const std::string& reason);
  void block_those_that_gave_up(Mark mark, const std::function<std::string()>& reason);
  void block_table(std::uint32_t object, const std::vector<std::uint32_t>& data_objects,
                   const std::string& reason);
  void block_tied_rows();

  struct Row {
    RowNumber number;
    std::uint32_t object;
    std::string name;
    bool is_born;  // Its first step is its insert.
  };
  void visit_free_rows(const std::function<void(const Row&)>& visit);
  // Newest first, for as long as `visit` returns true.
  void visit_steps(RowNumber row, const std::function<bool(UndoStep&)>& visit);
  UndoStep first_step_in_transaction(RowNumber row, const UndoStep& step);
  void add_statement(RowNumber row, const UndoStep& step, int depth, const std::string& text);

  void visit_blocked_rows(const std::function<void(std::string_view name, std::string_view reason)>& visit);
  // Those of the free rows: newest first, but within a group those of least depth.
  void visit_statements(
      const std::function<void(std::string_view transaction, std::string_view text)>& visit);

 private:
  template <class... Values>
  SqliteStatement& bound(const char* sql, const Values&... values);
  std::vector<bool>::reference was_marked(Mark mark) {
    return marked_[static_cast<std::size_t>(mark) % marked_.size()];
  }

  SqliteDatabase database_;
  std::map<const char*, SqliteStatement> statements_;
  std::vector<bool> marked_;  // It spares most later changes a query.
  std::int64_t steps_ = 0;
};

}  // namespace redomirror::history
