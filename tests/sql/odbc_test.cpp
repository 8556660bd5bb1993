#include "sql/odbc.h"

#include <gmock/gmock.h>

#include "base/scratch_directory.h"
#include "sql/oracle_connection.h"
#include "sql/oracle_errors.h"
#include "tests/support/h2_server.h"
#include "tests/support/mariadb_server.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

// Two real drivers, which report arrays differently.
class OdbcTest : public testing::TestWithParam<std::string> {
 protected:
  static std::string connection_string() {
    const std::string url =
        GetParam() == "h2" ? H2Server::shared().create_database() : MariadbServer::shared().url();
    return url.substr(url.find(':') + 1);
  }

  void SetUp() override {
    connection.execute("DROP TABLE IF EXISTS T");
    connection.execute(
        "CREATE TABLE T (ID NUMBER(38) PRIMARY KEY, WORDS CLOB, BYTES BLOB, RATIO DOUBLE PRECISION)");
  }

  static std::vector<OdbcParameter> ids(std::initializer_list<int> numbers) {
    std::vector<OdbcParameter> parameters(1);
    for (const int number : numbers) parameters[0].add(std::to_string(number));
    return parameters;
  }

  std::uint64_t run(const std::string& text, std::vector<OdbcParameter> parameters) {
    return connection.prepare(text).execute(parameters);
  }

  std::optional<std::string> bytes_of(int id) {
    OdbcStatement query = connection.prepare("SELECT BYTES FROM T WHERE ID = ?");
    query.execute_with_text({std::to_string(id)});
    std::string bytes;
    if (!query.fetch() || !query.read(0, true, [&](std::string_view piece) { bytes.append(piece); }))
      return std::nullopt;
    return bytes;
  }

  OdbcConnection connection{connection_string()};
};

TEST_P(OdbcTest, AnArrayKeepsEachRowsValuesAndNulls) {
  std::vector<OdbcParameter> row{OdbcParameter(), OdbcParameter(OdbcType::national_text),
                                 OdbcParameter(OdbcType::binary), OdbcParameter(OdbcType::binary_double)};
  const std::string widest_number(38, '9');
  for (const std::string& id : {std::string("1"), std::string("2"), widest_number}) row[0].add(id);
  row[1].add("it's 镜像 😀");
  row[1].add_null();
  row[1].add("?");
  row[2].add(std::string("\0\xff\\", 3));
  row[2].add_null();
  row[2].add("x");
  row[3].add_real(0.5);
  row[3].add_real(-2.25);
  row[3].add_null();

  EXPECT_EQ(run("INSERT INTO T VALUES (?, ?, ?, ?)", row), 3U);
  EXPECT_EQ(
      connection.query("SELECT ID, WORDS, RATIO FROM T ORDER BY ID"),
      (OdbcRows{
          {"1", "it's 镜像 😀", "0.5"}, {"2", std::nullopt, "-2.25"}, {widest_number, "?", std::nullopt}}));
  EXPECT_EQ(bytes_of(1), std::string("\0\xff\\", 3));
  EXPECT_EQ(bytes_of(2), std::nullopt);
}

TEST_P(OdbcTest, RowsFetchedInArraysKeepTheirOrderAndNullsAndNoneIsCutShortUnnoticed) {
  std::vector<OdbcParameter> rows(2);
  std::vector<std::string> expected;
  for (int id = 0; id < 25; ++id) {
    const std::string words(id % 5, 'x');
    rows[0].add(std::to_string(id));
    words.empty() ? rows[1].add_null() : rows[1].add(words);
    expected.push_back(std::to_string(id) + ' ' + (words.size() > 3 ? "cut" : words));
  }
  run("INSERT INTO T (ID, WORDS) VALUES (?, ?)", rows);
  OdbcStatement query = connection.direct("SELECT ID, WORDS FROM T ORDER BY ID");
  query.fetch_in_arrays(std::vector<std::size_t>{400'000, 3});  // So wide that ten rows fill an array.
  query.execute();
  std::vector<std::string> found;
  while (query.fetch()) {
    found.push_back(
        std::string(query.array_text(0).value()).append(" ").append(query.array_text(1).value_or("cut")));
  }
  EXPECT_EQ(found, expected);
}

TEST_P(OdbcTest, TheCountOfAnArrayLeavesOutRowsThatMatchNothing) {
  run("INSERT INTO T (ID) VALUES (?)", ids({1, 2, 4, 5}));
  EXPECT_EQ(run("UPDATE T SET RATIO = 1 WHERE ID = ?", ids({1, 2, 3, 4, 5})), 4U);
  EXPECT_EQ(run("UPDATE T SET RATIO = 1 WHERE ID = ?", ids({3, 1, 2, 6})), 2U);
  EXPECT_EQ(run("DELETE FROM T WHERE ID = ?", ids({7, 8})), 0U);
  EXPECT_EQ(run("DELETE FROM T WHERE ID = ?", ids({7})), 0U);
}

TEST_P(OdbcTest, ADuplicateInsideAnArrayIsReportedAndASavepointUndoesTheRest) {
  run("INSERT INTO T (ID) VALUES (?)", ids({3}));
  connection.execute("SAVEPOINT before_array");
  try {
    run("INSERT INTO T (ID) VALUES (?)", ids({1, 2, 3, 4}));
    FAIL() << "the duplicate went unnoticed";
  } catch (const OdbcError& error) {
    EXPECT_EQ(sort_oracle_error(error), OracleFailure::duplicate_key) << error.what();
  }
  connection.execute("ROLLBACK TO SAVEPOINT before_array");
  EXPECT_EQ(connection.query("SELECT ID FROM T"), (OdbcRows{{"3"}}));
  connection.rollback();
  EXPECT_EQ(connection.query("SELECT ID FROM T"), OdbcRows{});
}

TEST_P(OdbcTest, LobsGoBothWaysInPieces) {
  std::string words;
  std::string bytes;
  for (int index = 0; index < 20'000; ++index) {
    words += "镜😀a";
    bytes += static_cast<char>(index);
  }
  const auto ten_times = [](const std::string& piece) {
    return [&piece](const OdbcPieceSink& send) {
      for (int time = 0; time < 10; ++time) send(piece);
    };
  };
  std::vector<OdbcParameter> row{OdbcParameter(OdbcType::long_text), OdbcParameter(OdbcType::long_binary)};
  row[0].set_stream(ten_times(words));
  row[1].set_stream(ten_times(bytes));

  EXPECT_EQ(run("INSERT INTO T (ID, WORDS, BYTES) VALUES (1, ?, ?)", row), 1U);
  std::string all_words;
  std::string all_bytes;
  ten_times(words)([&](std::string_view piece) { all_words.append(piece); });
  ten_times(bytes)([&](std::string_view piece) { all_bytes.append(piece); });
  EXPECT_TRUE(connection.query("SELECT WORDS FROM T") == OdbcRows{{all_words}});
  EXPECT_TRUE(bytes_of(1) == all_bytes);
}

TEST_P(OdbcTest, AStreamThatFailsWritesNothingAndLeavesTheConnectionUsable) {
  std::vector<OdbcParameter> row{OdbcParameter(OdbcType::long_binary)};
  row[0].set_stream([](const OdbcPieceSink& send) {
    send("the first half");
    throw std::range_error("the second is unreadable");
  });
  EXPECT_THROW(run("INSERT INTO T (ID, BYTES) VALUES (1, ?)", row), std::range_error);
  EXPECT_EQ(connection.query("SELECT ID FROM T"), OdbcRows{});
}

TEST_P(OdbcTest, NothingRunsOrCommitsAfterAnInterrupt) {
  connection.interrupt();
  EXPECT_THROW(connection.query("SELECT 1 FROM DUAL"), OdbcError);
  EXPECT_THROW(connection.commit(), OdbcError);
}

TEST_P(OdbcTest, NamesAndLiteralsOutsideAsciiArriveUnchanged) {
  connection.execute("INSERT INTO T (ID, WORDS) VALUES (1, '订单 é 😀')");
  EXPECT_EQ(connection.query(R"(SELECT ID AS "编号" FROM T WHERE WORDS = ?)", {"订单 é 😀"}), OdbcRows{{"1"}});
}

std::string wide_driver() { return "DRIVER=" + program_path("wide-odbc-driver.so").string(); }

std::string refusal_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const OdbcError& error) {
    return error.what();
  }
  return "none";
}

TEST(NarrowDriverTest, AFileIsOpenedUnderItsName) {
  const ScratchDirectory folder;
  OdbcConnection connection("DRIVER=SQLite3;Database=" + (folder / "订单.db").string());
  EXPECT_TRUE(std::filesystem::exists(folder / "订单.db"));
  EXPECT_THAT(refusal_of([&] { connection.query("SELECT json_extract('1', char(35746))"); }),
              testing::HasSubstr("订"));
}

// That driver refuses each statement, and each login with a user, by repeating it.
TEST(WideDriverTest, StatementsLoginsAndMessagesKeepTheirCharacters) {
  using testing::EndsWith;
  OdbcConnection connection(wide_driver());
  const std::string text = "COMMENT ON TABLE \"订单\" IS 'é 😀'";
  EXPECT_THAT(refusal_of([&] { connection.execute(text); }), EndsWith(text));
  EXPECT_THAT(refusal_of([&] { connection.prepare(text); }), EndsWith(text));
  EXPECT_THAT(refusal_of([] { OdbcConnection(wide_driver() + ";UID=镜像"); }), EndsWith("UID=镜像"));
  EXPECT_THAT(refusal_of([&] { connection.execute("SELECT '\xff'"); }), EndsWith("is not UTF-8"));
}

TEST(WideDriverTest, LongTextIsWholeThoughPiecesEndEarlyAndCountCharacters) {
  std::string text;
  for (int count = 0; count < 50'000; ++count) text += "订";
  EXPECT_TRUE(OdbcConnection(wide_driver()).query("SELECT") == OdbcRows{{text}});
}

TEST(WideDriverTest, ALoginIsTriedAgainUnlessTheCredentialsWereRefused) {
  const auto sorted = [](const std::string& code) {
    try {
      connect_to_oracle(parse_oracle_url("target", "odbc:" + wide_driver() + ";UID=ORA-" + code + ": no"));
    } catch (const OdbcError& error) {
      return sort_oracle_error(error);
    }
    return OracleFailure::other;
  };
  EXPECT_EQ(sorted("12532"), OracleFailure::disconnected);
  EXPECT_EQ(sorted("01017"), OracleFailure::login_refused);
  EXPECT_EQ(sorted("28000"), OracleFailure::login_refused);
}

INSTANTIATE_TEST_SUITE_P(Drivers, OdbcTest, testing::Values("h2", "mariadb"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace redomirror::test
