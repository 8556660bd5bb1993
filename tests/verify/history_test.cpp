#include "verify/history.h"

#include <gtest/gtest.h>

#include "base/field_codec.h"
#include "base/scratch_directory.h"
#include "journal/checkpoint_file.h"

namespace redomirror::verify {
namespace {

// The fields are those of version 1, in its order.
TEST(VerifyHistoryTest, ARunOfVersion1OpensAndCanStillBeRepaired) {
  using Count = std::uint64_t;
  using Texts = std::vector<std::string>;
  ByteBuffer content;
  Encoder out(content);
  write_fields(out, Count{7}, verify::Run::Origin::manual, verify::Run::State::different, false, Texts(),
               Count{0}, std::int64_t{1000}, std::int64_t{2000}, std::string(), std::string(), true,
               Count{1});
  write_fields(out, std::uint32_t{90}, std::string("SHOP.ITEMS"), TableResult::State::different,
               std::string(), Texts(), Scn{500}, Count{10}, Count{2}, Count{0}, Count{0}, Count{0}, Count{2},
               std::string(), Texts(), Texts());
  write_fields(out, Texts(), Texts(), Count{640}, Count{64}, Count{3});
  const ScratchDirectory folder;
  journal::write_checkpoint(real_disk(), folder / "7", 1, content.bytes());

  const History history(real_disk(), folder.path(), {});
  const verify::Run& run = history.runs().at(7);
  EXPECT_EQ(run.longest_hold_ms, 3);
  EXPECT_EQ(repair_plan(run), Texts{"SHOP.ITEMS: insert 2"});
}

TEST(VerifyHistoryTest, OlderRunsLeaveTheirEqualTablesOnDiskAndStillAnswerEarlierTrouble) {
  const auto run_with = [](std::uint32_t differing) {
    verify::Run run{.state = verify::Run::State::different, .patterns = {"SHOP.*"}, .has_tables = true};
    for (std::uint32_t object = 1; object <= 300; ++object) {
      run.tables.push_back(
          {.object = object,
           .name = "SHOP.T" + std::to_string(object),
           .state = object == differing ? TableResult::State::different : TableResult::State::equal,
           .rows = 2,
           .remaining = object == differing ? 1U : 0U});
    }
    return run;
  };
  const ScratchDirectory folder;
  History written(real_disk(), folder.path());
  written.add(run_with(7));
  written.add(run_with(9));
  written.add({.state = verify::Run::State::cancelled});
  History read(real_disk(), folder.path());
  for (const History* history : {&written, &read}) {
    const verify::Run& second = history->runs().at(2);
    EXPECT_EQ(second.tables.size(), 2U);
    EXPECT_EQ(second.total(&TableResult::rows) + second.unloaded_rows, 600U);
    EXPECT_EQ(history->load(2).tables.size(), 300U);
    EXPECT_EQ(history->trouble().value().where(), "SHOP.T9");
  }
}

}  // namespace
}  // namespace redomirror::verify
