#include "capture/captured_objects.h"

#include <gtest/gtest.h>

#include "base/scratch_directory.h"
#include "sim/database.h"

namespace redomirror {
namespace {

class CapturedObjectsTest : public testing::Test {
 protected:
  using Use = CapturedObject::Use;
  static constexpr std::uint32_t new_object = 900'000;

  CapturedObjectsTest() {
    sim::Database source(folder / "source", {});
    source.create_table({"APP.OLD", {sim::number("ID")}});
    source.finish();
    catalog = Catalog::load(source.dictionary_file(), {{"APP.*"}, {}});
    objects.emplace(catalog.get()).distrust_unknown_objects(slots);
  }

  OpenSlot& begin_creating(const std::string& owner, std::uint32_t object) {
    OpenSlot& slot = slots.begin(0, {1, static_cast<std::uint16_t>(slots.next_number()), 1}, 1, true);
    DdlStatement& statement = slots.statements_to_change(slot).emplace_back();
    statement.command = 1;
    statement.object = object;
    statement.login_user = statement.current_schema = statement.owner = owner;
    statement.name = "FRESH";
    statement.text = "CREATE TABLE " + owner + ".FRESH AS SELECT * FROM APP.OLD";
    return slot;
  }

  ScratchDirectory folder;
  std::unique_ptr<Catalog> catalog;
  OpenSlots slots;
  std::optional<CapturedObjects> objects;
};

TEST_F(CapturedObjectsTest, AnUnknownObjectStopsTravellingWhenItsStatementEnds) {
  const OpenSlot& slot = begin_creating("APP", new_object);
  EXPECT_EQ(objects->find(new_object).use, Use::undecided);
  EXPECT_EQ(objects->find(new_object).use, Use::undecided);
  EXPECT_FALSE(objects->is_known_as_ignored(new_object));
  slots.end(slot);
  EXPECT_EQ(objects->find(new_object).use, Use::ignored);
  EXPECT_TRUE(objects->is_known_as_ignored(new_object));
}

TEST_F(CapturedObjectsTest, AnUnnamedSegmentStopsTravellingWhenAStatementOutsideTheFilterBegins) {
  begin_creating("APP", new_object);
  EXPECT_EQ(objects->find(new_object + 1).use, Use::undecided);
  begin_creating("OTHER", new_object + 2);
  EXPECT_EQ(objects->find(new_object + 1).use, Use::ignored);
  EXPECT_EQ(objects->find(new_object).use, Use::undecided);
}

TEST_F(CapturedObjectsTest, NoObjectIsKnownAsIgnoredBeforeItIsLookedUp) {
  for (std::uint32_t object = 0; object < 5000; ++object) ASSERT_FALSE(objects->is_known_as_ignored(object));
}

}  // namespace
}  // namespace redomirror
