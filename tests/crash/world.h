// What the parts of one schedule share.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "oracle/dictionary/catalog.h"
#include "tests/crash/history.h"
#include "tests/support/fake_clock.h"
#include "tests/support/fake_network.h"

namespace redomirror::crash {

// A broken promise. It is no std::exception, so that the code under test cannot swallow it.
struct Violation {
  std::string what;
};

using Tally = std::map<std::string, std::uint64_t>;  // How often each kind of thing happened.

// Something that a mirror once got wrong, put back in order to see the simulation find it.
enum class Flaw : std::uint8_t {
  none,
  table_known_by_name_alone,
  divergence_not_stored,
  left_behind_not_stored,
  ledger_outside_target,
  any_writer_let_in,
  added_schema_ignored,
  archives_taken_for_live_logs,
  marks_of_lanes_ignored,
};

// Another host's clocks run as ours do, but show other times.
class HostClock final : public Clock {
 public:
  explicit HostClock(const Clock& base) : base_(base) {}

  WallTime wall() const override { return base_.wall() + skew; }
  SteadyTime steady() const override { return base_.steady() + uptime; }

  Duration skew{};
  Duration uptime{};

 private:
  const Clock& base_;
};

struct World {
  World(std::uint64_t number, History& source, Tally& counts, Flaw put_back)
      : dice(number),
        has_lanes(number % 4 == 3),
        lane_dice(~number),
        history(source),
        tally(counts),
        flaw(put_back) {}

  Scn source_scn() const { return history.scn_after(logs.written) + logs.idle_scns; }
  Path first_dictionary() const {
    return filter.include.empty() ? history.dictionary() : history.dictionary_without_shop();
  }
  void write_up_to(std::size_t records) {
    for (; logs.written < std::min(records, history.record_count()); ++logs.written)
      history.stamp(logs.written, source_clock.wall());
    while (committed_at.size() < history.commits().size() &&
           history.commits()[committed_at.size()].scn <= source_scn())
      committed_at.push_back(clock.steady());
  }
  void switch_log() {
    logs.archived = logs.written;
    logs.switched_at = source_clock.wall();
  }

  Dice dice;
  const bool has_lanes;
  Dice lane_dice;
  History& history;
  Tally& tally;
  const Flaw flaw;
  test::FakeClock clock;
  test::FakeNetwork network{clock};
  HostClock source_clock{clock};  // The agent's too.
  Logs logs;
  std::vector<SteadyTime> committed_at;  // Of the history's commits so far.
  Duration set_back{};     // Stamps from before that may be read after a restart, when nobody knows of it.
  bool has_marks = false;  // Since either side last started.
  bool keeps_time = true;  // No clock has been set, and no message held up for long.
  FilterRules filter;      // The agent's file, as it is now.
  Scn later_start =
      0;  // Of a stream that began with the later dictionary, and so never brings what lies before.
  Scn oldest_undo = 0;
  bool source_is_down = false;
};

}  // namespace redomirror::crash
