// How each type is selected, and turned into the bytes that redo would hold.
//
// A driver converts text without a word about what it cannot convert. So text is read as stored bytes
// wherever SQL can give them. What has to pass the driver is proved, or else refused.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "oracle/values/text_encoder.h"
#include "source/row_blocks.h"
#include "source/session.h"

namespace redomirror::source {

void add_expressions(const ColumnDef& column, std::vector<std::string>& list);
void prepare_session(Session& session, const TableDef& table);  // For those expressions.
// The room that each of them needs in an array. False for a LOB or a LONG, which no array holds.
bool add_widths(const ColumnDef& column, bool can_ask_again, std::vector<std::size_t>& widths);
void append_unhexed(ByteBuffer& out, std::string_view hex);

class ColumnReader {
 public:
  // `this_row` gives what follows FROM in a query of the row at hand.
  ColumnReader(Session& session, RowBlockWriter& writer, std::function<std::string()> this_row)
      : session_(session), writer_(writer), this_row_(std::move(this_row)) {}

  // Takes the column's expressions from `next` on, and writes its value. Throws AlteredValue.
  void read(const ColumnDef& column, OdbcStatement& row, std::size_t& next);

 private:
  Bytes unhexed(OdbcStatement& row, std::size_t first, std::size_t count);
  void read_from_array(const ColumnDef& column, const OdbcStatement& row, std::size_t first, std::size_t end);
  void read_in_pieces(const ColumnDef& column, std::uint64_t length, OdbcStatement& row, std::size_t at);
  void read_utf16(const ColumnDef& column, std::uint64_t length, OdbcStatement& row, std::size_t at);
  void read_long_text(const ColumnDef& column, OdbcStatement& row, std::size_t at);
  const std::string& substitutes(std::uint16_t character_set);
  void ask_again(const ColumnDef& column, const std::string& list,
                 const std::function<void(OdbcStatement&)>& take);
  TextEncoder& encoder(std::uint16_t character_set);

  Session& session_;
  RowBlockWriter& writer_;
  std::function<std::string()> this_row_;
  std::map<std::uint16_t, TextEncoder> encoders_;
  std::optional<std::string> substitutes_;
  std::string hex_;
  ByteBuffer value_;
};

}  // namespace redomirror::source
