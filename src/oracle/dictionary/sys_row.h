// One row of a SYS table, packed: a dictionary of 10,000 tables holds some 400,000 of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.h"

namespace redomirror::dictionary {

// Block address and slot of a row's head piece: unique within one SYS table.
using SysRowAddress = std::uint64_t;

inline SysRowAddress sys_row_address(const RowId& rowid) {
  return (SysRowAddress{rowid.block} << 16U) | rowid.slot;
}
inline RowId rowid_at(SysRowAddress address) {
  return {0, static_cast<std::uint32_t>(address >> 16U), static_cast<std::uint16_t>(address)};
}
std::optional<SysRowAddress> parse_sys_row_address(std::string_view rowid);

// A row's values by column, to build or change one. Empty is NULL.
using SysCells = std::vector<std::string>;

std::string integer_cell(std::int64_t value);
// The cell of a decimal integer, which wraps at 64 bits; nothing if `digits` is not one.
std::optional<std::string> parse_integer_cell(std::string_view digits);

class SysRow {
 public:
  SysRow(SysRowAddress address, const SysCells& cells);
  SysRow(const SysRow& other);
  SysRow(SysRow&&) noexcept = default;
  SysRow& operator=(const SysRow& other) { return *this = SysRow(other); }
  SysRow& operator=(SysRow&&) noexcept = default;
  ~SysRow() = default;

  SysRowAddress address() const { return address_; }
  std::string_view cell(std::size_t column) const;
  SysCells cells(std::size_t count) const;
  bool is_null(std::size_t column) const { return cell(column).empty(); }

  // NULL reads as zero.
  std::int64_t integer(std::size_t column) const;
  std::uint32_t id(std::size_t column) const { return static_cast<std::uint32_t>(integer(column)); }
  bool has_bit(std::size_t column, unsigned bit) const {
    return ((static_cast<std::uint64_t>(integer(column)) >> bit) & 1U) != 0;
  }
  std::string text(std::size_t column) const { return std::string(cell(column)); }
  // The number of the thing that this row describes or is a part of.
  std::uint32_t key() const { return key_; }

  bool operator==(const SysRow& other) const {
    return address_ == other.address_ && packed() == other.packed();
  }

 private:
  std::string_view packed() const { return {packed_.get(), size_}; }

  SysRowAddress address_;
  // Per column up to the last that is not NULL: its length in groups of seven bits, then its bytes.
  std::unique_ptr<char[]> packed_;
  std::uint32_t size_ = 0;
  std::uint32_t key_ = 0;
};

}  // namespace redomirror::dictionary
