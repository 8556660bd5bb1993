#include "base/error.h"

#include <gtest/gtest.h>

namespace redomirror {
namespace {

TEST(Error, NamesEachPlaceOnce) {
  const Error error("table APP.ITEMS, column NOTE", "it is too long", "");
  EXPECT_EQ(error.within("table APP.ITEMS").where(), "table APP.ITEMS, column NOTE");
  EXPECT_EQ(error.within("table APP.ITEM").where(), "table APP.ITEM, table APP.ITEMS, column NOTE");
}

}  // namespace
}  // namespace redomirror
