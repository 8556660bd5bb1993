// Our own dictionary format: ASCII, a line a row, as SQL*Plus can spool it. See docs/dictionary.md.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "oracle/dictionary/file_formats.h"

namespace redomirror::dictionary {
namespace {

constexpr std::string_view format_name = "redomirror-dictionary";
constexpr std::string_view format_version = "1";
constexpr char separator = '|';
constexpr char hex_mark = '~';
constexpr std::string_view plain_characters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_$#+:/.-";

std::string hex_field(std::string_view bytes) { return hex_mark + to_hex(as_bytes(bytes)); }

std::string text_field(std::string_view text) {
  return text.find_first_not_of(plain_characters) == std::string_view::npos ? std::string(text)
                                                                            : hex_field(text);
}

std::optional<std::string> parse_text_field(std::string_view field) {
  if (!field.starts_with(hex_mark)) {
    if (field.find_first_not_of(plain_characters) != std::string_view::npos) return std::nullopt;
    return std::string(field);
  }
  if (field.size() % 2 == 0) return std::nullopt;
  std::string bytes;
  for (std::size_t at = 1; at < field.size(); at += 2) {
    unsigned char byte = 0;
    const char* const end = field.data() + at + 2;
    if (std::from_chars(field.data() + at, end, byte, 16).ptr != end) return std::nullopt;
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

std::optional<std::string> parse_cell_field(std::string_view field, CellKind kind) {
  if (field.empty()) return std::string();
  if (kind == CellKind::text || kind == CellKind::long_text || kind == CellKind::blob ||
      kind == CellKind::raw)
    return parse_text_field(field);
  std::optional<std::string> integer = parse_integer_cell(field);
  return integer && kind == CellKind::decimal ? std::string(field) : integer;
}

class TextDictionaryReader {
 public:
  TextDictionaryReader(std::istream& input, std::filesystem::path file, SysRows rows)
      : input_(input), file_(std::move(file)), rows_(rows) {}

  Dictionary read() {
    find_first_line();
    while (next_line() != "end") {
      const std::string_view kind = fields_[0];
      if (kind == "table")
        read_table();
      else if (kind == "fact")
        read_fact();
      else if (kind == "schema")
        dictionary_.schemas.insert(text_at(1));
      else if (kind == "later_schema")
        dictionary_.later_schemas.insert(text_at(1));
      else if (kind == "region")
        dictionary_.time_zone_regions[static_cast<std::uint16_t>(number_at(1))] = text_at(2);
      else
        refuse_line("it is no part of a dictionary");
    }
    if (number_at(1) != lines_counted_ - 1) {
      refuse_line(fmt::format("{} lines come before it, so some were lost or added", lines_counted_ - 1));
    }
    while (read_line()) {
      if (fields_[0] == format_name) refuse_line("a second dictionary begins here");
    }
    if (has_comments_ && !lacks_schema_column_) {
      dictionary_.detailed_schemas = dictionary_.schemas;
      dictionary_.detailed_schemas.insert(dictionary_.later_schemas.begin(), dictionary_.later_schemas.end());
    }
    return std::move(dictionary_);
  }

 private:
  [[noreturn]] void refuse_line(std::string_view problem) const {
    refuse_dictionary(file_, fmt::format("line {}, {}: {}", line_number_, excerpt(line_), problem));
  }

  // SQL*Plus pads lines with blanks and parts them with empty ones.
  bool read_line() {
    constexpr std::string_view padding = " \t\r\f";
    for (line_ = {}; line_.empty();) {
      input_.getline(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
      if (input_.fail() && input_.gcount() == 0) return false;
      ++line_number_;
      line_ = {buffer_.data(), static_cast<std::size_t>(input_.gcount()) - (input_.good() ? 1 : 0)};
      if (input_.fail()) refuse_line("it is too long for a dictionary");
      line_.remove_prefix(std::min(line_.find_first_not_of(padding), line_.size()));
      line_ = line_.substr(0, line_.find_last_not_of(padding) + 1);
    }
    if (line_.starts_with("ORA-") || line_.starts_with("SP2-") || line_.starts_with("ERROR")) {
      if (line_.starts_with("ERROR") && input_.peek() == 'O') return read_line();
      refuse_line("the export failed with this error");
    }
    split_line();
    return true;
  }

  void split_line() {
    fields_.clear();
    for (std::size_t begin = 0; begin <= line_.size();) {
      const std::size_t end = std::min(line_.find(separator, begin), line_.size());
      fields_.push_back(line_.substr(begin, end - begin));
      begin = end + 1;
    }
  }

  std::string_view next_line() {
    if (!read_line())
      refuse_dictionary(file_, fmt::format("the file is cut off after line {}", line_number_));
    ++lines_counted_;
    return fields_[0];
  }

  // A prompt or a banner may have been spooled first.
  void find_first_line() {
    constexpr int most_lines_before = 100;
    for (int passed = 0; passed < most_lines_before && read_line(); ++passed) {
      if (fields_[0] != format_name) continue;
      if (line_.find('\r') != std::string_view::npos) refuse_line("its lines end in CR alone, not in LF");
      if (field_at(1) != format_version) refuse_line("this version of the format needs a newer redomirror");
      lines_counted_ = 1;
      return;
    }
    refuse_dictionary(
        file_, fmt::format("it is neither JSON nor has it the line '{}|{}'", format_name, format_version));
  }

  [[nodiscard]] std::string_view field_at(std::size_t index) const {
    if (index >= fields_.size()) refuse_line("it has too few fields");
    return fields_[index];
  }

  [[nodiscard]] std::string text_at(std::size_t index) const {
    std::optional<std::string> text = parse_text_field(field_at(index));
    if (!text) refuse_line(fmt::format("field {} is damaged", index + 1));
    return std::move(*text);
  }

  [[nodiscard]] std::uint64_t number_at(std::size_t index) const {
    std::uint64_t number = 0;
    if (!assign_fact(number, field_at(index)))
      refuse_line(fmt::format("field {} is not a number", index + 1));
    return number;
  }

  void read_fact() {
    const std::string text = text_at(2);
    for_each_fact(dictionary_.database,
                  [&](std::string_view name, std::string_view /*checkpoint_key*/, auto& fact) {
                    if (name == fields_[1] && !text.empty() && !assign_fact(fact, text))
                      refuse_line("the value does not suit this fact");
                  });
  }

  // Tables and columns that a later export adds are passed over.
  void read_table() {
    constexpr std::size_t first_column_field = 2;
    const std::optional<SysTable> table = sys_table_named(field_at(1));
    const std::size_t field_count = fields_.size();
    std::vector<std::size_t> field_of_column;
    for (const SysColumnSpec& column : table ? spec_of(*table).columns : std::span<const SysColumnSpec>()) {
      const auto field = std::find(fields_.begin() + first_column_field, fields_.end(), column.name);
      lacks_schema_column_ = lacks_schema_column_ || (field == fields_.end() && column.schema_only);
      if (field == fields_.end() && !column.schema_only && !column.optional)
        refuse_line(fmt::format("column {} is missing", column.name));
      field_of_column.push_back(static_cast<std::size_t>(field - fields_.begin()));
    }
    has_comments_ = has_comments_ || table == SysTable::com;
    while (next_line() != "end_table") {
      if (fields_[0] != "row") refuse_line("a row or the end of the table should come here");
      if (fields_.size() != field_count)
        refuse_line(fmt::format("it has {} fields instead of {}", fields_.size(), field_count));
      if (table) read_row(spec_of(*table), field_of_column);
    }
  }

  void read_row(const SysTableSpec& table, const std::vector<std::size_t>& field_of_column) {
    const std::optional<SysRowAddress> address = parse_sys_row_address(fields_[1]);
    if (!address) refuse_line("the ROWID is damaged");
    if (dictionary_.rows.at(table.id, *address) != nullptr) refuse_line("an earlier row has the same ROWID");
    SysCells cells;
    cells.reserve(table.columns.size());
    for (const SysColumnSpec& column : table.columns) {
      const std::size_t field = field_of_column[cells.size()];
      std::optional<std::string> cell =
          parse_cell_field(field < fields_.size() ? fields_[field] : "", column.kind);
      if (!cell) refuse_line(fmt::format("{}.{} is damaged", table.name, column.name));
      cells.push_back(std::move(*cell));
    }
    if (rows_ == SysRows::kept) dictionary_.rows.put(table.id, SysRow(*address, cells));
  }

  std::istream& input_;
  std::filesystem::path file_;
  SysRows rows_;
  Dictionary dictionary_;
  std::string buffer_ = std::string(longest_dictionary_line + 2, '\0');
  std::string_view line_;
  std::vector<std::string_view> fields_;
  std::uint64_t line_number_ = 0;
  std::uint64_t lines_counted_ = 0;
  bool has_comments_ = false;
  bool lacks_schema_column_ = false;
};

std::string fact_field(const std::string& fact) { return text_field(fact); }
std::string fact_field(std::uint64_t fact) { return std::to_string(fact); }
std::string fact_field(const std::vector<std::uint32_t>& fact) {
  return fmt::format("{}", fmt::join(fact, ":"));
}

std::string cell_field(const SysRow& row, std::size_t column, CellKind kind) {
  if (row.is_null(column) || row.cell(column).size() > longest_dictionary_text) return {};
  if (kind == CellKind::integer) return std::to_string(row.integer(column));
  if (kind == CellKind::flags) return std::to_string(static_cast<std::uint64_t>(row.integer(column)));
  return kind == CellKind::blob || kind == CellKind::raw ? hex_field(row.cell(column))
                                                         : text_field(row.cell(column));
}

class TextDictionaryWriter {
 public:
  explicit TextDictionaryWriter(std::ostream& output) : output_(output) {}

  void write(const Dictionary& dictionary) {
    line({format_name, format_version});
    for_each_fact(dictionary.database,
                  [&](std::string_view name, std::string_view /*checkpoint_key*/, const auto& fact) {
                    line({"fact", name, fact_field(fact)});
                  });
    for (const std::string& schema : dictionary.schemas) line({"schema", text_field(schema)});
    for (const std::string& schema : dictionary.later_schemas) line({"later_schema", text_field(schema)});
    for (const auto& [id, name] : dictionary.time_zone_regions)
      line({"region", std::to_string(id), text_field(name)});
    // A file tells the details of all its schemas, or of none.
    const bool is_detailed = !dictionary.detailed_schemas.empty() &&
                             std::ranges::includes(dictionary.detailed_schemas, dictionary.schemas) &&
                             std::ranges::includes(dictionary.detailed_schemas, dictionary.later_schemas);
    for (const SysTableSpec& table : sys_tables()) {
      if (is_detailed || !is_schema_only(table.id)) write_table(table, dictionary.rows, is_detailed);
    }
    line({"end", std::to_string(lines_)});
  }

 private:
  void line(std::initializer_list<std::string_view> fields) {
    output_ << fmt::format("{}\n", fmt::join(fields, "|"));
    ++lines_;
  }

  void write_table(const SysTableSpec& table, const SysStore& store, bool is_detailed) {
    std::span<const SysColumnSpec> columns = table.columns;
    while (!is_detailed && columns.back().schema_only) columns = columns.first(columns.size() - 1);
    std::string fields(table.name);
    for (const SysColumnSpec& column : columns) (fields += separator) += column.name;
    line({"table", fields});
    for (const std::uint32_t key : store.keys(table.id)) {
      for (const SysRow& row : store.rows(table.id, key)) {
        fields = to_string(rowid_at(row.address()));
        for (std::size_t column = 0; column < columns.size(); ++column) {
          (fields += separator) += cell_field(row, column, columns[column].kind);
        }
        line({"row", fields});
      }
    }
    line({"end_table"});
  }

  std::ostream& output_;
  std::uint64_t lines_ = 0;
};

}  // namespace

bool assign_fact(std::vector<std::uint32_t>& fact, std::string_view text) {
  fact.clear();
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(':', begin), text.size());
    std::uint64_t number = 0;
    if (!assign_fact(number, text.substr(begin, end - begin)) || number == 0 || number > UINT16_MAX)
      return false;
    fact.push_back(static_cast<std::uint32_t>(number));
    begin = end + 1;
  }
  return true;
}

Dictionary read_text_dictionary(std::istream& input, const std::filesystem::path& file, SysRows rows) {
  return TextDictionaryReader(input, file, rows).read();
}

void write_dictionary(const Dictionary& dictionary, std::ostream& output) {
  TextDictionaryWriter(output).write(dictionary);
}

}  // namespace redomirror::dictionary
