#include "config/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <span>
#include <system_error>

namespace redomirror::config {
namespace {

struct Unit {
  std::string_view spellings;  // Each between spaces.
  double factor;
};

constexpr double kibi = 1024;
constexpr std::array size_units{Unit{" b byte bytes ", 1}, Unit{" k kb kib ", kibi},
                                Unit{" m mb mib ", kibi* kibi}, Unit{" g gb gib ", kibi* kibi* kibi},
                                Unit{" t tb tib ", kibi* kibi* kibi* kibi}};

constexpr std::int64_t second_ms = 1000;
constexpr std::int64_t minute_ms = 60 * second_ms;
constexpr std::int64_t hour_ms = 60 * minute_ms;
constexpr std::int64_t day_ms = 24 * hour_ms;
constexpr std::array duration_units{
    Unit{" ms millisecond milliseconds 毫秒 ", 1}, Unit{" s sec secs second seconds 秒 秒钟 ", second_ms},
    Unit{" m min mins minute minutes 分 分钟 ", minute_ms},
    Unit{" h hr hrs hour hours 小时 个小时 ", hour_ms}, Unit{" d day days 天 ", day_ms},
    Unit{" w week weeks 周 星期 个星期 ", 7 * day_ms},
    // The longest of each, so that nothing is deleted sooner than was meant.
    Unit{" mo month months 月 个月 ", 31 * day_ms}, Unit{" y yr yrs year years 年 ", 366 * day_ms}};

// Far beyond any real setting, and small enough to be counted in nanoseconds or added up.
constexpr double max_size_bytes = 1e18;
constexpr double max_duration_ms = 100.0 * 365 * day_ms;

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Takes one number and its unit off the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  skip_blanks(text);
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) == 0) return std::nullopt;
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  skip_blanks(text);
  std::string unit = " ";
  const auto is_letter = [](unsigned char byte) { return std::isalpha(byte) != 0 || byte >= 0x80; };
  for (; !text.empty() && is_letter(text.front()); text.remove_prefix(1)) {
    unit += static_cast<char>(std::tolower(static_cast<unsigned char>(text.front())));
  }
  skip_blanks(text);
  if (unit == " " && number == 0 && text.empty()) return 0;
  unit += ' ';
  for (const Unit& known : units) {
    if (known.spellings.find(unit) != std::string_view::npos) return number * known.factor;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const auto bytes = take_quantity(text, size_units);
  if (!bytes || !text.empty() || *bytes > max_size_bytes) return std::nullopt;
  return static_cast<std::uint64_t>(std::llround(*bytes));
}

std::optional<std::uint64_t> parse_rate(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    const std::string time = '1' + std::string(text.substr(slash + 1));
    if (parse_duration(time) != std::chrono::seconds(1)) return std::nullopt;
    text = text.substr(0, slash);
  } else if (text.ends_with("Bps")) {
    text.remove_suffix(2);
  }
  for (const char* bits : {"Kb", "Mb", "Gb"}) {
    if (text.find(bits) != std::string_view::npos) return std::nullopt;
  }
  return parse_size(text);
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const std::string_view unit = text.substr(std::min(text.find_first_not_of("0123456789. \t"), text.size()));
  if (unit.starts_with('M') && (unit.size() == 1 || std::isalpha(static_cast<unsigned char>(unit[1])) == 0))
    return std::nullopt;
  double total = 0;
  while (const auto part = take_quantity(text, duration_units)) {
    total += *part;
    if (total > max_duration_ms) break;
    if (text.empty()) return std::chrono::milliseconds(std::llround(total));
  }
  return std::nullopt;
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array names{"KB", "MB", "GB", "TB"};
  auto amount = static_cast<double>(bytes);
  std::string text = fmt::format("{} B", bytes);
  for (const char* name : names) {
    if (amount < kibi) break;
    amount /= kibi;
    text = fmt::format("{:.1f} {}", amount, name);
  }
  return text;
}

std::string duration_text(std::chrono::milliseconds duration) {
  const std::int64_t ms = duration.count();
  if (ms < second_ms) return fmt::format("{} ms", ms);
  if (ms < minute_ms) return fmt::format("{:.1f} s", static_cast<double>(ms) / second_ms);
  if (ms < hour_ms) return fmt::format("{} min {} s", ms / minute_ms, ms % minute_ms / second_ms);
  if (ms < day_ms) return fmt::format("{} h {} min", ms / hour_ms, ms % hour_ms / minute_ms);
  return fmt::format("{} d {} h", ms / day_ms, ms % day_ms / hour_ms);
}

}  // namespace redomirror::config
