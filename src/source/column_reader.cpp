#include "source/column_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/confidential.h"
#include "oracle/values/charset.h"
#include "source/vector_image.h"

namespace redomirror::source {
namespace {

// RAWTOHEX shows the stored bytes of any scalar, whatever the NLS settings, but of 2,000 bytes at most.
constexpr std::uint32_t most_hex_bytes = 2000;
constexpr std::uint32_t characters_a_piece = most_hex_bytes / 4;
constexpr std::uint32_t longest_number_bytes = 22;  // No date, interval or the like is longer.
constexpr std::size_t pieces_a_query = 200;
constexpr std::string_view replacement_character = "\uFFFD";

enum class Way : std::uint8_t {
  hex,
  long_raw,
  long_text,
  binary_lob,  // Also JSON, as OSON.
  vector,
  hex_pieces,  // An extended string, or a CLOB that is stored with one byte a character.
  utf16_lob,
};

Way way_of(const ColumnDef& column) {
  if (column.type == ColumnType::long_raw) return Way::long_raw;
  if (column.type == ColumnType::long_text) return Way::long_text;
  if (!column.stored_as_lob) return Way::hex;
  if (column.type == ColumnType::vector) return Way::vector;
  if (column.type == ColumnType::varchar) return Way::hex_pieces;
  if (column.type != ColumnType::clob) return Way::binary_lob;
  return is_multibyte_charset(column.character_set) ? Way::utf16_lob : Way::hex_pieces;
}

// A driver can fetch neither an object nor JSON.
std::string value_of(const ColumnDef& column) {
  std::string name = sql_name(column.name);
  if (column.type == ColumnType::json)
    return fmt::format("JSON_QUERY({}, '$' RETURNING BLOB FORMAT OSON ERROR ON ERROR)", name);
  if (column.serialized == Serialized::no) return name;
  if (column.serialized == Serialized::xmltype) {
    return fmt::format("XMLSERIALIZE(CONTENT {} AS CLOB{})", name,
                       column.fetch == Fetch::always ? " NO INDENT" : "");
  }
  return fmt::format(
      "CASE WHEN {0} IS NOT NULL THEN XMLSERIALIZE(CONTENT SYS_XMLGEN({0}, XMLFORMAT('VALUE')) AS CLOB) END",
      name);
}

std::uint32_t piece_length(const ColumnDef& column) {
  return column.type == ColumnType::clob ? most_hex_bytes : characters_a_piece;
}

std::string hex_piece(const ColumnDef& column, const std::string& value, std::uint64_t offset) {
  return column.type == ColumnType::clob
             ? fmt::format("RAWTOHEX(DBMS_LOB.SUBSTR({}, {}, {}))", value, most_hex_bytes, offset + 1)
             : fmt::format("RAWTOHEX(SUBSTR({}, {}, {}))", value, offset + 1, characters_a_piece);
}

std::uint32_t hex_piece_count(const ColumnDef& column) {
  if (column.type != ColumnType::varchar || column.length <= most_hex_bytes) return 1;
  return (column.length + characters_a_piece - 1) / characters_a_piece;
}

void require_length(std::uint64_t read, std::uint64_t stored) {
  if (read == stored) return;
  throw AlteredValue(fmt::format("the driver gave {} characters of a value that has {}", read, stored),
                     "try another release of the ODBC driver, or exclude the column");
}

// Each byte that a set lacks; or for one of several bytes a character, one pair that it lacks.
std::string undefined_bytes(std::uint16_t character_set) {
  const Charset& charset = Charset::get(character_set);
  const std::size_t size = is_multibyte_charset(character_set) ? 2 : 1;
  std::string bytes;
  for (unsigned lead = 0xFF; lead >= 0x80 && (size == 1 || bytes.empty()); --lead) {
    const std::array<std::uint8_t, 2> stored{static_cast<std::uint8_t>(lead), 0xFF};
    std::array<char, max_utf8_size(2)> text{};
    if (charset.convert(Bytes(stored).first(size), text.data()).consumed == 0)
      bytes += as_text(Bytes(stored).first(size));
  }
  return bytes;
}

}  // namespace

void add_expressions(const ColumnDef& column, std::vector<std::string>& list) {
  const std::string name = sql_name(column.name);
  const std::string value = value_of(column);
  const Way way = way_of(column);
  if (way == Way::hex && hex_piece_count(column) > 1) {
    for (std::uint32_t piece = 0; piece < hex_piece_count(column); ++piece)
      list.push_back(hex_piece(column, name, std::uint64_t{piece} * characters_a_piece));
  } else if (way == Way::hex) {
    list.push_back(fmt::format("RAWTOHEX({})", name));
  } else if (way == Way::vector) {
    list.push_back(fmt::format("VECTOR_DIMENSION_FORMAT({})", name));
    list.push_back(fmt::format("FROM_VECTOR({} RETURNING CLOB)", name));
  } else {
    // Drivers differ on whether an empty LOB is NULL, so this tells.
    if (way == Way::binary_lob)
      list.push_back(fmt::format("CASE WHEN {} IS NULL THEN NULL ELSE 'Y' END", name));
    if (way == Way::hex_pieces || way == Way::utf16_lob) {
      list.push_back(fmt::format("TO_CHAR({}({}))",
                                 column.type == ColumnType::clob ? "DBMS_LOB.GETLENGTH" : "LENGTH", value));
    }
    list.push_back(way == Way::hex_pieces ? hex_piece(column, value, 0) : value);
  }
}

// A mask may have changed the column's length. Any other value that is too long is asked for again.
bool add_widths(const ColumnDef& column, bool can_ask_again, std::vector<std::size_t>& widths) {
  if (way_of(column) != Way::hex) return false;
  const std::uint32_t bytes = can_ask_again && column.mask.empty()
                                  ? std::clamp(column.length, longest_number_bytes, most_hex_bytes)
                                  : most_hex_bytes;
  widths.insert(widths.end(), hex_piece_count(column), std::size_t{2} * bytes);
  return true;
}

void append_unhexed(ByteBuffer& out, std::string_view hex) {
  static constexpr std::uint8_t no_digit = 16;
  static constexpr std::array<std::uint8_t, 256> values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(no_digit);
    for (std::uint8_t value = 0; value < no_digit; ++value) {
      table[static_cast<std::uint8_t>("0123456789ABCDEF"[value])] = value;
      table[static_cast<std::uint8_t>("0123456789abcdef"[value])] = value;
    }
    return table;
  }();
  const std::uint8_t* digits = as_bytes(hex).data();
  std::uint8_t* at = out.extend(hex.size() / 2);
  unsigned seen = hex.size() % 2 * no_digit;
  for (const std::uint8_t* const end = at + hex.size() / 2; at != end; digits += 2) {
    const unsigned high = values[digits[0]];
    const unsigned low = values[digits[1]];
    seen |= high | low;
    *at++ = static_cast<std::uint8_t>(high << 4U | low);
  }
  if (seen >= no_digit)
    throw AlteredValue("the driver gave other text than hexadecimal",
                       "try another release of the ODBC driver");
}

// The attributes of an object are written in the session's formats, of which that for dates has no time.
void prepare_session(Session& session, const TableDef& table) {
  if (std::ranges::count(table.columns, Serialized::object, &ColumnDef::serialized) == 0) return;
  session.query(
      "ALTER SESSION SET NLS_DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = "
      "'SYYYY-MM-DD HH24:MI:SS.FF9' NLS_TIMESTAMP_TZ_FORMAT = 'SYYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM'");
}

void ColumnReader::read(const ColumnDef& column, OdbcStatement& row, std::size_t& next) {
  const Way way = way_of(column);
  const std::size_t at = next;
  next += column.stored_as_lob ? 2 : way == Way::hex ? hex_piece_count(column) : 1;
  value_.clear();
  if (row.fetches_arrays()) return read_from_array(column, row, at, next);
  const std::optional<std::string> told = column.stored_as_lob ? row.text(at) : std::nullopt;
  if (column.stored_as_lob && !told) return writer_.add_value({});
  switch (way) {
    case Way::hex: return writer_.add_value(unhexed(row, at, next - at));
    case Way::long_raw:
      row.read(at, true, [&](std::string_view piece) { value_.append(piece); });
      return writer_.add_value(value_.bytes());
    case Way::long_text: return read_long_text(column, row, at);
    case Way::binary_lob:
      row.read(at + 1, true, [&](std::string_view piece) { writer_.add_lob_piece(as_bytes(piece)); });
      return writer_.end_lob(0);
    case Way::vector:
      append_vector_image(value_, *told, row.text(at + 1).value_or(""));
      writer_.add_lob_piece(value_.bytes());
      return writer_.end_lob(0);
    case Way::hex_pieces: return read_in_pieces(column, number_in(*told), row, at + 1);
    case Way::utf16_lob: return read_utf16(column, number_in(*told), row, at + 1);
  }
}

Bytes ColumnReader::unhexed(OdbcStatement& row, std::size_t first, std::size_t count) {
  hex_.clear();
  for (std::size_t at = first; at < first + count; ++at)
    row.read(at, false, [&](std::string_view piece) { hex_ += piece; });
  value_.clear();
  append_unhexed(value_, hex_);
  return value_.bytes();
}

void ColumnReader::read_from_array(const ColumnDef& column, const OdbcStatement& row, std::size_t first,
                                   std::size_t end) {
  for (std::size_t at = first; at < end; ++at) {
    const std::optional<std::string_view> hex = row.array_text(at);
    if (!hex) {
      ask_again(column, "RAWTOHEX(V)", [&](OdbcStatement& whole) { unhexed(whole, 0, 1); });
      break;
    }
    append_unhexed(value_, *hex);
  }
  writer_.add_value(value_.bytes());
}

void ColumnReader::read_in_pieces(const ColumnDef& column, std::uint64_t length, OdbcStatement& row,
                                  std::size_t at) {
  std::uint64_t bytes = 0;
  const auto take = [&](OdbcStatement& from, std::size_t first, std::size_t count) {
    const Bytes piece = unhexed(from, first, count);
    bytes += piece.size();
    writer_.add_lob_piece(piece);
  };
  take(row, at, 1);
  for (std::uint64_t offset = piece_length(column); offset < length;) {
    std::vector<std::string> list;
    for (; offset < length && list.size() < pieces_a_query; offset += piece_length(column))
      list.push_back(hex_piece(column, "V", offset));
    ask_again(column, fmt::format("{}", fmt::join(list, ", ")),
              [&](OdbcStatement& more) { take(more, 0, list.size()); });
  }
  if (column.type == ColumnType::clob) require_length(bytes, length);
  writer_.end_lob(column.character_set);
}

// From UTF-16 only half of a surrogate pair cannot be converted, and it becomes U+FFFD.
void ColumnReader::read_utf16(const ColumnDef& column, std::uint64_t length, OdbcStatement& row,
                              std::size_t at) {
  std::uint64_t units = 0;
  std::uint64_t replacements = 0;
  TextEncoder& to_utf16 = encoder(charset_id::al16utf16);
  row.read(at, false, [&](std::string_view piece) {
    value_.clear();
    to_utf16.append(value_, piece);
    for (std::size_t unit = 0; unit < value_.size(); unit += 2, ++units)
      replacements += load_big<std::uint16_t>(value_.data() + unit) == 0xFFFD ? 1 : 0;
    writer_.add_lob_piece(value_.bytes());
  });
  require_length(units, length);
  if (replacements > 0) {
    ask_again(column,
              fmt::format(R"(TO_CHAR(DBMS_LOB.INSTR(TO_NCLOB(V), UNISTR('\FFFD'), 1, {})))", replacements),
              [](OdbcStatement& found) {
                if (number_in(found.text(0).value_or("")) != 0) return;
                throw AlteredValue("the driver gave U+FFFD for a character that it could not convert",
                                   "the value holds half of a surrogate pair: fix it on the source, or "
                                   "exclude the column");
              });
  }
  writer_.end_lob(charset_id::al16utf16);
}

// No function takes a LONG. It is not converted from AL32UTF8, which is the driver's own set.
void ColumnReader::read_long_text(const ColumnDef& column, OdbcStatement& row, std::size_t at) {
  const std::string text = row.text(at).value_or("");
  if (column.character_set != charset_id::al32utf8 && !text.empty()) {
    for (std::string_view rest = substitutes(column.character_set); !rest.empty();) {
      const std::string_view character =
          rest.substr(0, static_cast<std::size_t>(std::max(1, std::countl_one(as_bytes(rest)[0]))));
      rest.remove_prefix(character.size());
      if (text.find(character) == std::string::npos) continue;
      throw AlteredValue(
          fmt::format("the LONG holds '{}', which the driver also gives for bytes that {} lacks",
                      confidential(character), Charset::get(column.character_set).name()),
          "make the column a CLOB, which is read without that doubt, or exclude it");
    }
  }
  encoder(column.character_set).append(value_, text);
  writer_.add_value(value_.bytes());
}

// What this driver makes of bytes that the database's character set lacks.
const std::string& ColumnReader::substitutes(std::uint16_t character_set) {
  if (substitutes_) return *substitutes_;
  std::string found(replacement_character);
  const std::string bytes = undefined_bytes(character_set);
  try {
    if (!bytes.empty()) {
      session_.stream(
          "a trial of its conversion",
          fmt::format("SELECT UTL_RAW.CAST_TO_VARCHAR2(HEXTORAW('{}')) FROM DUAL", to_hex(as_bytes(bytes))),
          [&](OdbcStatement& row) { found += row.text(0).value_or(""); });
    }
  } catch (const SourceError& error) {
    // A source that refuses such bytes puts nothing in their place.
    if (error.kind() == SourceError::Kind::unreachable) throw;
  }
  return substitutes_.emplace(std::move(found));
}

// ROWNUM keeps the view from being merged, so that the value is computed once.
void ColumnReader::ask_again(const ColumnDef& column, const std::string& list,
                             const std::function<void(OdbcStatement&)>& take) {
  int found = 0;
  session_.stream("column " + column.name,
                  fmt::format("SELECT {} FROM (SELECT {} V FROM {} AND ROWNUM <= 2)", list, value_of(column),
                              this_row_()),
                  [&](OdbcStatement& row) {
                    if (++found == 1) take(row);
                  });
  if (found != 1)
    throw AlteredValue("its row could not be singled out to read the rest of it", "exclude the column");
}

TextEncoder& ColumnReader::encoder(std::uint16_t character_set) {
  return encoders_.try_emplace(character_set, character_set).first->second;
}

}  // namespace redomirror::source
