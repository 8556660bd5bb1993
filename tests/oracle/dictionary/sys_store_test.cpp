#include "oracle/dictionary/sys_store.h"

#include <gmock/gmock.h>

namespace redomirror::test {
namespace {

using dictionary::SysTable;

TEST(SysStoreTest, RowsOfNeighbouringKeysStayApartAndInTheOrderOfTheirArrival) {
  dictionary::SysStore store;
  const auto put = [&](dictionary::SysRowAddress address, int key, const std::string& text) {
    store.put(SysTable::col, {address, {dictionary::integer_cell(key), "", text, ""}});
  };
  const auto texts_of = [&](std::uint32_t key) {
    std::vector<std::string> texts;
    for (const dictionary::SysRow& row : store.rows(SysTable::col, key)) texts.push_back(row.text(2));
    return texts;
  };
  const std::string long_text(20'000, 'x');
  put(9, 65, "first");
  put(8, 64, "other");
  put(7, 63, "far");
  put(6, 65, long_text);
  put(5, 66, "moves");
  put(5, 65, "moved");
  store.erase(SysTable::col, 7);

  EXPECT_THAT(store.keys(SysTable::col), testing::ElementsAre(64, 65));
  EXPECT_THAT(texts_of(65), testing::ElementsAre("first", long_text, "moved"));
  EXPECT_THAT(texts_of(66), testing::IsEmpty());
  EXPECT_EQ(store.at(SysTable::col, 7), nullptr);
  EXPECT_THAT(store.at(SysTable::col, 8)->cells(4), testing::ElementsAre("@", "", "other", ""));
  const dictionary::SysStore copy = store;
  store.erase_all(SysTable::col, 65);
  EXPECT_THAT(store.keys(SysTable::col), testing::ElementsAre(64));
  EXPECT_EQ(copy.at(SysTable::col, 6)->text(2), long_text);
}

}  // namespace
}  // namespace redomirror::test
