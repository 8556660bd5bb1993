// Reads an OpenLogReplicator checkpoint as a stream, so that memory holds only the packed rows.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "oracle/dictionary/file_formats.h"

namespace redomirror::dictionary {
namespace {

// How deep the parser stands: in the checkpoint, in one of its arrays, in a row, in a wide number.
enum CheckpointDepth : std::uint8_t { in_checkpoint = 1, in_array, in_row, in_wide_number, too_deep = 16 };

bool minus_one_is_null(std::string_view key) {
  return key == "precision" || key == "scale" || key == "guard-id";
}

class CheckpointParser final : public nlohmann::json_sax<nlohmann::json> {
 public:
  CheckpointParser(std::filesystem::path file, SysRows rows) : file_(std::move(file)), rows_(rows) {}

  Dictionary parse(std::istream& input) {
    nlohmann::json::sax_parse(input, this);
    for (const SysTableSpec& spec : sys_tables()) {
      if (schema_scn_elsewhere_ || spec.checkpoint_key.empty() || seen_.at(static_cast<std::size_t>(spec.id)))
        continue;
      refuse_dictionary(file_, fmt::format("this JSON is no checkpoint with a schema: it lacks \"{}\"",
                                           spec.checkpoint_key));
    }
    return std::move(dictionary_);
  }

  [[nodiscard]] std::optional<std::uint64_t> schema_scn_elsewhere() const { return schema_scn_elsewhere_; }

  // A null fact is one that is not given.
  bool null() override { return depth_ == in_checkpoint || scalar("null", false); }
  bool boolean(bool value) override { return scalar(value ? "1" : "0", false); }
  bool number_integer(number_integer_t value) override {
    return scalar(fmt::format_int(value).c_str(), false);
  }
  bool number_unsigned(number_unsigned_t value) override {
    return scalar(fmt::format_int(value).c_str(), false);
  }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return scalar(text + " (not a 64-bit integer)", false);
  }
  bool string(string_t& value) override { return scalar(value, true); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_object(std::size_t /*size*/) override {
    descend();
    if (depth_ == in_row && table_ != nullptr) {
      ++row_number_;
      cells_.assign(table_->columns.size(), {});
      given_ = 0;
      address_.reset();
    }
    return true;
  }

  bool end_object() override {
    if (depth_-- == in_row && table_ != nullptr) finish_row();
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    descend();
    if (depth_ == in_array && table_ != nullptr) seen_.at(static_cast<std::size_t>(table_->id)) = true;
    if (depth_ == in_row && table_ != nullptr) refuse_row("an array stands where a row should");
    return true;
  }

  bool end_array() override {
    --depth_;
    return true;
  }

  bool key(string_t& name) override {
    if (depth_ == in_row) row_key_ = name;
    if (depth_ != in_checkpoint) return true;
    top_key_ = name;
    row_number_ = 0;
    const auto spec = std::ranges::find(sys_tables(), name, &SysTableSpec::checkpoint_key);
    table_ = name.empty() || spec == sys_tables().end() ? nullptr : &*spec;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const bool cut_off = std::string_view(error.what()).find("end of input") != std::string_view::npos;
    refuse_dictionary(
        file_, fmt::format("the JSON is {} at byte {}{}",
                           cut_off ? "cut off or has text after its end," : "damaged, cut off or not UTF-8",
                           position, top_key_.empty() ? "" : ", in " + excerpt(top_key_)));
  }

 private:
  void descend() {
    if (++depth_ == too_deep) refuse_dictionary(file_, "the JSON is nested deeper than any checkpoint");
  }

  [[noreturn]] void refuse_row(std::string_view problem) const {
    refuse_dictionary(file_, fmt::format("row {} of \"{}\": {}", row_number_, top_key_, problem));
  }

  bool scalar(std::string_view text, bool is_string) {
    if (depth_ == in_checkpoint) {
      read_fact(text);
    } else if (depth_ == in_array && top_key_ == "users") {
      dictionary_.schemas.emplace(text);
    } else if (table_ != nullptr) {
      if (depth_ == in_array) refuse_row("a single value stands where a row should");
      read_cell(text, is_string);
    }
    return true;
  }

  void read_fact(std::string_view text) {
    bool fits = top_key_ != "schema-ref-scn" || assign_fact(schema_scn_elsewhere_.emplace(), text);
    for_each_fact(dictionary_.database, [&](std::string_view /*name*/, std::string_view key, auto& fact) {
      if (!key.empty() && key == top_key_) fits = assign_fact(fact, text);
    });
    if (!fits) refuse_dictionary(file_, fmt::format("\"{}\" cannot be {}", top_key_, excerpt(text)));
  }

  void read_cell(std::string_view text, bool is_string) {
    if (row_key_ == "row-id") {
      address_ = parse_sys_row_address(text);
      if (!address_) refuse_row(excerpt(text) + " is not a ROWID");
    }
    const auto column = std::ranges::find(table_->columns, row_key_, &SysColumnSpec::checkpoint_key);
    if (row_key_.empty() || column == table_->columns.end()) return;
    const auto index = static_cast<std::size_t>(column - table_->columns.begin());
    if (depth_ == in_wide_number && was_given(index)) return;  // The high half.
    given_ |= 1U << index;
    if (column->kind == CellKind::text && is_string) {
      cells_[index] = text;
    } else if (text != "-1" || !minus_one_is_null(row_key_)) {
      const std::optional<std::string> cell = parse_integer_cell(text);
      if (!cell || column->kind == CellKind::text)
        refuse_row(fmt::format("\"{}\" cannot be {}", row_key_, excerpt(text)));
      cells_[index] = *cell;
    }
  }

  [[nodiscard]] bool was_given(std::size_t column) const { return ((given_ >> column) & 1U) != 0; }

  void finish_row() {
    if (!address_) refuse_row("\"row-id\" is missing");
    for (std::size_t index = 0; index < table_->columns.size(); ++index) {
      const std::string_view key = table_->columns[index].checkpoint_key;
      const bool optional = key.empty() || (table_->id == SysTable::tab && index == sys_tab::ts);
      if (!optional && !was_given(index)) refuse_row(fmt::format("\"{}\" is missing", key));
    }
    if (rows_ == SysRows::let_go) return;
    // A checkpoint does not say, and nearly all constraints are.
    if (table_->id == SysTable::cdef) cells_[sys_cdef::enabled] = integer_cell(1);
    SysRow row(*address_, cells_);
    const SysRow* earlier = dictionary_.rows.at(table_->id, *address_);
    if (earlier != nullptr && *earlier != row) refuse_row("another row has the same \"row-id\"");
    dictionary_.rows.put(table_->id, std::move(row));
  }

  std::filesystem::path file_;
  SysRows rows_;
  Dictionary dictionary_;
  std::optional<std::uint64_t> schema_scn_elsewhere_;
  std::array<bool, sys_table_count> seen_{};
  int depth_ = 0;
  std::string top_key_;
  const SysTableSpec* table_ = nullptr;
  std::size_t row_number_ = 0;
  std::string row_key_;
  std::optional<SysRowAddress> address_;
  SysCells cells_;
  std::uint32_t given_ = 0;
};

// Checkpoints are named <database>-chkpt-<scn>.json.
SysStore read_referenced_rows(const std::filesystem::path& file, std::uint64_t scn, SysRows rows) {
  const std::string name = file.filename().string();
  const std::filesystem::path other =
      file.parent_path() / fmt::format("{}-chkpt-{}.json", name.substr(0, name.rfind("-chkpt-")), scn);
  std::ifstream input(other, std::ios::binary);
  if (!input)
    refuse_dictionary(file, fmt::format("its schema is in the checkpoint of SCN {}; put that beside it as {}",
                                        scn, other.string()));
  CheckpointParser parser(other, rows);
  Dictionary referenced = parser.parse(input);
  if (parser.schema_scn_elsewhere())
    refuse_dictionary(other, "it should hold a schema, but refers to another checkpoint");
  return std::move(referenced.rows);
}

}  // namespace

Dictionary read_checkpoint(std::istream& input, const std::filesystem::path& file, SysRows rows) {
  CheckpointParser parser(file, rows);
  Dictionary dictionary = parser.parse(input);
  if (const auto scn = parser.schema_scn_elsewhere())
    dictionary.rows = read_referenced_rows(file, *scn, rows);
  if (dictionary.database.container_id == 0) dictionary.database.dbid = dictionary.database.container_dbid;
  return dictionary;
}

}  // namespace redomirror::dictionary
