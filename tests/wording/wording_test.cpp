#include "wording/wording.h"

#include <gmock/gmock.h>

#include "base/confidential.h"
#include "wording/catalog.h"

namespace redomirror::wording {
namespace {

using testing::HasSubstr;

TEST(Wording, ATextIsAKindWithItsValues) {
  const Wording wording = recognise("agent orders has not been heard for 1 min 5 s");
  EXPECT_EQ(wording.kind, "agent {} has not been heard for {}");
  ASSERT_EQ(wording.values.size(), 2U);
  EXPECT_EQ(wording.values[0].text, "orders");
  EXPECT_EQ(wording.values[1].kind, "{} min {} s");
  EXPECT_EQ(in_chinese(wording), "已有 1 分 5 秒未收到代理 orders 的消息");
}

TEST(Wording, TextsThatWerePutTogetherAreTakenApart) {
  EXPECT_EQ(in_chinese("APP.T and 3 more cannot follow the source"), "APP.T 及另外 3 项无法跟随源库");
  EXPECT_EQ(in_chinese("/var/j: cannot write it: No space left on device"),
            "/var/j：无法写入：设备上没有剩余空间");
  EXPECT_EQ(in_chinese("transaction 1.2.3 committed at SCN 8: the insert on the target collides with a row"),
            "事务 1.2.3，提交 SCN 8：目标库上的 INSERT 与已有的行冲突");
  EXPECT_EQ(in_chinese("the server's disk is nearly full"), "服务器的磁盘即将写满");
  EXPECT_EQ(
      in_chinese("redo thread 1, sequence 7: the log is missing, though sequence 8 is there (/a/8.arc)"),
      "重做线程 1，序列号 7：日志缺失，但序列号 8 已存在（/a/8.arc）");
  EXPECT_EQ(in_chinese("the target lacks the foreign key FK of APP.T: SQLite checks a key at once"),
            "目标库缺少 APP.T 的外键 FK：SQLite 总是立即检查键约束");
}

TEST(Wording, ADatabasesOwnErrorStaysAsItIs) {
  for (const std::string error :
       {"out of memory", "database is locked", "no such table: main.APP.T", "UNIQUE constraint failed: T.ID",
        "ORA-00942: table or view does not exist", "ORA-03113: end-of-file on communication channel",
        "ORA-01653: unable to extend table APP.T by 8 in tablespace USERS",
        R"(column "a" of relation "b" does not exist)", R"(value "99999" is out of range)",
        "cannot drop table t because other objects depend on it", "table t already exists",
        R"(connection to server at "db", port 5432 failed: Connection refused)"}) {
    EXPECT_EQ(in_chinese(error), error);
    EXPECT_EQ(in_chinese("table APP.T: " + error), "表 APP.T：" + error);
    EXPECT_THAT(in_chinese("mirror m: target_down: table APP.T: " + error + "\nhint: reload the table"),
                testing::AllOf(HasSubstr(error.substr(error.starts_with("ORA-") ? error.find(' ') + 1 : 0)),
                               HasSubstr("请重新装载该表")));
  }
}

TEST(Wording, NamesAndWhatAUserTypedStayAsTheyAre) {
  EXPECT_EQ(in_chinese("mirror server"), "镜像 server");
  EXPECT_EQ(in_chinese("'the mirror is paused' is not a duration"), "“the mirror is paused”不是有效的时长");
  EXPECT_EQ(in_chinese("'{0} {}' is not a duration"), "“{0} {}”不是有效的时长");
}

TEST(Wording, AConfidentialValueIsNeitherTranslatedNorCut) {
  const std::string row = confidential("NOTE=a: the mirror is paused\nB=2, SCN 5, it is paused");
  const std::string text =
      in_chinese("table APP.T, key " + row + ", SCN 7, transaction 1.2.3 committed at SCN 8");
  EXPECT_EQ(text, "表 APP.T，键 " + row + "，SCN 7，事务 1.2.3，提交 SCN 8");
  const std::string open = row.substr(0, row.size() - 1);
  EXPECT_EQ(hide_confidential(in_chinese("key " + open)), "键 (hidden)");
}

TEST(Wording, EveryPatternIsRecognisedWithItsValues) {
  for (const Pattern& pattern : Catalog::instance().patterns()) {
    if (pattern.words == 0 || pattern.kind.find(' ') == std::string::npos) continue;
    std::string text = pattern.literals[0];
    for (std::size_t i = 1; i < pattern.literals.size(); ++i) text += std::to_string(i) + pattern.literals[i];
    EXPECT_NE(in_chinese(text), text) << pattern.kind;
  }
}

TEST(Wording, LongTextsAreReadToTheirEndOrLeftWhole) {
  std::string lines = "APP.T: overwrite 1";
  std::string clauses = "it is paused";
  for (int i = 0; i < 2000; ++i) {
    lines += "\nAPP.T: overwrite 1";
    clauses += "; it is paused, and so on";
  }
  EXPECT_THAT(in_chinese(lines), testing::Not(HasSubstr("overwrite")));
  std::string step = "give APP.T its not null ID";
  for (int i = 0; i < 50; ++i) step += ", not null C" + std::to_string(i);
  EXPECT_THAT(in_chinese(step), testing::Not(HasSubstr("null")));
  EXPECT_THAT(in_chinese(clauses), testing::EndsWith("and so on"));
}

}  // namespace
}  // namespace redomirror::wording
