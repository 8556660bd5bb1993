#include "config/times.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/local_time.h"
#include "tests/support/time_zone.h"

namespace redomirror::config {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr WallTime test_now = std::chrono::sys_days(2026y / 12 / 30) + 20h + 23min;  // 04:23 in China.

std::string in_utc(const std::string& text) {
  try {
    return utc_time(parse_time(text, test_now).time);
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST(TimesTest, MonthsAgoGoByTheCalendar) {
  const test::InTimeZone zone(test::china);
  EXPECT_EQ(in_utc("1 month ago"), in_utc("2026-11-30 04:23"));
  EXPECT_EQ(in_utc("2 months ago"), in_utc("2026-10-31 04:23"));
  EXPECT_EQ(in_utc("1 year ago"), in_utc("2025-12-31 04:23"));
}

TEST(TimesTest, TheUsualSpellingsMeanTheSameInstant) {
  const test::InTimeZone zone(test::china);
  for (const char* text : {"2026-12-31T04:13:00+08:00",
                           "2026-12-31 04:13:00 +08:00",
                           "2026-12-31T04:13:00.250+08:00",
                           "2026-12-30T20:13:00Z",
                           "2026-12-30t20:13z",
                           "2026-12-30 20:13 UTC",
                           "2026-12-30 15:13-05",
                           "2026-12-31 01:58 +0545",
                           "2026-12-31 4:13 UTC+8",
                           "20261230T201300Z",
                           "20261231041300",
                           "1798661580000",
                           "2026-12-31T04:13:00",
                           " 2026-12-31  4:13\r\n",
                           "'2026/12/31 04:13'",
                           "31-DEC-2026 4:13",
                           "31-dec-26 04.13.00.000000 AM",
                           "30-DEC-26 08.13.00 PM +00:00",
                           "30-DEC-26 03.13.00.000000 PM AMERICA/NEW_YORK",
                           "2026-12-31 05:13 Asia/Tokyo",
                           "31 December 2026 04:13",
                           "Dec 31, 2026 4:13 am",
                           "31.12.2026 04:13",
                           "12/31/2026 4:13",
                           "31/12/2026 4:13",
                           "2026年12月31日4：13",
                           "Thu Dec 31 04:13:00 CST 2026",
                           "Thu Dec 31 04:13:00 2026",
                           "Wed, 30 Dec 2026 20:13:00 +0000",
                           "4:13",
                           "today 04:13",
                           "20:13Z",
                           "10 minutes ago",
                           "10m ago",
                           "9 min 60 s AGO"})
    EXPECT_EQ(in_utc(text), "2026-12-30T20:13:00Z") << text;
  EXPECT_EQ(in_utc("yesterday 12:05 am"), "2026-12-29T16:05:00Z");
  EXPECT_EQ(in_utc("2026-12-31"), "2026-12-30T16:00:00Z");
  EXPECT_EQ(in_utc("now"), "2026-12-30T20:23:00Z");
  EXPECT_EQ(parse_time("31-DEC-2026 4:13", test_now).reading,
            "'31-DEC-2026 4:13' is read as 2026-12-31T04:13:00+08:00, in this host's time zone");
}

TEST(TimesTest, ARegionHasItsOwnSummerTime) {
  EXPECT_EQ(in_utc("2026-07-01 12:00 Europe/Berlin"), "2026-07-01T10:00:00Z");
  EXPECT_THAT(in_utc("2026-10-25 02:30 Europe/Berlin"), HasSubstr("came twice"));
  EXPECT_THAT(in_utc("2026-03-29 02:30 Europe/Berlin"), HasSubstr("put forward"));
  EXPECT_THAT(in_utc("2026-07-01 12:00 Europe/Berln"), HasSubstr("is not a time"));
}

TEST(TimesTest, WhatIsNoTimeOrCouldBeTwoIsRefused) {
  const test::InTimeZone zone(test::china);
  for (const char* text :
       {"", "yesterday", "2026-02-30 00:00", "2026-12-31 24:30", "2026-12-31 04:13:61", "2026-12-31 04:13:99",
        "2026-12-31 13:13 PM", "2026-12-31 04:13 EST", "26-12-31 4:13", "2026-12-31 04:13+99",
        "2026-12-31 04", "10.12.26", "2267707", "10 ago", "-5m ago"})
    EXPECT_THAT(in_utc(text), HasSubstr("is not a time")) << text;
  EXPECT_THAT(in_utc("4:13" + std::string(100'000, ' ') + "PM"), HasSubstr("is not a time"));
  EXPECT_THAT(in_utc("01/02/2026 4:13"), HasSubstr("does not tell the day from the month"));
}

TEST(TimesTest, TheHoursThatDaylightSavingRepeatsOrSkipsNeedAnOffset) {
  const test::InTimeZone zone(test::central_europe);
  EXPECT_THAT(in_utc("2026-10-25 02:30"),
              HasSubstr("2026-10-25T02:30:00+02:00 or 2026-10-25T02:30:00+01:00"));
  EXPECT_THAT(in_utc("2026-03-29 02:30"), HasSubstr("put forward"));
  EXPECT_EQ(in_utc("2026-03-29 01:59"), "2026-03-29T00:59:00Z");
  EXPECT_EQ(in_utc("2026-03-29 03:00"), "2026-03-29T01:00:00Z");
  EXPECT_EQ(in_utc("2026-10-25 03:00"), "2026-10-25T02:00:00Z");
}

TEST(TimesTest, WhatIsPrintedInAnyZoneIsReadBack) {
  for (const char* name : {test::china, test::central_europe, "NST3:30", "NPT-5:45", "UTC0"}) {
    const test::InTimeZone zone(name);
    const WallTime first = std::chrono::sys_days(2026y / 10 / 24) + 7s;
    for (WallTime time = first; time < first + 48h; time += 29min)
      ASSERT_EQ(parse_time(iso_time(time), test_now).time, time) << iso_time(time);
  }
  const test::InTimeZone zone("NST3:30");
  EXPECT_EQ(iso_time(test_now), "2026-12-30T16:53:00-03:30");
}

}  // namespace
}  // namespace redomirror::config
