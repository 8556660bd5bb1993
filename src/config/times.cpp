#include "config/times.h"

#include <fmt/format.h>
#include <unicode/strenum.h>
#include <unicode/timezone.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/local_time.h"
#include "config/units.h"

namespace redomirror::config {
namespace {

namespace chrono = std::chrono;

constexpr const char* time_remedy =
    "write it like 2026-03-07T01:44:40+08:00, '07-MAR-2026 1:44' or '10 minutes ago'";
constexpr std::string_view decimal_digits = "0123456789";

// A blank stands for any number of blanks, or none.
constexpr std::array date_forms{"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d",   "%Y年%m月%d日",
                                "%d-%b-%Y", "%d/%b/%Y", "%d %b %Y", "%b %d %Y", "%d.%m.%Y",
                                "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y-%b-%d"};

// In upper case, with single blanks between the words, and without quotes or the commas between words.
std::string plain_words(std::string_view written) {
  std::string text(written.substr(0, 100));  // Far longer than any time, so the rest is refused anyway.
  if (written.size() > text.size()) return "?";
  using Replacement = std::pair<std::string_view, std::string_view>;
  for (const auto& [from, to] : {Replacement{"\u00A0", " "},
                                 {"\u202F", " "},
                                 {"\u3000", " "},
                                 {"\uFF1A", ":"},
                                 {"\u2013", "-"},
                                 {"\u2212", "-"},
                                 {"日", "日 "},
                                 {"\t", " "},
                                 {"\r", " "},
                                 {"\n", " "},
                                 {"'", " "},
                                 {"\"", " "},
                                 {", ", " "}}) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  }
  std::string words;
  for (const unsigned char letter : text) {
    if (letter != ' ' || (!words.empty() && words.back() != ' '))
      words += static_cast<char>(std::toupper(letter));
  }
  if (words.ends_with(' ')) words.pop_back();
  return words;
}

// The take_ functions remove what they have read from the front of `text`.
bool take_form(std::string& text, const char* form, std::tm& parts) {
  const char* end = strptime(text.c_str(), form, &parts);
  if (end == nullptr || std::isdigit(static_cast<unsigned char>(*end)) != 0) return false;
  text.erase(0, static_cast<std::size_t>(end - text.c_str()));
  return true;
}

bool take_word(std::string& text, std::string_view word) {
  const std::size_t at = text.starts_with(' ') ? 1 : 0;
  const std::size_t end = at + word.size();
  if (word.empty() || text.compare(at, word.size(), word) != 0 ||
      std::isalpha(static_cast<unsigned char>(text[end])) != 0)
    return false;
  text.erase(0, end);
  return true;
}

// `before` is the character in front of it. Dots and bare digits tell a time only after a date.
std::optional<chrono::seconds> take_clock(std::string& text, char before) {
  std::tm parts{};
  if (take_form(text, "%H:%M:%S", parts) || (before != 0 && take_form(text, "%H.%M.%S", parts)) ||
      (before == 'T' && text.find_first_not_of(decimal_digits) >= 6 && text.size() >= 6 &&
       take_form(text, "%H%M%S", parts))) {
    if (text.starts_with('.') || text.starts_with(','))
      text.erase(0, text.find_first_not_of(decimal_digits, 1));
  } else if (parts = {}; !take_form(text, "%H:%M", parts)) {
    return std::nullopt;
  }
  if (const bool is_pm = take_word(text, "PM"); is_pm || take_word(text, "AM")) {
    if (parts.tm_hour > 12) return std::nullopt;
    parts.tm_hour = parts.tm_hour % 12 + (is_pm ? 12 : 0);
  }
  if (parts.tm_sec > 59) return std::nullopt;
  return chrono::hours(parts.tm_hour) + chrono::minutes(parts.tm_min) + chrono::seconds(parts.tm_sec);
}

// Nothing for local time, which the name of this host's zone also stands for.
std::optional<chrono::minutes> take_offset(std::string& text) {
  const bool is_utc = take_word(text, "Z") || take_word(text, "UTC") || take_word(text, "GMT");
  const std::size_t number = std::min(text.find_first_of(decimal_digits), text.size());
  const std::size_t digits = std::min(text.find_first_not_of(decimal_digits, number), text.size()) - number;
  for (const int sign : {1, -1}) {
    for (const char* form : {"%H:%M", digits == 4 ? "%H%M" : "%H"}) {
      std::tm parts{};
      if (take_form(text, fmt::format(" {}{}", sign > 0 ? '+' : '-', form).c_str(), parts))
        return sign * (chrono::hours(parts.tm_hour) + chrono::minutes(parts.tm_min));
    }
  }
  if (is_utc) return chrono::minutes(0);
  tzset();
  if (!take_word(text, tzname[0])) take_word(text, tzname[1]);
  return std::nullopt;
}

std::optional<chrono::local_days> date_in(std::string text, std::string_view written) {
  std::tm weekday{};
  take_form(text, "%a ", weekday) || take_form(text, "%a", weekday);
  std::set<chrono::local_days> readings;
  for (const std::string_view form : date_forms) {
    std::string rest = text;
    std::tm parts{};
    if (!take_form(rest, form.data(), parts) || !rest.empty()) continue;
    if (form == "%Y%m%d" && plain_words(text).size() != 8) continue;
    int year = parts.tm_year + 1900;
    if (year < 100 && form == "%d-%b-%Y") year += 2000;  // Oracle's own DD-MON-RR.
    const chrono::year_month_day date = chrono::year(year) / (parts.tm_mon + 1) / parts.tm_mday;
    if (year >= 1970 && date.ok()) readings.emplace(date);
  }
  if (readings.size() > 1) {
    throw UsageError("", fmt::format("'{}' does not tell the day from the month", written),
                     "write the date like 2026-03-07 or 07-MAR-2026");
  }
  return readings.empty() ? std::nullopt : std::optional(*readings.begin());
}

// Such as ASIA/SHANGHAI, which Oracle prints in upper case. Null if the text begins with none.
std::unique_ptr<icu::TimeZone> take_region(std::string& text) {
  if (text.find('/') == std::string::npos) return nullptr;
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::StringEnumeration> names(icu::TimeZone::createEnumeration(status));
  const std::size_t end = std::min(text.find(' ', 1), text.size());
  while (const char* name = names ? names->next(nullptr, status) : nullptr) {
    if (text.substr(0, end) != ' ' + plain_words(name)) continue;
    text.erase(0, end);
    return std::unique_ptr<icu::TimeZone>(icu::TimeZone::createTimeZone(name));
  }
  return nullptr;
}

std::vector<WallTime> instants_in(const icu::TimeZone& region, chrono::local_seconds time) {
  const auto offset_at = [&](Duration instant) {
    std::int32_t standard = 0;
    std::int32_t summer = 0;
    UErrorCode status = U_ZERO_ERROR;
    region.getOffset(chrono::duration<UDate, std::milli>(instant).count(), 0, standard, summer, status);
    return chrono::milliseconds(standard + summer);
  };
  const Duration wall = time.time_since_epoch();
  std::set<WallTime> instants;
  for (const auto offset : {offset_at(wall - chrono::days(1)), offset_at(wall + chrono::days(1))}) {
    if (offset_at(wall - offset) == offset) instants.emplace(wall - offset);
  }
  return {instants.begin(), instants.end()};
}

struct WrittenTime {
  std::string date;  // All the text but the rest of these.
  std::optional<chrono::seconds> clock{};
  std::optional<chrono::minutes> offset{};
  std::unique_ptr<icu::TimeZone> region{};
};

// The year follows the time in what `date` prints, so the date is gathered from both sides.
WrittenTime split_time(const std::string& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char before = at == 0 ? '\0' : text[at - 1];
    if (before != '\0' && before != ' ' && before != 'T') continue;
    std::string rest = text.substr(at);
    const std::optional<chrono::seconds> clock = take_clock(rest, before);
    if (!clock) continue;
    std::unique_ptr<icu::TimeZone> region = at == 0 ? nullptr : take_region(rest);
    const std::optional<chrono::minutes> offset = region ? std::nullopt : take_offset(rest);
    if (!rest.empty() && !rest.starts_with(' ')) break;
    return {plain_words(text.substr(0, at == 0 ? 0 : at - 1) + rest), clock, offset, std::move(region)};
  }
  return {text};
}

// "3 MONTHS AGO" goes by the calendar, whereas a month in a setting has a fixed length.
std::optional<chrono::days> calendar_span(std::string text, WallTime now) {
  const std::size_t digits = text.find_first_not_of(decimal_digits);
  if (digits == 0 || digits > 3) return std::nullopt;
  int months = std::stoi(text);
  text.erase(0, digits);
  if (take_word(text, "YEAR") || take_word(text, "YEARS")) {
    months *= 12;
  } else if (!take_word(text, "MONTH") && !take_word(text, "MONTHS")) {
    return std::nullopt;
  }
  if (text != " AGO" || months > 1200) return std::nullopt;
  const chrono::local_days today = chrono::floor<chrono::days>(local_time_of(now));
  chrono::year_month_day then = chrono::year_month_day(today) - chrono::months(months);
  if (!then.ok()) then = then.year() / then.month() / chrono::last;
  return today - chrono::local_days(then);
}

WallTime only_instant_of(const std::vector<WallTime>& instants, std::string_view written) {
  if (instants.empty()) {
    throw UsageError("", fmt::format("'{}' is no local time: the clocks were put forward over it", written),
                     "give a time before or after that hour, or add an offset such as +01:00");
  }
  if (instants.size() > 1) {
    throw UsageError("",
                     fmt::format("'{}' came twice in local time, since the clocks were put back", written),
                     fmt::format("write {} or {}", iso_time(instants[0]), iso_time(instants[1])));
  }
  return instants.front();
}

}  // namespace

ReadTime parse_time(std::string_view written, WallTime now) {
  const auto read_as = [&](WallTime time, std::string_view note = "") {
    return ReadTime{chrono::floor<chrono::seconds>(time),
                    fmt::format("'{}' is read as {}{}", written, iso_time(time), note)};
  };
  std::string text = plain_words(written);
  if (text == "NOW") return read_as(now);
  if (const auto span = calendar_span(text, now)) return read_as(now - *span);
  if (constexpr std::string_view ago = "ago"; text.ends_with(" AGO")) {
    // From the text as written, since the case of a unit matters.
    const std::size_t first = written.find_first_of(decimal_digits);
    const std::size_t end = written.find_last_of("oO") + 1 - ago.size();
    if (const auto span = first < end && std::isdigit(static_cast<unsigned char>(text.front())) != 0
                              ? parse_duration(written.substr(first, end - first))
                              : std::nullopt)
      return read_as(now - *span);
  }
  if (text.find_first_not_of(decimal_digits) == std::string::npos) {
    if (text.size() == 13)
      return read_as(WallTime(chrono::milliseconds(std::stoll(text))));  // As in our JSON.
    if (text.size() == 14) text.insert(8, "T");
  }
  const WrittenTime parts = split_time(text);
  std::optional<chrono::local_days> day = date_in(parts.date, written);
  if (parts.clock && !parts.region &&
      (parts.date.empty() || parts.date == "TODAY" || parts.date == "YESTERDAY")) {
    const Duration clock_now =
        parts.offset ? now.time_since_epoch() + *parts.offset : local_time_of(now).time_since_epoch();
    day = chrono::local_days(chrono::floor<chrono::days>(clock_now)) -
          chrono::days(parts.date == "YESTERDAY" ? 1 : 0);
  }
  if (!day) throw UsageError("", fmt::format("'{}' is not a time", written.substr(0, 100)), time_remedy);
  const chrono::local_seconds time = *day + parts.clock.value_or(chrono::seconds(0));
  if (parts.offset) return read_as(WallTime(time.time_since_epoch() - *parts.offset));
  if (parts.region) return read_as(only_instant_of(instants_in(*parts.region, time), written));
  return read_as(only_instant_of(instants_of(time), written), ", in this host's time zone");
}

chrono::local_days parse_date(std::string_view text) {
  if (const auto day = date_in(plain_words(text), text)) return *day;
  throw UsageError("", fmt::format("'{}' is not a date", text), R"(write it like "2027-01-31")");
}

std::optional<chrono::minutes> parse_time_of_day(std::string_view written) {
  std::string text = plain_words(written);
  if (text == "24:00") return chrono::hours(24);
  const std::optional<chrono::seconds> clock = take_clock(text, '\0');
  if (!clock || !text.empty() || *clock % chrono::minutes(1) != chrono::seconds(0)) return std::nullopt;
  return chrono::floor<chrono::minutes>(*clock);
}

}  // namespace redomirror::config
