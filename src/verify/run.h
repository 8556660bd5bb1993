// One comparison or repair of a mirror: what it has found, and what is left to do.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/codec.h"
#include "compare/key_bounds.h"
#include "compare/tally.h"
#include "model/ids.h"

namespace redomirror::verify {

// The values of all enums here are stored.
struct TableResult {
  enum class State : std::uint8_t { pending, equal, different, repaired, skipped, failed };

  std::uint32_t object = 0;
  std::string name;
  State state = State::pending;
  std::string note{};
  std::vector<std::string> columns_left_out{};
  Scn scn = 0;             // Of the range that was compared last.
  std::uint64_t rows = 0;  // The source's.
  std::uint64_t missing = 0;
  std::uint64_t extra = 0;
  std::uint64_t changed = 0;
  std::uint64_t unlisted = 0;   // At least so many more differ, in ranges that had too many to list.
  std::uint64_t remaining = 0;  // Of all these, the ones that were not repaired.

  std::string cut_by{};  // The key that the bounds are values of.
  std::vector<KeyBounds> to_compare{KeyBounds()};
  std::vector<KeyBounds> differing{};

  std::uint64_t schema_differences = 0;     // What the target should have by now, and has not.
  std::vector<std::string> schema_notes{};  // Those, and what it never gets.

  bool has_work_left() const { return remaining > 0 || schema_differences > 0; }
  std::uint64_t differences() const { return missing + extra + changed + unlisted; }
  bool is_finished() const {
    return state == State::equal || state == State::different || state == State::repaired;
  }
};

struct NotedRow {
  std::string table;
  compare::Difference::Kind kind = compare::Difference::Kind::missing;
  std::string label;
};

struct Run {
  enum class Origin : std::uint8_t { manual, schedule, repair };
  enum class State : std::uint8_t { running, equal, different, repaired, incomplete, cancelled, failed };
  static constexpr std::size_t most_noted_rows = 1000;

  std::uint64_t id = 0;
  Origin origin = Origin::manual;
  State state = State::running;
  bool keeps_to_window = false;
  std::vector<std::string> patterns{};  // None means all tables.
  std::uint64_t rate = 0;               // Bytes of rows read a second; 0 is no limit.
  std::int64_t begun_ms = 0;
  std::int64_t finished_ms = 0;
  std::string progress{};
  std::string problem{};
  bool has_tables = false;  // They are listed at the first meeting with apply.
  std::vector<TableResult> tables{};
  std::vector<NotedRow> noted_rows{};
  // Each table's revision in the ledger when the comparison began, or after its own last repair; absent if 0.
  std::map<std::string, std::uint64_t> divergences{};
  std::uint64_t bytes_read = 0;  // Of the source's rows.
  std::uint64_t link_bytes = 0;
  std::uint64_t longest_hold_ms = 0;
  // Not stored: the equal tables of an older run, which History leaves on disk.
  std::size_t unloaded_tables = 0;
  std::uint64_t unloaded_rows = 0;

  bool repairs() const { return origin == Origin::repair; }
  bool has_work_left() const;  // For a repair.
  bool can_resume() const { return state == State::cancelled || state == State::failed; }
  std::uint64_t total(std::uint64_t TableResult::*count) const;
  std::uint64_t differences() const;
};

// Where columns were left out, "equal" and "repaired" would say too much, so it is "partly_compared".
std::string_view state_name(const TableResult& table);
std::string_view state_name(const Run& run);
std::string_view to_string(Run::Origin origin);
std::string_view to_string(compare::Difference::Kind kind);

// The differences that stand. A repair knows that only of the tables that it has finished.
std::optional<std::uint64_t> rows_left(const Run& run, const TableResult& table);
std::optional<std::uint64_t> rows_left(const Run& run);

// Of a run that has been through all its tables.
Run::State verdict_of(const Run& run);
// What a repair would do, a line for each table.
std::vector<std::string> repair_plan(const Run& run);
// A run over the ranges in which `compared` left differences.
Run repair_of(const Run& compared);

void encode(Encoder& out, const Run& run);
void decode(Decoder& in, Run& run, std::uint32_t version);

}  // namespace redomirror::verify
