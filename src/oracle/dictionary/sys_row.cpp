#include "oracle/dictionary/sys_row.h"

#include <algorithm>
#include <new>
#include <span>

namespace redomirror::dictionary {
namespace {

constexpr unsigned more_length_follows = 0x80;
constexpr unsigned length_bits = 7;

[[gnu::always_inline]] inline std::string_view take_cell(std::string_view& packed) {
  std::size_t length = 0;
  for (unsigned shift = 0; !packed.empty(); shift += length_bits) {
    const auto group = static_cast<unsigned char>(packed.front());
    packed.remove_prefix(1);
    length |= std::size_t{group & (more_length_follows - 1)} << shift;
    if ((group & more_length_follows) == 0) break;
  }
  const std::string_view cell = packed.substr(0, length);
  packed.remove_prefix(cell.size());
  return cell;
}

}  // namespace

std::optional<SysRowAddress> parse_sys_row_address(std::string_view rowid) {
  const std::optional<RowId> parsed = parse_rowid(rowid);
  if (!parsed) return std::nullopt;
  return sys_row_address(*parsed);
}

// Least significant byte first, without the zeros at the top.
std::string integer_cell(std::int64_t value) {
  auto rest = static_cast<std::uint64_t>(value);
  std::string cell;
  while (cell.empty() || rest != 0) {
    cell.push_back(static_cast<char>(rest & 0xFFU));
    rest >>= 8U;
  }
  return cell;
}

std::optional<std::string> parse_integer_cell(std::string_view digits) {
  const bool negative = digits.starts_with('-');
  if (negative) digits.remove_prefix(1);
  if (digits.empty()) return std::nullopt;
  std::uint64_t value = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return std::nullopt;
    value = value * 10 + static_cast<std::uint64_t>(digit - '0');
  }
  return integer_cell(static_cast<std::int64_t>(negative ? 0 - value : value));
}

SysRow::SysRow(SysRowAddress address, const SysCells& cells) : address_(address) {
  std::span<const std::string> kept = cells;
  while (!kept.empty() && kept.back().empty()) kept = kept.first(kept.size() - 1);
  std::size_t size = 0;
  for (const std::string& cell : kept) {
    size += 1 + cell.size();
    for (std::size_t length = cell.size(); length >= more_length_follows; length >>= length_bits) ++size;
  }
  if (size > UINT32_MAX) throw std::bad_alloc();
  packed_ = std::make_unique_for_overwrite<char[]>(size);
  size_ = static_cast<std::uint32_t>(size);
  char* at = packed_.get();
  for (const std::string& cell : kept) {
    std::size_t length = cell.size();
    for (; length >= more_length_follows; length >>= length_bits)
      *at++ = static_cast<char>(length | more_length_follows);
    *at++ = static_cast<char>(length);
    at = std::ranges::copy(cell, at).out;
  }
  key_ = id(0);
}

SysRow::SysRow(const SysRow& other)
    : address_(other.address_),
      packed_(std::make_unique_for_overwrite<char[]>(other.size_)),
      size_(other.size_),
      key_(other.key_) {
  std::ranges::copy(other.packed(), packed_.get());
}

std::string_view SysRow::cell(std::size_t column) const {
  std::string_view rest = packed();
  for (std::size_t skipped = 0; skipped < column; ++skipped) take_cell(rest);
  return take_cell(rest);
}

SysCells SysRow::cells(std::size_t count) const {
  SysCells cells(count);
  std::string_view rest = packed();
  for (std::string& cell : cells) cell = take_cell(rest);
  return cells;
}

std::int64_t SysRow::integer(std::size_t column) const {
  std::uint64_t value = 0;
  unsigned shift = 0;
  for (const char byte : cell(column).substr(0, sizeof value)) {
    value |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace redomirror::dictionary
