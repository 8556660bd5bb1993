#include "jobs/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/codec.h"
#include "base/local_time.h"
#include "config/times.h"
#include "journal/checkpoint_file.h"

namespace redomirror::jobs {
namespace {

namespace chrono = std::chrono;

constexpr std::uint32_t schedule_state_version = 1;
constexpr Duration failed_run_pause = chrono::minutes(5);
constexpr std::array<std::string_view, 7> weekday_names{"sunday",   "monday", "tuesday", "wednesday",
                                                        "thursday", "friday", "saturday"};

std::optional<chrono::local_days> read_date(const config::Section& plan, std::string_view key) {
  if (!plan.has(key)) return std::nullopt;
  const std::string text = plan.text(key);
  return plan.at(key, [&] { return config::parse_date(text); });
}

std::bitset<7> read_weekdays(const config::Section& plan) {
  std::bitset<7> days;
  for (std::string word : plan.words("weekdays")) {
    for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const auto* const day = std::ranges::find_if(
        weekday_names, [&](std::string_view name) { return word == name || word == name.substr(0, 3); });
    if (day == weekday_names.end())
      plan.fail("weekdays", fmt::format("'{}' is not a day", word), R"(write a list like ["mon", "fri"])");
    days.set(static_cast<std::size_t>(day - weekday_names.begin()));
  }
  if (days.none()) plan.fail("weekdays", "the list is empty", "leave it out to run on every day");
  return days;
}

void read_window(const config::Section& plan, Schedule& schedule) {
  const std::string text = plan.text("window");
  std::string plain = text;
  for (const std::string_view between : {"\u2013", "\u2014", "\uFF5E", "~", " to "}) {
    if (const std::size_t at = plain.find(between); at != std::string::npos)
      plain.replace(at, between.size(), "-");
  }
  const std::size_t dash = std::min(plain.find('-'), plain.size());
  const auto opens = config::parse_time_of_day(plain.substr(0, dash));
  const auto closes = config::parse_time_of_day(plain.substr(std::min(dash + 1, plain.size())));
  if (!opens || !closes || *opens == chrono::days(1)) {
    plan.fail("window", fmt::format("'{}' is not two times of day", text), R"(write it like "22:00-04:00")");
  }
  schedule.set_window(*opens, *closes);
}

}  // namespace

void Schedule::set_window(chrono::minutes opens, chrono::minutes closes) {
  window_opens = opens;
  window_lasts = closes > opens ? closes - opens : closes - opens + chrono::days(1);
}

std::optional<chrono::local_seconds> Schedule::slot_at(chrono::local_seconds now) const {
  const chrono::local_days day = chrono::floor<chrono::days>(now - window_opens);
  const chrono::seconds open_for = now - (day + window_opens);
  if (open_for >= window_lasts || !weekdays[chrono::weekday(day).c_encoding()] ||
      (first_day && day < *first_day) || (last_day && day > *last_day)) {
    return std::nullopt;
  }
  return now - open_for % every;
}

bool Schedule::is_open_at(WallTime time) const { return slot_at(local_time_of(time)).has_value(); }

std::optional<WallTime> Schedule::start_after(WallTime time) const {
  const chrono::local_seconds now = local_time_of(time);
  const chrono::local_days today = chrono::floor<chrono::days>(now - window_opens);
  const chrono::local_days from = std::max(today, first_day.value_or(today));
  for (chrono::local_days day = from; day <= from + chrono::weeks(1); day += chrono::days(1)) {
    const chrono::local_seconds opens = day + window_opens;
    const chrono::local_seconds start = now < opens ? opens : now - (now - opens) % every + every;
    if (start - opens >= window_lasts || !slot_at(start)) continue;
    const WallTime at_same_offset = chrono::floor<chrono::seconds>(time) + (start - now);
    // The clocks may change in between. A start that they skip comes after the jump.
    const WallTime corrected = at_same_offset + (start - local_time_of(at_same_offset));
    return local_time_of(corrected) < start ? at_same_offset : corrected;
  }
  return std::nullopt;
}

Duration Schedule::time_for_a_run() const {
  return overdue_after.value_or(std::min<Duration>(every, window_lasts));
}

Schedule read_schedule(const config::Section& plan) {
  Schedule schedule{read_date(plan, "start_date"), read_date(plan, "end_date")};
  if (schedule.first_day && schedule.last_day && *schedule.last_day < *schedule.first_day)
    plan.fail("end_date", "it is before start_date", "exchange the two");
  if (plan.has("weekdays")) schedule.weekdays = read_weekdays(plan);
  if (plan.has("window")) read_window(plan, schedule);
  if (const auto every = plan.duration("every")) {
    schedule.every = chrono::floor<chrono::seconds>(*every);
    if (schedule.every < chrono::seconds(1) || schedule.every > chrono::days(1))
      plan.fail("every", "it is not between a second and a day", "to run less often, choose weekdays");
  }
  if (const auto patience = plan.duration("overdue_after")) {
    if (*patience < chrono::seconds(1) || *patience > chrono::days(366))
      plan.fail("overdue_after", "it is not between a second and a year", R"(write it like "12h")");
    schedule.overdue_after = *patience;
  }
  return schedule;
}

Scheduler::Scheduler(Schedule schedule, Disk& disk, Path state_file, const Clock& clock)
    : schedule_(schedule), disk_(disk), state_file_(std::move(state_file)), clock_(clock) {
  if (const auto file = journal::read_checkpoint_if_intact(disk, state_file_, schedule_state_version)) {
    Decoder in(file->content.bytes(), "the state of a plan");
    served_ = chrono::local_seconds(chrono::seconds(in.signed_number()));
  }
}

std::optional<chrono::local_seconds> Scheduler::due_slot() {
  const chrono::local_seconds now = local_time_of(clock_.wall());
  // A clock that was once far ahead must not silence the plan until it gets there again.
  if (served_ && *served_ > now + chrono::days(1)) served_.reset();
  const std::optional<chrono::local_seconds> slot = schedule_.slot_at(now);
  return slot <= served_ || (slot == failed_ && clock_.steady() < retry_at_) ? std::nullopt : slot;
}

bool Scheduler::run_if_due(const std::function<void()>& run) {
  const std::optional<chrono::local_seconds> slot = due_slot();
  if (!slot) return false;
  try {
    run();
  } catch (...) {
    failed_ = slot;
    retry_at_ = clock_.steady() + failed_run_pause;
    throw;
  }
  served_ = slot;
  ByteBuffer content;
  Encoder(content).signed_number(slot->time_since_epoch().count());
  disk_.create_directories(state_file_.parent_path());
  journal::write_checkpoint(disk_, state_file_, schedule_state_version, content.bytes());
  return true;
}

}  // namespace redomirror::jobs
