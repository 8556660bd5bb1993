#include "oracle/values/table_charset.h"

#include <unicode/ucnv.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "oracle/values/unicode.h"
#include "oracle/values/value_error.h"

namespace redomirror {
namespace {

constexpr unsigned first_high_byte = 0x80;
constexpr std::size_t longest_legacy_code = 4;
constexpr std::size_t longest_legacy_utf8 = 8;

class IcuConverter {
 public:
  explicit IcuConverter(const char* name) {
    UErrorCode status = U_ZERO_ERROR;
    converter_.adoptInstead(ucnv_open(name, &status));
    ucnv_setToUCallBack(converter_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    if (status > U_ZERO_ERROR) {
      throw ValueError(std::string("ICU has no converter ") + name, "install ICU's full data");
    }
  }

  std::size_t longest_code() const {
    return static_cast<std::size_t>(ucnv_getMaxCharSize(converter_.getAlias()));
  }

  // Writes at most longest_legacy_utf8 bytes and returns their number: 0 unless `code` is valid.
  std::size_t convert(Bytes code, char* out) {
    std::array<UChar, 4> units{};
    UErrorCode status = U_ZERO_ERROR;
    const std::int32_t count =
        ucnv_toUChars(converter_.getAlias(), units.data(), units.size(), as_text(code).data(),
                      static_cast<std::int32_t>(code.size()), &status);
    std::int32_t size = 0;
    u_strToUTF8(out, longest_legacy_utf8, &size, units.data(), count, &status);
    return status > U_ZERO_ERROR ? 0 : static_cast<std::size_t>(size);
  }

 private:
  icu::LocalUConverterPointer converter_;
};

// Copied whole to the output, which then advances by `size`. Size 0: not in this table.
struct Utf8Entry {
  std::array<char, 3> bytes{};
  std::uint8_t size = 0;
};

Utf8Entry make_utf8_entry(const char* text, std::size_t size) {
  Utf8Entry entry;
  if (size > entry.bytes.size()) return entry;
  std::copy_n(text, size, entry.bytes.begin());
  entry.size = static_cast<std::uint8_t>(size);
  return entry;
}

class TableCharset final : public Charset {
 public:
  TableCharset(std::uint32_t id, std::string_view name, const char* icu_name,
               std::span<const CodeMapping> departures, std::span<const GapFiller> fillers)
      : Charset(id, name), icu_name_(icu_name) {
    copy_from_icu();
    for (const GapFiller& filler : fillers) fill_gaps(filler);
    // ASCII is itself, also where IBM's tables exchange three control characters.
    for (std::uint16_t code = 0; code < first_high_byte; ++code) set({code, code});
    for (const CodeMapping& mapping : departures) set(mapping);
  }

  Progress convert(Bytes stored, char* out) const override {
    std::size_t at = 0;
    if (!stored.empty() && stored[0] < first_high_byte) {
      at = ascii_prefix(stored);
      out = std::copy_n(as_text(stored).data(), at, out);
    }
    while (at < stored.size()) {
      const Progress usual =
          (has_pairs_ ? convert_pairs : convert_singles)(entries_.data(), stored.subspan(at), out);
      at += usual.consumed;
      out = usual.end;
      if (at == stored.size()) break;
      const Progress rare = convert_rare_code(stored.subspan(at), out);
      if (rare.consumed == 0) break;
      at += rare.consumed;
      out = rare.end;
    }
    return {at, out};
  }

 private:
  static char* write_entry(char* out, const Utf8Entry& entry) {
    const std::size_t size = entry.size;
    std::memcpy(out, &entry, sizeof entry);
    return out + size;
  }

  static Progress convert_singles(const Utf8Entry* entries, Bytes stored, char* out) {
    std::size_t at = 0;
    for (; at < stored.size() && entries[stored[at]].size != 0; ++at)
      out = write_entry(out, entries[stored[at]]);
    return {at, out};
  }

  // No branch asks whether a character is ASCII: in mixed text it would often be mispredicted.
  static Progress convert_pairs(const Utf8Entry* entries, Bytes stored, char* out) {
    std::size_t at = 0;
    // A leading run of pairs, often the whole value, needs no character's size to find the next.
    for (; at + 1 < stored.size() && stored[at] >= first_high_byte; at += 2) {
      const Utf8Entry& entry = entries[load_big<std::uint16_t>(&stored[at])];
      if (entry.size == 0) break;
      out = write_entry(out, entry);
    }
    while (at + 1 < stored.size()) {
      const unsigned is_pair = stored[at] / first_high_byte;
      const Utf8Entry& entry = entries[load_big<std::uint16_t>(&stored[at]) >> (8 - 8 * is_pair)];
      if (entry.size == 0) break;
      out = write_entry(out, entry);
      at += 1 + is_pair;
    }
    return {at, out};
  }

  void copy_from_icu() {
    IcuConverter icu(icu_name_);
    has_pairs_ = icu.longest_code() > 1;
    entries_.resize(has_pairs_ ? 0x10000 : 0x100);
    std::array<char, longest_legacy_utf8> text{};
    for (unsigned lead = first_high_byte; lead <= 0xFF; ++lead) {
      std::array<std::uint8_t, 2> code{static_cast<std::uint8_t>(lead), 0};
      entries_[lead] = make_utf8_entry(text.data(), icu.convert(Bytes(code).first(1), text.data()));
      if (entries_[lead].size != 0 || !has_pairs_) continue;
      for (unsigned trail = 0; trail <= 0xFF; ++trail) {
        code[1] = static_cast<std::uint8_t>(trail);
        entries_[lead << 8 | trail] = make_utf8_entry(text.data(), icu.convert(code, text.data()));
      }
    }
  }

  void fill_gaps(const GapFiller& filler) {
    IcuConverter icu(filler.icu_name);
    std::array<char, longest_legacy_utf8> text{};
    for (unsigned code = filler.first; code <= filler.last; ++code) {
      const std::array bytes{static_cast<std::uint8_t>(code >> 8U), static_cast<std::uint8_t>(code)};
      if (entries_[code].size == 0)
        entries_[code] = make_utf8_entry(text.data(), icu.convert(bytes, text.data()));
    }
  }

  void set(const CodeMapping& mapping) {
    std::array<char, longest_legacy_utf8> text{};
    for (unsigned step = 0; step < mapping.count; ++step) {
      const char* end = write_utf8(text.data(), mapping.code_point + step);
      entries_[mapping.code + step] =
          make_utf8_entry(text.data(), static_cast<std::size_t>(end - text.data()));
    }
  }

  Progress convert_rare_code(Bytes stored, char* out) const {
    if (entries_[stored[0]].size != 0) return {1, write_entry(out, entries_[stored[0]])};
    if (!has_pairs_) return {0, out};
    thread_local std::map<std::uint32_t, IcuConverter> converters;
    IcuConverter& icu = converters.try_emplace(id(), icu_name_).first->second;
    for (std::size_t size = 2; size <= std::min(stored.size(), longest_legacy_code); ++size) {
      if (const std::size_t written = icu.convert(stored.first(size), out)) {
        return {size, out + written};
      }
    }
    return {0, out};
  }

  const char* icu_name_;
  bool has_pairs_ = false;
  std::vector<Utf8Entry> entries_;  // By code.
};

}  // namespace

std::unique_ptr<Charset> make_table_charset(std::uint32_t id, std::string_view name, const char* icu_name,
                                            std::span<const CodeMapping> departures,
                                            std::span<const GapFiller> fillers) {
  return std::make_unique<TableCharset>(id, name, icu_name, departures, fillers);
}

}  // namespace redomirror
