#include "apply/row_text.h"

#include <fmt/format.h>

#include "apply/row_identity.h"
#include "base/confidential.h"
#include "model/lob.h"
#include "oracle/values/unicode.h"

namespace redomirror {
namespace {

constexpr std::size_t longest_shown_value = 120;

std::string shown(std::string_view text, ValueKind kind) {
  const std::size_t kept = valid_utf8_prefix(as_bytes(text.substr(0, longest_shown_value)));
  std::string value(text.substr(0, kept));
  for (char& character : value) {
    if (static_cast<unsigned char>(character) < ' ') character = '?';
  }
  if (kept < text.size()) value += "...";
  return kind == ValueKind::number ? value : "'" + value + "'";
}

// Without words, since nothing among the values of a row is ever translated.
std::string shown(const ColumnDecoder& decoder, const ColumnValue& value) {
  if (value.is_null()) return "NULL";
  if (value.is_lob) {
    const LobValue& lob = value.lob();
    return lob.content ? fmt::format("LOB({} B)", lob.content->size()) : "LOB(...)";
  }
  try {
    ByteBuffer scratch;
    return shown(decoder.text(value.bytes(), scratch), decoder.kind());
  } catch (const ValueError&) {
    return "X" + shown(to_hex(value.bytes()), ValueKind::binary);
  }
}

}  // namespace

std::string describe_values(const MirrorTable& table, RowImage image) {
  std::vector<std::string> parts;
  for (const ColumnValue& value : image) {
    parts.push_back(table.column(value.column).name + "=" + shown(table.decoders[value.column], value));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_values(const MirrorTable& table, const RowStore::TextRow& row) {
  std::vector<std::string> parts;
  for (std::size_t column = 0; column < row.size(); ++column) {
    const std::optional<std::string>& text = row[column];
    parts.push_back(table.source->columns[column].name + "=" +
                    (text ? shown(*text, table.decoders[column].kind()) : "NULL"));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_identity(const PendingRow& row) {
  if (!logs_key(row))
    return row.rowid.known() ? "rowid " + to_string(row.rowid) : "a row without key or rowid";
  std::vector<ColumnValue> key;
  key.reserve(row.mirror->key.size());
  for (const std::uint16_t column : row.mirror->key)
    key.push_back(*find_value(identifying_image(row), column));
  return "key " + confidential(describe_values(*row.mirror, key));
}

std::string describe(const TransactionInfo& transaction) {
  return fmt::format("transaction {} committed at SCN {}", to_string(transaction.xid),
                     transaction.position.scn);
}

std::string describe_place(const PendingRow& row) {
  return fmt::format("table {}, {}, SCN {}, {}", row.mirror->source->qualified_name(), describe_identity(row),
                     row.scn, describe(*row.transaction));
}

}  // namespace redomirror
