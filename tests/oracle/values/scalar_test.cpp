#include <limits>

#include "base/confidential.h"
#include "oracle/values/floats.h"
#include "oracle/values/hex.h"
#include "oracle/values/interval.h"
#include "tests/oracle/values/value_text.h"

namespace redomirror::test {
namespace {

std::string number_text(std::string_view hex) { return value_text(ColumnType::number, hex); }
std::string time_text(std::string_view hex) { return value_text(ColumnType::timestamp, hex); }
std::string zoned_text(std::string_view hex, const DatabaseInfo& database = {}) {
  return value_text(ColumnType::timestamp_zone, hex, 0, ValueContext(database));
}

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(NumberValueTest, IsAPlainExactDecimal) {
  EXPECT_EQ(number_text("80"), "0");
  EXPECT_EQ(number_text("c108"), "7");
  EXPECT_EQ(number_text("c10b"), "10");
  EXPECT_EQ(number_text("c302"), "10000");
  EXPECT_EQ(number_text("c3020102"), "10001");
  EXPECT_EQ(number_text("c10233"), "1.5");
  EXPECT_EQ(number_text("c202182e"), "123.45");
  EXPECT_EQ(number_text("c002"), "0.01");
  EXPECT_EQ(number_text("bf0b"), "0.001");
  EXPECT_EQ(number_text("3f3366"), "-0.5");
  EXPECT_EQ(number_text("3d644e3866"), "-123.45");
  EXPECT_EQ(number_text("3c6466"), "-10000");
}

TEST(NumberValueTest, KeepsEveryDigitAtTheLimits) {
  EXPECT_EQ(number_text("8002"), "0." + repeated("0", 129) + "1");
  EXPECT_EQ(number_text("ff" + repeated("64", 20)), repeated("9", 40) + repeated("0", 86));
  EXPECT_EQ(number_text("2b" + repeated("02", 20)), "-" + repeated("9", 40));
  EXPECT_EQ(number_text("7f" + repeated("02", 20)), "-0." + repeated("0", 128) + repeated("9", 40));
  EXPECT_EQ(number_text("ff65"), "Infinity");
  EXPECT_EQ(number_text("00"), "-Infinity");
}

TEST(NumberValueTest, ZerosThatAClientStoredAreDropped) {
  EXPECT_EQ(number_text("c10201"), "1");
  EXPECT_EQ(number_text("c20106"), "5");
  EXPECT_EQ(number_text("c101"), "0");
}

TEST(NumberValueTest, ImpossibleBytesAreRefused) {
  EXPECT_THAT([] { number_text("c10200"); },
              refused_with(confidential("c10200") + " are not a valid NUMBER"));
  EXPECT_THAT([] { number_text("c165"); }, refused_with("digit is out of range"));
  EXPECT_THAT([] { number_text("3e64"); }, refused_with("end mark"));
  EXPECT_THAT([] { number_text("c1" + repeated("02", 21)); }, refused_with("more than 40 digits"));
}

TEST(NumberValueTest, GivesDigitsAndExponentForBinding) {
  const Decimal small = decode_number(from_hex("3e643366"));
  EXPECT_TRUE(small.negative);
  EXPECT_EQ(small.digits(), "15");
  EXPECT_EQ(small.exponent, -1);
  const Decimal large = decode_number(from_hex("c40b"));
  EXPECT_EQ(large.digits(), "1");
  EXPECT_EQ(large.exponent, 7);
}

TEST(NumberValueTest, IsAnIntegerOnlyWhenItFitsExactly) {
  EXPECT_EQ(decode_integer(from_hex("80")), 0);
  EXPECT_EQ(decode_integer(from_hex("c302")), 10000);
  EXPECT_EQ(decode_integer(from_hex("ca0a1722490445374e3b08")), std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(decode_integer(from_hex("355c4f441d62212f182b5d66")), std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(decode_integer(from_hex("ca0a1722490445374e3b09")), std::nullopt);
  EXPECT_EQ(decode_integer(from_hex("c10233")), std::nullopt);
  EXPECT_EQ(decode_integer(from_hex("c033")), std::nullopt);
}

TEST(FloatValueTest, SpecialAndSubnormalValuesSurvive) {
  EXPECT_EQ(value_text(ColumnType::binary_float, "407fffff"), "-1");
  EXPECT_EQ(value_text(ColumnType::binary_float, "80000001"), "1e-45");
  EXPECT_EQ(value_text(ColumnType::binary_float, "7fffffff"), "-0");
  EXPECT_EQ(value_text(ColumnType::binary_float, "ffc00000"), "NaN");
  EXPECT_EQ(value_text(ColumnType::binary_float, "007fffff"), "-Infinity");
  EXPECT_EQ(value_text(ColumnType::binary_double, "fff0000000000000"), "Infinity");
  EXPECT_EQ(decode_double(from_hex("8000000000000001")), std::numeric_limits<double>::denorm_min());
  EXPECT_THAT([] { decode_double(from_hex("80000000")); }, refused_with("size is wrong"));
}

TEST(DateValueTest, KeepsItsFieldsOverOraclesWholeRange) {
  EXPECT_EQ(time_text("35580101010101"), "-4712-01-01T00:00:00");
  EXPECT_EQ(time_text("64630c1f183c3c"), "-0001-12-31T23:59:59");
  EXPECT_EQ(time_text("c7c70c1f183c3c3b9ac9ff"), "9999-12-31T23:59:59.999999999");
  EXPECT_EQ(time_text("7864021d01010100000001"), "2000-02-29T00:00:00.000000001");
  EXPECT_EQ(time_text("7864021d01010100000000"), "2000-02-29T00:00:00");
}

TEST(DateValueTest, AnInvalidDateShowsItsBytesAndHasANearestOne) {
  for (const auto& [hex, nearest] :
       std::vector<std::pair<std::string, std::string>>{{"7764021d010101", "1900-02-28T00:00:00"},
                                                        {"78640d01010101", "2000-12-01T00:00:00"},
                                                        {"78640101190101", "2000-01-01T23:00:00"},
                                                        {"786401010101013b9aca00", "2000-01-01T00:00:00"},
                                                        {"64640101010101", "0001-01-01T00:00:00"},
                                                        {"00000000000000", "0001-01-01T00:00:00"},
                                                        {"ffffffffffffff", "9999-12-31T23:59:59"}}) {
    EXPECT_EQ(time_text(hex), "invalid date " + hex);
    EXPECT_EQ(time_text(to_hex(as_bytes(nearest_valid_date(from_hex(hex))))), nearest);
  }
  EXPECT_THAT([&] { time_text("7864"); }, refused_with("not a valid DATE"));
}

TEST(DateValueTest, ShortcutAgreesWithTheDecoderOnEveryValueOfEveryByte) {
  const auto outcome = [](const auto& write) -> std::string {
    std::array<char, max_date_time_text> text{};
    try {
      const std::string written(text.data(), write(text.data()));
      return written.starts_with("invalid date") ? "refused" : written;
    } catch (const Error&) {
      return "refused";
    }
  };
  for (const char* usual : {"787b021c0c2223", "787c041e183c3c3b9ac9ff"}) {
    for (std::size_t at = 0; at < from_hex(usual).size(); ++at) {
      for (unsigned byte = 0; byte <= UINT8_MAX; ++byte) {
        std::vector<std::uint8_t> stored = from_hex(usual);
        stored[at] = static_cast<std::uint8_t>(byte);
        EXPECT_EQ(outcome([&](char* out) { return write_stored_date_time(out, stored); }),
                  outcome([&](char* out) { return write_date_time(out, decode_date_time(stored)); }));
      }
    }
  }
}

TEST(DateValueTest, TellsATargetWhatTheGregorianCalendarLacks) {
  EXPECT_FALSE(exists_in_gregorian(decode_date_time(from_hex("7364021d010101"))));
  EXPECT_TRUE(exists_in_gregorian(decode_date_time(from_hex("7464021d010101"))));
  EXPECT_EQ(gregorian_epoch_seconds(decode_date_time(from_hex("77a90c1f183c3c"))), -1);
}

TEST(ZonedValueTest, IsLocalTimeWithItsOffset) {
  EXPECT_EQ(zoned_text("78780c1f150101 00000000 1c3c"), "2021-01-01T04:00:00+08:00");
  EXPECT_EQ(zoned_text("78780301010101 00000005 111e"), "2020-02-29T20:30:00.000000005-03:30");
  EXPECT_EQ(zoned_text("73b60a0f010101 00000000 133c"), "1582-10-04T23:00:00-01:00");
  EXPECT_EQ(zoned_text("64650101010101 00000000 133c"), "-0001-12-31T23:00:00-01:00");
  EXPECT_EQ(zoned_text("c8640101010101 00000000 133c"), "9999-12-31T23:00:00-01:00");
}

TEST(ZonedValueTest, RegionFollowsDaylightSavingAndAnUnknownOneClaimsNoOffset) {
  EXPECT_EQ(zoned_text("787901010d0101 00000000 8190"), "2021-01-01T07:00:00-05:00");
  EXPECT_EQ(zoned_text("787907010d0101 00000000 8190"), "2021-07-01T08:00:00-04:00");
  EXPECT_EQ(zoned_text("787907010d0101 00000000 8fa0"), "2021-07-01T12:00:00-00:00");
  DatabaseInfo database;
  database.zone_regions = {{1000, "Asia/Kolkata"}, {1001, "No/Where"}};
  EXPECT_EQ(zoned_text("787907010d0101 00000000 8fa0", database), "2021-07-01T17:30:00+05:30");
}

TEST(ZonedValueTest, LocalZoneValueTakesTheDatabasesZone) {
  const auto in_zone = [](const char* zone) {
    DatabaseInfo database;
    database.time_zone = zone;
    return value_text(ColumnType::timestamp_local_zone, "787907010d0101", 0, ValueContext(database));
  };
  EXPECT_EQ(in_zone("-03:30"), "2021-07-01T12:00:00-03:30");
  EXPECT_EQ(in_zone("Europe/Berlin"), "2021-07-01T12:00:00+02:00");
  EXPECT_EQ(in_zone(""), "2021-07-01T12:00:00");
  EXPECT_THAT([&] { in_zone("Mars/Olympus"); }, refused_with("'Mars/Olympus' is unknown"));
}

TEST(IntervalValueTest, IsAnIsoDurationWithTheSignInFront) {
  EXPECT_EQ(value_text(ColumnType::interval_year_month, "800000023f"), "P2Y3M");
  EXPECT_EQ(value_text(ColumnType::interval_year_month, "8000000037"), "-P0Y5M");
  EXPECT_EQ(value_text(ColumnType::interval_day_second, "800000044148469dcd6500"), "P4DT5H12M10.500000000S");
  EXPECT_EQ(value_text(ColumnType::interval_day_second, "800000003c3c3c62329b00"), "-P0DT0H0M0.500000000S");
  EXPECT_EQ(value_text(ColumnType::interval_day_second, "bb9ac9ff53777780000000"), "P999999999DT23H59M59S");
  EXPECT_THAT([] { decode_year_month(from_hex("8000000237")); }, refused_with("differs in sign"));
}

TEST(OtherValueTest, RowidsBooleansAndRawHaveTheirUsualText) {
  EXPECT_EQ(value_text(ColumnType::rowid, "00000001 00400002 0003"), "AAAAABAABAAAAACAAD");
  EXPECT_EQ(value_text(ColumnType::urowid, "01 00000001 0001 00000002 0003"), "AAAAABAABAAAAACAAD");
  EXPECT_EQ(value_text(ColumnType::urowid, "02 666f6f62"), "*Zm9vYg");
  EXPECT_EQ(value_text(ColumnType::boolean, "01"), "true");
  EXPECT_EQ(value_text(ColumnType::raw, "0123456789ABCDEF00FF1A"), "0123456789abcdef00ff1a");
  EXPECT_THAT([] { value_text(ColumnType::boolean, "02"); }, refused_with("BOOLEAN"));
  EXPECT_THAT([] { value_text(ColumnType{121}, "02"); }, refused_with("type 121 is not supported"));
}

TEST(HexTest, BytesOfAnyLengthComeOutInOrder) {
  std::string bytes;
  std::string expected;
  for (unsigned byte = 0; byte < 300; ++byte) {
    std::string text(expected.size(), '?');
    ASSERT_EQ(write_hex(text.data(), as_bytes(bytes)), text.data() + text.size());
    ASSERT_EQ(text, expected);
    bytes += static_cast<char>(byte * 7);
    expected += {"0123456789abcdef"[byte * 7 / 16 % 16], "0123456789abcdef"[byte * 7 % 16]};
  }
}

}  // namespace
}  // namespace redomirror::test
