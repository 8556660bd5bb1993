// What the JSON renderer works out once for a table.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "render/json_values.h"
#include "render/text_renderer.h"

namespace redomirror {

struct JsonColumn {
  const ColumnDecoder& decoder;
  std::uint32_t key_at;  // In the plan's text: ,"NAME":"
  std::uint32_t key_size;
};

// It is small, since with thousands of tables each row fetches its plan from memory.
class alignas(64) JsonPlan {
 public:
  JsonPlan(DecoderPool& decoders, const TableDef& table) : decoders_(decoders), table_(table) {
    if (!table.anonymous) {
      text_.append(",\"owner\":");
      append_json_string(text_, table.owner);
      text_.append(",\"table\":");
      append_json_string(text_, table.name);
    }
    names_size_ = static_cast<std::uint32_t>(text_.size());
    columns_.reserve(table.columns.size());
    for (const ColumnDef& column : table.columns) add(column);
    ByteBuffer fitted;
    fitted.prepare(text_.size() + JsonFragment::slack);
    fitted.append(text_.bytes());
    text_.swap(fitted);
  }

  // Without a dictionary, columns become known as they are met.
  void cover(RowImage image) {
    while (!image.empty() && columns_.size() <= image.back().column) {
      ColumnDef column;
      column.name = std::to_string(columns_.size() + 1);
      column.type = ColumnType::raw;
      add(column);
    }
  }

  [[gnu::always_inline]] void prefetch() const {
    constexpr std::size_t cache_line = 64, most = 4 * cache_line;  // The processor finds the rest.
    const auto* const columns = reinterpret_cast<const char*>(columns_.data());
    const std::size_t columns_size = columns_.size() * sizeof(JsonColumn);
#pragma GCC unroll 4
    for (std::size_t at = 0; at < most; at += cache_line) {
      __builtin_prefetch(text_.data() + std::min(at, text_.size()));
      __builtin_prefetch(columns + std::min(at, columns_size));
    }
  }

  const JsonColumn* columns() const { return columns_.data(); }
  const std::uint8_t* text() const { return text_.data(); }
  std::size_t names_size() const { return names_size_; }
  std::size_t room_a_column() const { return room_a_column_; }

  // These may touch JsonFragment::slack bytes beyond what they write.
  char* write_names(char* out) const { return write(out, text(), names_size_); }
  static char* write_key(char* out, const std::uint8_t* text, const JsonColumn& column) {
    return write(out, text + column.key_at, column.key_size);
  }

 private:
  static char* write(char* out, const std::uint8_t* text, std::size_t size) {
    std::memcpy(out, text, JsonFragment::slack);
    if (size > JsonFragment::slack) std::memcpy(out, text, size);
    return out + size;
  }

  void add(const ColumnDef& column) {
    const auto key_at = static_cast<std::uint32_t>(text_.size());
    text_.append(",");
    append_json_string(text_, column.name);
    text_.append(":\"");
    text_.prepare(JsonFragment::slack);
    columns_.push_back(
        {decoders_.of(table_, column), key_at, static_cast<std::uint32_t>(text_.size() - key_at)});
    room_a_column_ =
        std::max<std::uint32_t>(room_a_column_, columns_.back().key_size + max_json_value_size(0));
  }

  ByteBuffer text_;  // The table's names, then its keys, and room for reading beyond them.
  std::vector<JsonColumn> columns_;
  std::uint32_t names_size_ = 0;
  std::uint32_t room_a_column_ = 0;
  DecoderPool& decoders_;
  const TableDef& table_;
};

}  // namespace redomirror
