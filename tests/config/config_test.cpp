#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <string>

#include "config/section.h"
#include "config/text_file.h"
#include "config/units.h"

namespace redomirror::config {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Section file_of(const std::string& text) { return Section::parse(text, "/etc/mirror/a.toml"); }

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(UnitsTest, SizesNeedAUnitAndCountInPowersOf1024) {
  EXPECT_EQ(parse_size("512MB"), 512U << 20U);
  EXPECT_EQ(parse_size(" 1.5 gib "), 3U << 29U);
  EXPECT_EQ(parse_size("0"), 0U);
  for (const char* wrong : {"", "10", "GB", "-1GB", "1,5GB", "1GB2", "1e3KB", "99999999TB", "nan GB"}) {
    EXPECT_EQ(parse_size(wrong), std::nullopt) << wrong;
  }
}

TEST(UnitsTest, DurationsAddUpTheirParts) {
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("7 days"), 168h);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1H30M"), 90min);
  EXPECT_EQ(parse_duration("1 month"), 31 * 24h);
  EXPECT_EQ(parse_duration("1小时30分钟"), 90min);
  EXPECT_EQ(parse_duration("1 个月"), 31 * 24h);
  EXPECT_EQ(parse_duration("2 Years"), 732 * 24h);
  for (const char* wrong : {"", "24", "1h30", "h", "-5s", "3M", "1M 15d", "99999999w"}) {
    EXPECT_EQ(parse_duration(wrong), std::nullopt) << wrong;
  }
}

TEST(UnitsTest, ARateInBitsIsNotTakenForBytes) {
  for (const char* typed : {"10MB/s", "10 MB / sec ", "10MBps", "10M/S"})
    EXPECT_EQ(parse_rate(typed), 10U << 20U) << typed;
  for (const char* wrong : {"10MB/min", "10MB/", "10Mb", "10 Mb/s", "10Mbps", "1Gbit"})
    EXPECT_EQ(parse_rate(wrong), std::nullopt) << wrong;
}

TEST(DottedKeyTest, ManyPartsAreRefusedWhileDotsInTextAreNot) {
  for (const std::string part : {"a.", R"("a,\"".)", "'='. "}) {
    std::string key;
    for (int count = 0; count < 200'000; ++count) key += part;
    for (const std::string& line : {key + "a = 1", "[" + key + "a]", "b = {" + key + "a = 1}"}) {
      EXPECT_THAT(refusal_of([&] { file_of("c = \"\"\"it's \"\"\"\" # '\n" + line); }),
                  HasSubstr("line 2: a key has too many dots"));
    }
  }
  const std::string dots(100, '.');
  EXPECT_EQ(file_of("# " + dots + "\na = ''\nb = \"\\\"" + dots + "\"").text("b"), '"' + dots);
}

TEST(TextFileTest, FilesSavedOnWindowsReadLikePlainOnes) {
  const std::string plain = "a=\"\u8BA2\"\n";
  EXPECT_EQ(normalise_text("\xEF\xBB\xBF"
                           "a=\"\u8BA2\"\r\n\x1A",
                           "f"),
            plain);
  EXPECT_EQ(normalise_text("\xFF\xFE"
                           "a\0=\0\"\0\xA2\x8B\"\0\r\0\n\0"s,
                           "f"),
            plain);
  EXPECT_EQ(normalise_text("\0a\0=\0\"\x8B\xA2\0\"\0\r"s, "f"), plain);
}

TEST(TextFileTest, APasswordKeepsItsBytesHoweverShortOrOddlyEncoded) {
  for (const std::string password : {"", "a", "ab", "+/v8x", "p\xE4ssword", "\xC3\xDC\xC2\xEB", "\xE4\xF6"})
    EXPECT_EQ(normalise_text(password, "f"), password);
}

TEST(TextFileTest, CutOffUtf16IsRefused) {
  EXPECT_THAT(refusal_of([] {
                (void)normalise_text(
                    "\xFF\xFE"
                    "a\0="s,
                    "f");
              }),
              HasSubstr("UTF-16LE"));
}

TEST(SectionTest, RelativePathsStartAtTheFilesFolder) {
  const Section file = file_of("dirs = ['archive', '/u01/arch']");
  EXPECT_THAT(file.paths("dirs"), testing::ElementsAre("/etc/mirror/archive", "/u01/arch"));
}

TEST(SectionTest, NameMayBeInAnyScript) {
  EXPECT_EQ(file_of("name = '\u8BA2\u5355-1'").name("name"), "\u8BA2\u5355-1");
}

TEST(SectionTest, UnknownKeyIsRefusedWithItsLineAndASuggestion) {
  const Section link = file_of("[link]\nserver = 'x'\nchanels = 4").table("link");
  EXPECT_THAT(refusal_of([&] {
                link.allow_only({"server", "channels"});
              }),
              AllOf(HasSubstr("a.toml, line 3: link.chanels"), HasSubstr("did you mean 'channels'?")));
}

TEST(SectionTest, WrongValuesAreRefusedWithWhatToWrite) {
  const Section file =
      file_of("keep = 24\nchannels = '4'\ncount = 0\nname = '../x'\ndir = '~/x'\nmode = 'skipp'");
  EXPECT_THAT(refusal_of([&] { (void)file.duration("keep"); }),
              AllOf(HasSubstr("line 1"), HasSubstr("a unit")));
  EXPECT_THAT(refusal_of([&] { (void)file.integer("channels", 1, 8); }), HasSubstr("without quotes"));
  EXPECT_THAT(refusal_of([&] { (void)file.integer("count", 1, 8); }), HasSubstr("from 1 to 8"));
  EXPECT_THAT(refusal_of([&] { (void)file.name("name"); }), HasSubstr("cannot be a name"));
  EXPECT_THAT(refusal_of([&] { (void)file.path("dir"); }), AllOf(HasSubstr("line 5"), HasSubstr("in full")));
  EXPECT_THAT(refusal_of([&] {
                (void)file.choice("mode", {"stop", "skip"});
              }),
              HasSubstr("did you mean 'skip'?"));
  EXPECT_THAT(refusal_of([&] { file.table("link").require("server", "'h:1'"); }),
              HasSubstr("in the link section"));
}

TEST(SectionTest, SyntaxErrorNamesTheLineAndDoesNotQuoteIt) {
  EXPECT_THAT(refusal_of([] { (void)file_of("\ntarget = \u201Cpostgresql://u:hunter2@h\u201D"); }),
              AllOf(HasSubstr("line 2"), HasSubstr("straight quotes"), Not(HasSubstr("hunter2"))));
}

TEST(SectionTest, AnyTextSurvivesBeingWrittenAsToml) {
  const std::string awkward = "it's \"a\"\\\n\u8BA2";
  EXPECT_EQ(file_of("a = " + toml_string(awkward)).text("a"), awkward);
}

}  // namespace
}  // namespace redomirror::config
