#include "base/confidential.h"
#include "base/log.h"
#include "oracle/values/json_text.h"
#include "tests/oracle/values/value_text.h"

namespace redomirror::test {
namespace {

std::string text_in(std::string_view charset, std::string_view hex) {
  return to_utf8(*Charset::find(charset), from_hex(hex));
}

std::string text_by_rule(std::string_view rule, std::string_view hex, std::uint16_t character_set = 873) {
  return value_text(ColumnType::varchar, hex, character_set, ValueContext({}, {parse_text_rule(rule)}));
}

TEST(CharsetTest, EachFamilyDecodes) {
  EXPECT_EQ(text_in("ZHS16GBK", "61d6d020cec480"), "a中 文€");
  EXPECT_EQ(text_in("ZHS32GB18030", "d6d09439fc3661"), "中😀a");
  EXPECT_EQ(text_in("ZHS16CGB231280", "d6d0"), "中");
  EXPECT_EQ(text_in("ZHT16BIG5", "a4a4b35c"), "中許");
  EXPECT_EQ(text_in("ZHT16HKSCS", "a4a48745"), "中\uF26B");
  EXPECT_EQ(text_in("ZHT32EUC", "c4e38ea2a1a1"), "中乂");
  EXPECT_EQ(text_in("JA16SJIS", "955c5cb11a7f"), "表\\ｱ\x1a\x7f");
  EXPECT_EQ(text_in("JA16EUC", "c9bd8eb18fb0a1"), "表ｱ丂");
  EXPECT_EQ(text_in("KO16MSWIN949", "c7d18141"), "한갂");
  EXPECT_EQ(text_in("KO16KSC5601", "c7d1"), "한");
  EXPECT_EQ(text_in("WE8ISO8859P15", "e9a4"), "é€");
  EXPECT_EQ(text_in("CL8MSWIN1251", "c4e0"), "Да");
  EXPECT_EQ(text_in("UTF8", "61eda0bdedb880e4b8ad"), "a😀中");
  EXPECT_EQ(text_in("AL16UTF16", "004100420043004400450046004700484e2dd83dde000020"), "ABCDEFGH中😀 ");
  EXPECT_EQ(text_in("AL16UTF16LE", "410042004300440045004600470048002d4e"), "ABCDEFGH中");
}

TEST(CharsetTest, OraclesDeparturesFromTheCommonTablesApply) {
  EXPECT_EQ(text_in("ZHS16GBK", "aaa1a140"), "\uE000\uE4C6");
  EXPECT_EQ(text_in("WE8MSWIN1252", "8081"), "€\u0081");
  EXPECT_EQ(text_in("JA16SJIS", "8160"), "\u301C");
  EXPECT_EQ(text_in("JA16SJISTILDE", "8160"), "\uFF5E");
  EXPECT_EQ(text_in("JA16EUC", "a1c1a1f1"), "\u301C\uFFE0");
  EXPECT_EQ(text_in("CL8KOI8R", "95"), "\u2022");
  EXPECT_EQ(text_in("NEE8ISO8859P4", "af"), "\u02C9");
  EXPECT_EQ(text_in("ZHS16CGB231280", "a3a7"), "\uFF07");
  EXPECT_EQ(text_in("ZHT32EUC", "a1a6a2b9a2ba"), "\u30FB≤≥");
  EXPECT_EQ(text_in("ZHT16BIG5", "a145c6a5c6f5c742c7b8c7f4"), "•ぁゑオК⑵");
}

TEST(CharsetTest, InvalidBytesAreAnErrorThatNamesThem) {
  EXPECT_THAT([] { text_in("AL32UTF8", "6162d6d0"); },
              refused_with("bytes " + confidential("d6d0") + " at offset 2 are not AL32UTF8"));
  for (const char* hex : {"c080", "e08080", "eda080", "f4908080", "e4b8", "80"}) {
    EXPECT_THAT([&] { text_in("AL32UTF8", hex); }, refused_with("are not AL32UTF8")) << hex;
  }
  EXPECT_THAT([] { text_in("ZHS16GBK", "d6d0d6"); }, refused_with("offset 2"));
  EXPECT_THAT([] { text_in("US7ASCII", "e9"); }, refused_with("text rule"));
  EXPECT_THAT([] { text_in("AL16UTF16", "d83d0041"); }, refused_with("AL16UTF16"));
  EXPECT_THAT([] { value_text(ColumnType::varchar, "61", 9999); }, refused_with("character set 9999"));
}

TEST(CharsetTest, RuleNamesTheRealCharacterSetOrAsksForBytes) {
  EXPECT_EQ(text_by_rule("app.notes.body=zhs16gbk", "d6d0", 1), "中");
  EXPECT_EQ(text_by_rule("APP.*.B?DY=hex", "d6d0"), "d6d0");
  EXPECT_THAT([] { text_by_rule("APP.OTHER.BODY=hex", "d6d0"); }, refused_with("AL32UTF8"));
  EXPECT_THAT([] { parse_text_rule("APP.NOTES.BODY=KLINGON"); }, refused_with("'KLINGON' is no supported"));
  EXPECT_THAT([] { parse_text_rule("BODY=hex"); }, refused_with("three parts"));
}

TEST(CharsetTest, ReplacingIsAnnouncedOnce) {
  std::vector<std::string> warnings;
  set_log_listener([&](LogLevel, std::string_view message) { warnings.emplace_back(message); });
  const std::string text = text_by_rule("*.*.*=ZHS16GBK,replace", "d620d6d0d6");
  set_log_listener({});
  EXPECT_EQ(text, "\uFFFD 中\uFFFD");
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("APP.NOTES.BODY holds invalid text")));
}

TEST(CharsetTest, StreamGivesTheSameTextWhereverItIsCut) {
  for (const auto& [charset, hex] : {std::pair{"UTF8", "61eda0bdedb880eda0bdedb880e4b8ad"},
                                     {"AL16UTF16", "0061d83dde00d83dde004e2d"},
                                     {"ZHS32GB18030", "619439fc369439fc36d6d0"}}) {
    const std::vector<std::uint8_t> stored = from_hex(hex);
    for (std::size_t step = 1; step <= stored.size(); ++step) {
      TextStream stream{TextDecoder(*Charset::find(charset))};
      ByteBuffer text;
      for (std::size_t at = 0; at < stored.size(); at += step) {
        stream.append(text, Bytes(stored).subspan(at, std::min(step, stored.size() - at)));
      }
      stream.finish(text);
      EXPECT_EQ(text.text(), "a😀😀中") << charset << " in pieces of " << step;
    }
  }
}

TEST(CharsetTest, StreamThatEndsInsideACharacterIsAnError) {
  TextStream stream{TextDecoder(Charset::get(charset_id::al16utf16))};
  ByteBuffer text;
  stream.append(text, from_hex("0061d83d"));
  EXPECT_THAT([&] { stream.finish(text); }, refused_with("offset 2"));
}

TEST(JsonTextTest, EscapeIsFoundAtEveryPlaceInTextOfEveryLength) {
  for (std::size_t before = 0; before < 100; ++before) {
    for (std::size_t after = 0; after < 100; ++after) {
      for (const auto& [raw, escaped] :
           {std::pair{"\"", "\\\""}, {"\\", "\\\\"}, {"\x1f", "\\u001f"}, {"é", "é"}}) {
        const std::string text = std::string(before, 'a') + raw + std::string(after, 'b');
        ByteBuffer out;
        ASSERT_FALSE(copy_if_plain(out.prepare_text(text.size()), as_bytes(text))) << text;
        ASSERT_EQ(needs_json_escape(text), std::string_view(raw) != escaped) << text;
        append_json_escaped(out, text);
        ASSERT_EQ(out.text(), std::string(before, 'a') + escaped + std::string(after, 'b'));
      }
    }
  }
}

}  // namespace
}  // namespace redomirror::test
