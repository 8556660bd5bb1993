// A simulated source that SQL can read, with a store to copy it into.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>

#include "base/log.h"
#include "base/scratch_directory.h"
#include "mirror/loader.h"
#include "mirror/snapshot_load.h"
#include "sim/flashback/flashback.h"
#include "sim/model/compare.h"
#include "snapshots/take.h"
#include "source/oracle_reader.h"
#include "source/remote.h"
#include "targets/target_factory.h"
#include "tests/support/fake_clock.h"
#include "tests/support/paths.h"

namespace redomirror::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

inline Path driver_folder() { return program_path("redomirror").parent_path(); }

// The whole text of the Error that `action` throws; empty if it throws none.
template <class Action>
std::string failure_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

struct ReadableSource {
  explicit ReadableSource(const sim::Options& options = {}) : database(folder.path(), options) {
    set_log_level(LogLevel::error);
  }

  sim::Table& create_orders(int rows) {
    sim::Table& orders =
        database.create_table({"SHOP.ORDERS", {sim::number("ID").primary_key(), sim::varchar2("NOTE", 500)}});
    auto filling = database.begin();
    for (int id = 1; id <= rows; ++id) filling.insert(orders, {id, random.letters(400)});
    filling.commit();
    return orders;
  }

  // After the last create_table(). Requests go the way that they take across the link.
  void open(source::ReaderSettings settings = {}) {
    if (!flashback) flashback.emplace(database, folder / "source.db");
    settings.address = address();
    settings.work_directory = folder / "work";
    for (const auto& [user, number] : database.catalog().users()) settings.schemas.push_back(user);
    service.reset();
    local = source::oracle_reader(settings);
    service.emplace(*local);
  }

  OracleAddress address() const { return parse_oracle_url("", flashback.value().url(driver_folder())); }

  std::string take(snapshots::TakeOptions options = {}) { return take_into(store, std::move(options)); }
  std::string take_into(const snapshots::Store& into, snapshots::TakeOptions options = {}) {
    options.clock = &clock;
    options.limits = {.parallel = readers, .part_bytes = 16 << 10};
    return take_snapshot(*reader, into, options);
  }

  std::vector<std::string> load_and_compare(const std::string& name, const sim::State& expected,
                                            const mirror::SnapshotLoadOptions& options = {}) const {
    load_snapshot(store.open(name), *make_target("sqlite:" + copy.string(), {}), options);
    return sim::differences(expected, copy);
  }

  ScratchDirectory folder;
  sim::Database database;
  sim::Random random{1};
  std::optional<sim::Flashback> flashback;
  std::unique_ptr<source::Reader> local;
  std::optional<source::ReaderService> service;
  std::unique_ptr<source::Reader> reader =
      source::remote_reader([this](std::string_view request) { return service.value().answer(request); });
  FakeClock clock;
  unsigned readers = 2;
  snapshots::Store store{real_disk(), folder / "store"};
  Path copy = folder / "copy.db";
};

}  // namespace redomirror::test
