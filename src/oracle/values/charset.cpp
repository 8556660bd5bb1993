#include "oracle/values/charset.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "oracle/values/table_charset.h"
#include "oracle/values/unicode.h"
#include "oracle/values/value_error.h"

namespace redomirror {
namespace {

// Where Oracle is known to depart from ICU's table. `bench/run peer-charsets` compares every code.
constexpr auto koi8r_departures = std::to_array<CodeMapping>({{0x94, 0x220E}, {0x95, 0x2022}});
constexpr auto euc_jp_departures =
    std::to_array<CodeMapping>({{0xA1C1, 0x301C}, {0xA1C2, 0x2016}, {0xA1DD, 0x2212}});
constexpr auto euc_jp_tilde_departures = std::to_array<CodeMapping>({{0xA1C2, 0x2016}, {0xA1DD, 0x2212}});
constexpr auto sjis_departures = std::to_array<CodeMapping>({{0x8160, 0x301C}});
constexpr auto latin4_departures = std::to_array<CodeMapping>({{0xAF, 0x02C9}});
constexpr auto windows1253_departures = std::to_array<CodeMapping>({{0xAA, 0xF8F9}});
constexpr auto gb2312_departures = std::to_array<CodeMapping>({{0xA1AB, 0x301C}, {0xA3A7, 0xFF07}});
// clang-format off
constexpr auto euc_tw_departures = std::to_array<CodeMapping>({{0xA1A6, 0x30FB}, {0xA1B6, 0xFE31},
    {0xA1B9, 0x2013}, {0xA1EA, 0x2032}, {0xA1EB, 0x2035}, {0xA2A4, 0x203E}, {0xA2A6, 0xFF3F},
    {0xA2B9, 0x2264, 2}, {0xA2C2, 0xFE66}, {0xA2C3, 0xFE65}, {0xA2D3, 0x2641}, {0xA2D4, 0x2609},
    {0xA2DD, 0x2016}, {0xA2DE, 0xFF5C}, {0xA2E1, 0xFE67}, {0xA4BE, 0x5341}, {0xA4BF, 0x5344, 2}});
constexpr auto big5_departures = std::to_array<CodeMapping>({{0xA145, 0x2022}, {0xA14E, 0xFF64},
    {0xA15A, 0xFF3F}, {0xA1C2, 0x203E}, {0xA1C3, 0x203E}, {0xA1C5, 0xFF3F}, {0xA1E3, 0x223C},
    {0xA1F2, 0x2641}, {0xA1F3, 0x2609}, {0xA1FC, 0x2016}, {0xA1FD, 0xFF5C}, {0xA1FE, 0xFE67},
    {0xA240, 0xFE68}, {0xA241, 0xFF0F}, {0xA242, 0xFF3C}, {0xC6A1, 0x30FE}, {0xC6A2, 0x309D, 2},
    {0xC6A4, 0x3005}, {0xC6A5, 0x3041, 83}, {0xC6F8, 0x30A1, 7}, {0xC740, 0x30A8, 63}, {0xC7A1, 0x30E7, 16},
    {0xC7B1, 0x0414, 2}, {0xC7B3, 0x0401}, {0xC7B4, 0x0416, 7}, {0xC7BB, 0x0423, 19}, {0xC7CE, 0x0451},
    {0xC7CF, 0x0436, 26}, {0xC7E9, 0x2460, 10}, {0xC7F3, 0x2474, 10}, {0xDDFC, 0x55C0}});
// clang-format on
// What later editions added is still user-defined in Oracle's.
constexpr auto hkscs_fillers = std::to_array<GapFiller>({{0x8140, 0x8DFE, "windows-950-2000"}});

struct CharsetEntry {
  std::uint32_t id;
  std::string_view name;
  const char* icu_name = nullptr;  // Null for the Unicode sets, which need no table.
  std::span<const CodeMapping> departures = {};
  std::span<const GapFiller> fillers = {};
};

constexpr auto charset_entries = std::to_array<CharsetEntry>({
    {charset_id::al32utf8, "AL32UTF8"},
    {charset_id::utf8, "UTF8"},
    {charset_id::al16utf16, "AL16UTF16"},
    {charset_id::al16utf16le, "AL16UTF16LE"},
    {charset_id::us7ascii, "US7ASCII", "US-ASCII"},
    {31, "WE8ISO8859P1", "ISO-8859-1"},
    {32, "EE8ISO8859P2", "ISO-8859-2"},
    {33, "SE8ISO8859P3", "ISO-8859-3"},
    {34, "NEE8ISO8859P4", "ISO-8859-4", latin4_departures},
    {35, "CL8ISO8859P5", "ISO-8859-5"},
    {36, "AR8ISO8859P6", "ISO-8859-6"},
    {37, "EL8ISO8859P7", "ISO-8859-7"},
    {38, "IW8ISO8859P8", "ISO-8859-8"},
    {39, "WE8ISO8859P9", "ISO-8859-9"},
    {41, "TH8TISASCII", "windows-874-2000"},
    {45, "VN8MSWIN1258", "windows-1258"},
    {46, "WE8ISO8859P15", "ISO-8859-15"},
    {47, "BLT8ISO8859P13", "ISO-8859-13"},
    {170, "EE8MSWIN1250", "windows-1250"},
    {171, "CL8MSWIN1251", "windows-1251"},
    {174, "EL8MSWIN1253", "windows-1253", windows1253_departures},
    {175, "IW8MSWIN1255", "windows-1255"},
    {177, "TR8MSWIN1254", "windows-1254"},
    {178, "WE8MSWIN1252", "windows-1252"},
    {179, "BLT8MSWIN1257", "windows-1257"},
    {196, "CL8KOI8R", "KOI8-R", koi8r_departures},
    {560, "AR8MSWIN1256", "windows-1256"},
    {830, "JA16EUC", "EUC-JP", euc_jp_departures},
    {832, "JA16SJIS", "ibm-943_P15A-2003", sjis_departures},
    {837, "JA16EUCTILDE", "EUC-JP", euc_jp_tilde_departures},
    {838, "JA16SJISTILDE", "ibm-943_P15A-2003"},
    {840, "KO16KSC5601", "windows-949-2000"},  // A superset; ICU's own EUC-KR is IBM's variant.
    {846, "KO16MSWIN949", "windows-949-2000"},
    {850, "ZHS16CGB231280", "GB2312", gb2312_departures},
    {charset_id::zhs16gbk, "ZHS16GBK", "windows-936-2000"},
    {854, "ZHS32GB18030", "gb18030"},
    {860, "ZHT32EUC", "EUC-TW", euc_tw_departures},
    {865, "ZHT16BIG5", "windows-950-2000", big5_departures},
    {867, "ZHT16MSWIN950", "windows-950-2000"},
    {868, "ZHT16HKSCS", "ibm-5471_P100-2006", {}, hkscs_fillers},  // The edition of 2001.
});

class UnicodeCharset final : public Charset {
 public:
  using Charset::Charset;

  Progress convert(Bytes stored, char* out) const override {
    if (id() == charset_id::al32utf8) return copy_valid_utf8(stored, out);
    if (id() == charset_id::utf8) return convert_cesu8(stored, out);
    return convert_utf16(stored, out, id() == charset_id::al16utf16le);
  }
};

// A table takes milliseconds to build, so each is built when first asked for.
template <class Matches>
const Charset* find_charset(Matches matches) {
  static std::array<std::once_flag, charset_entries.size()> built;
  static std::array<std::unique_ptr<Charset>, charset_entries.size()> charsets;
  const auto entry = std::ranges::find_if(charset_entries, matches);
  if (entry == charset_entries.end()) return nullptr;
  const auto index = static_cast<std::size_t>(entry - charset_entries.begin());
  std::call_once(built[index], [&] {
    charsets[index] = entry->icu_name == nullptr ? std::make_unique<UnicodeCharset>(entry->id, entry->name)
                                                 : make_table_charset(entry->id, entry->name, entry->icu_name,
                                                                      entry->departures, entry->fillers);
  });
  return charsets[index].get();
}

}  // namespace

const Charset* Charset::find(std::uint32_t id) {
  return find_charset([id](const CharsetEntry& entry) { return entry.id == id; });
}

const Charset* Charset::find(std::string_view name) {
  return find_charset([name](const CharsetEntry& entry) {
    return std::ranges::equal(entry.name, name,
                              [](char ours, unsigned char given) { return ours == std::toupper(given); });
  });
}

const Charset& Charset::get(std::uint32_t id) {
  if (const Charset* charset = find(id)) return *charset;
  throw ValueError("character set " + std::to_string(id) + " is not supported",
                   "name a supported character set for the column in a text rule, or ask for its "
                   "bytes with the rule 'hex'; see docs/types.md");
}

}  // namespace redomirror
