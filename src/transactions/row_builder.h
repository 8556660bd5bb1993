// Joins the pieces of one operation into the before and after images of its row.
#pragma once

#include <array>
#include <deque>

#include "journal/piece_columns.h"
#include "transactions/piece_stack.h"
#include "transactions/table_layouts.h"

namespace redomirror {

// The pieces do not make a row.
class IncompleteRow : public Error {
 public:
  explicit IncompleteRow(const std::string& problem);
  IncompleteRow(const std::string& problem, const std::string& remedy) : Error("", problem, remedy) {}
};

class RowBuilder {
 public:
  RowBuilder();

  // The most values that one row of this table takes.
  static std::size_t most_values(const TableLayout& layout) {
    return 2 * std::size_t{layout.anonymous ? max_stored_columns : layout.width};
  }

  // For a whole row of a plain table, inserted or deleted. False if the piece needs the general way.
  static bool build_plain(std::uint16_t width, const StoredPiece& piece, ColumnValue*& values,
                          RowChange& row);

  void null_partial_longs() { nulls_partial_longs_ = true; }
  void reset();
  void add(const StoredPiece& piece);  // Borrows its bytes.
  // Writes the images at `values` and moves it on. False if no value was set. Throws IncompleteRow
  // or UndecodableRow.
  bool build(const TableLayout& layout, ColumnValue*& values, RowChange& row);

  // Values joined from several pieces live until this is called.
  void release_joined();
  std::size_t joined_size() const { return joined_size_; }

 private:
  struct Value {
    const std::uint8_t* data;
    std::uint32_t size;
  };
  struct Fragment {
    PieceSection section;
    PieceColumn column;
  };
  // What is known of one position.
  enum Told : std::uint8_t { in_before = 1, in_after = 2, in_logged = 4, unknown = 8 };

  void set(PieceSection section, std::uint32_t position, Value value);
  void join_fragments(const TableDef& table, RowOperation operation);
  bool join_value(PieceSection section, std::uint16_t position, ByteBuffer& joined) const;
  bool tells_every_column(const TableDef& table) const;
  void complete_update(const TableDef& table);
  void fill_fast_defaults(const TableDef& table, RowOperation operation);
  void fill_fast_default(const TableDef& table, const ColumnDef& column, PieceSection side, bool whole_row);
  RowImage write_whole(const TableDef& table, PieceSection side, ColumnValue*& values) const;
  RowImage write_update(const TableDef& table, PieceSection side, ColumnValue*& values) const;
  RowImage write_plain_whole(std::size_t width, PieceSection side, ColumnValue*& values) const;
  void write_plain_update(std::size_t width, ColumnValue*& values, RowChange& row) const;
  Value& value_at(PieceSection section, std::uint32_t position) {
    return values_[position][static_cast<std::size_t>(section)];
  }
  Value value_or_logged(PieceSection side, std::uint32_t position) const;

  std::vector<std::array<Value, 3>> values_;  // By position, then section.
  std::vector<std::uint8_t> told_;
  bool nulls_partial_longs_ = false;
  std::uint32_t highest_ = 0;
  std::uint16_t after_end_ = 0;
  std::uint16_t logged_end_ = 0;
  bool sets_values_ = false;
  bool compressed_ = false;
  std::vector<Fragment> fragments_;
  std::deque<ByteBuffer> joined_;
  std::size_t joined_size_ = 0;
};

}  // namespace redomirror
