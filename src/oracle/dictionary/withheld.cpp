#include "oracle/dictionary/withheld.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/field_codec.h"
#include "oracle/dictionary/sql_tokens.h"

namespace redomirror::dictionary {

template <class Codec, Is<Withheld::Item> T>
void fields(Codec& codec, T& item) {
  codec(item.table.owner, item.table.name, item.column, item.table_now, item.column_now.name,
        item.column_now.row, item.column_now.internal_number, item.column_count, item.mirrored_as);
}

namespace {

constexpr std::uint32_t withheld_version = 1;

using WithheldItem = Withheld::Item;

bool is_excluded(const Filter& filter, const DdlName& table, const std::string& column) {
  return column.empty() ? filter.excludes_table(table.owner, table.name)
                        : !filter.takes_column(table.owner, table.name, column);
}

// An inclusion that spells out the new name asks for that very table or column.
bool is_asked_for(const Filter& filter, const DdlName& table, const std::string& column) {
  return std::ranges::any_of(filter.includes(), [&](const Pattern& pattern) {
    return pattern.kind == ObjectKind::table && pattern.name.is_literal() &&
           pattern.matches(table.owner, table.name) &&
           (column.empty() ||
            (pattern.names_column && pattern.column.is_literal() && pattern.column.matches(column)));
  });
}

// A rename keeps the row and the number. The drop of another column may change both, but keeps the name.
const ColumnIdentity* successor_of(const WithheldItem& item, const NamedTable& table) {
  const ColumnIdentity& last = item.column_now;
  const auto likeness = [&](const ColumnIdentity& column) {
    const bool has_row = column.row == last.row;
    const bool has_number = column.internal_number == last.internal_number;
    if (has_row && has_number) return 4;
    if (column.name == last.name) return 3;
    if (has_row) return 2;
    return has_number && table.columns.size() == item.column_count ? 1 : 0;
  };
  const auto best = std::ranges::max_element(table.columns, {}, likeness);
  return best != table.columns.end() && likeness(*best) > 0 ? &*best : nullptr;
}

}  // namespace

std::span<const WithheldItem> Withheld::items_of(std::uint32_t object) const {
  const auto found = items_.find(object);
  return found == items_.end() ? std::span<const Item>() : found->second;
}

void Withheld::follow(const Filter& filter, const NamedTable& table, const std::string& mirrored_as) {
  std::vector<Item>& items = items_[table.object];
  std::erase_if(items, [&](const Item& item) { return item.mirrored_as == table.name.name; });
  for (Item& item : items) {
    item.table_now = table.name.name;
    if (item.column.empty()) continue;
    const ColumnIdentity* column = successor_of(item, table);
    item.column_now = column != nullptr ? *column : ColumnIdentity{item.column_now.name};
    item.column_count = table.columns.size();
  }
  const auto note = [&](const ColumnIdentity& column, std::size_t count) {
    if (!is_excluded(filter, table.name, column.name)) return;
    const bool is_known = std::ranges::any_of(items, [&](const Item& item) {
      return item.table == table.name && item.column == column.name && item.column_now == column;
    });
    const bool is_renamed_table = column.name.empty() && mirrored_as != table.name.name;
    if (!is_known)
      items.push_back(
          {table.name, column.name, table.name.name, column, count, is_renamed_table ? mirrored_as : ""});
  };
  note({}, 0);
  for (const ColumnIdentity& column : table.columns) note(column, table.columns.size());
  if (items.empty()) items_.erase(table.object);
}

void Withheld::forget(const Filter& filter, std::uint32_t object) {
  constexpr std::uint32_t dropped_tables = UINT32_MAX;
  const auto dropped = items_.extract(object);
  if (dropped.empty()) return;
  for (const Item& item : dropped.mapped()) {
    const Item names{item.table, item.column, item.table.name, {item.column}};
    const auto spells_it_out = [&](const Pattern& pattern) {
      return pattern.name.is_literal() && pattern.matches(item.table.owner, item.table.name);
    };
    if (std::ranges::any_of(filter.excludes(), spells_it_out) &&
        std::ranges::count(items_of(dropped_tables), names) == 0)
      items_[dropped_tables].push_back(names);
  }
}

void Withheld::keep_only_what(const Filter& filter) {
  for (auto& [object, items] : items_)
    std::erase_if(items, [&](const Item& item) { return !is_excluded(filter, item.table, item.column); });
  std::erase_if(items_, [](const auto& entry) { return entry.second.empty(); });
}

bool Withheld::add(const Withheld& other) {
  bool any_is_new = false;
  for (const auto& [object, items] : other.items_) {
    for (const Item& item : items) {
      if (std::ranges::count(items_[object], item) != 0) continue;
      items_[object].push_back(item);
      any_is_new = true;
    }
  }
  return any_is_new;
}

bool Withheld::holds_table(const Filter& filter, std::uint32_t object, const DdlName& name) const {
  const auto holds = [&](const Item& item) {
    return item.column.empty() && item.table.owner == name.owner &&
           (object != 0 || item.table_now == name.name);
  };
  const bool is_held = object != 0 ? std::ranges::any_of(items_of(object), holds)
                                   : std::ranges::any_of(items_, [&](const auto& entry) {
                                       return std::ranges::any_of(entry.second, holds);
                                     });
  return is_held && !is_asked_for(filter, name, "");
}

std::set<std::string> Withheld::columns_of(const Filter& filter, const NamedTable& table) const {
  std::set<std::string> names;
  for (const Item& item : items_of(table.object)) {
    const bool applies = !item.column.empty() && item.table.owner == table.name.owner;
    const ColumnIdentity* column = applies ? successor_of(item, table) : nullptr;
    if (column != nullptr && !is_asked_for(filter, table.name, column->name)) names.insert(column->name);
  }
  return names;
}

bool Withheld::has_columns_of(std::uint32_t object) const {
  return std::ranges::any_of(items_of(object), [](const Item& item) { return !item.column.empty(); });
}

bool Withheld::is_named_in(std::string_view sql, std::uint32_t object) const {
  for (SqlTokens tokens(sql); !tokens.at_end(); tokens.take()) {
    const auto is_it = [&name = tokens.peek().text](const Item& item) {
      return !item.column.empty() && (name == item.column || name == item.column_now.name);
    };
    if (std::ranges::any_of(items_of(object), is_it)) return true;
  }
  return false;
}

bool Withheld::is_named_in(std::string_view sql) const {
  if (empty()) return false;
  std::set<std::string> names;
  for (SqlTokens tokens(sql); !tokens.at_end();) names.insert(tokens.take().text);
  const auto is_named = [&](const Item& item) {
    return !item.column.empty() && (names.contains(item.table.name) || names.contains(item.table_now)) &&
           (names.contains(item.column) || names.contains(item.column_now.name));
  };
  return std::ranges::any_of(items_,
                             [&](const auto& entry) { return std::ranges::any_of(entry.second, is_named); });
}

bool Withheld::explains(const Pattern& pattern, std::uint32_t object) const {
  const auto matches = [&](const Item& item) {
    return pattern.names_column != item.column.empty() &&
           pattern.matches(item.table.owner, item.table.name) && pattern.column.matches(item.column);
  };
  if (object != 0) return std::ranges::any_of(items_of(object), matches);
  return std::ranges::any_of(items_,
                             [&](const auto& entry) { return std::ranges::any_of(entry.second, matches); });
}

const Pattern* Withheld::unmet_exclusion(const Filter& filter, const NamedTable& table) const {
  for (const Pattern& pattern : filter.excludes()) {
    if (!pattern.names_column || !pattern.owner.is_literal() || !pattern.name.is_literal() ||
        !pattern.column.is_literal() || !pattern.matches(table.name.owner, table.name.name))
      continue;
    if (std::ranges::count(table.columns, pattern.column.text, &ColumnIdentity::name) == 0 &&
        !explains(pattern, table.object))
      return &pattern;
  }
  return nullptr;
}

std::vector<std::string> Withheld::renames(const Filter& filter) const {
  const auto spelled = [](const DdlName& table, const std::string& column) {
    return table.owner + '.' + table.name + (column.empty() ? "" : "." + column);
  };
  std::vector<std::string> sentences;
  for (const auto& [object, items] : items_) {
    for (const Item& item : items) {
      const DdlName now{item.table.owner, item.table_now};
      const std::string& column = item.column_now.name;
      const bool is_gone = now.name.starts_with("BIN$") || (!column.empty() && item.column_now.row == 0);
      if (is_gone || is_excluded(filter, now, column) || is_asked_for(filter, now, column)) continue;
      sentences.push_back(fmt::format("{} is not mirrored, because the filter excludes its other name, {}",
                                      spelled(now, column), spelled(item.table, item.column)));
    }
  }
  return sentences;
}

std::string Withheld::encoded() const {
  ByteBuffer bytes;
  Encoder out(bytes);
  write_fields(out, withheld_version, items_);
  return std::string(bytes.text());
}

Withheld Withheld::decoded(std::string_view bytes) {
  Decoder in(as_bytes(bytes), "the list of what is excluded");
  in.version(withheld_version);
  Withheld withheld;
  read_fields(in, withheld.items_);
  return withheld;
}

UsageError unmet_exclusion_error(const Pattern& pattern, const DdlName& table) {
  return {
      fmt::format("pattern '{}'", pattern.text),
      fmt::format("it excludes the column {}, which {}.{} lacks", pattern.column.text, table.owner,
                  table.name),
      "correct the column's name, which needs double quotes unless it is upper case, or remove the pattern"};
}

}  // namespace redomirror::dictionary
