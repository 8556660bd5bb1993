#include "sql/oracle_connection.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/scratch_directory.h"
#include "sql/database_url.h"
#include "sql/oracle_driver.h"
#include "sql/oracle_errors.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(OracleUrlTest, AUrlBecomesAConnectionStringAndADescriptionWithoutThePassword) {
  const OracleAddress address =
      parse_oracle_url("target", "oracle://mirror:p%40ss@dr.example:1521/ORCL?driver=Oracle%2019");
  EXPECT_EQ(address.connection_string,
            "DRIVER={Oracle "
            "19};DBQ=(DESCRIPTION=(ENABLE=BROKEN)(EXPIRE_TIME=1)(CONNECT_TIMEOUT=30)(ADDRESS=(PROTOCOL=TCP)"
            "(HOST=dr.example)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=ORCL)));UID=mirror;PWD=p@ss;DBA=W;LOB="
            "T;FWC=F;BNF=F;BTD=F;NUM=US;FEN=F;QTO=T;FBS=1048576");
  EXPECT_EQ(address.description, "oracle://mirror@dr.example:1521/ORCL");
}

TEST(OracleUrlTest, OnlyAPlainAddressBecomesADescriptor) {
  const auto place = [](const std::string& text) {
    return parse_oracle_url("target", "oracle://u@" + text).connection_string;
  };
  EXPECT_THAT(place("[::1]/pdb.example"),
              HasSubstr("(HOST=::1)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=pdb.example))"));
  EXPECT_THAT(place("a,b:1522/orcl:dedicated"), StartsWith("DBQ=//a,b:1522/orcl:dedicated;"));
}

TEST(OracleUrlTest, WhatDbasTypeIsTheSameLoginAsOurOwnForm) {
  const auto login = [](const std::string& url) { return parse_oracle_url("", url).connection_string; };
  for (const char* typed :
       {"me/p@ss@db1:1521/ORCL", " me/\"p@ss\"@//db1/ORCL\n", "jdbc:oracle:thin:me/p@ss@//db1:1521/ORCL",
        "JDBC:oracle:oci:@db1:1521/ORCL?user=me&password=p@ss"})
    EXPECT_EQ(login(typed), login("oracle://me:p%40ss@db1:1521/ORCL")) << typed;
  for (const char* typed : {"me@db1:1521:ORCL", "me@db1:ORCL", "jdbc:oracle:thin:me@db1:1521:ORCL"})
    EXPECT_THAT(login(typed), HasSubstr("(HOST=db1)(PORT=1521))(CONNECT_DATA=(SID=ORCL)));UID=me;")) << typed;
  for (const std::string place : {"(DESCRIPTION=(ADDRESS=(HOST=h))(SECURITY=(MY_WALLET_DIRECTORY=/w)))",
                                  "tcps://db1:2484/ORCL", "ALIAS"})
    EXPECT_THAT(login("jdbc:oracle:thin:me@" + place), StartsWith("DBQ=" + place + ";UID=me;"));
  EXPECT_EQ(parse_oracle_url("", "me/secret@db1/ORCL").description, "oracle://me@db1/ORCL");
  EXPECT_EQ(standard_url("sqlite:a/b@c.db"), "sqlite:a/b@c.db");
}

TEST(OracleUrlTest, ASourceMayLackItsUserAndItsHost) {
  const auto completed = [](const char* typed) { return with_user(standard_source_url(typed), "me"); };
  EXPECT_EQ(completed("ORCL"), "oracle://me@localhost:1521:ORCL");
  for (const char* typed : {"//db1/ORCL", "oracle://db1/ORCL", "jdbc:oracle:thin:@//db1/ORCL"})
    EXPECT_EQ(completed(typed), "oracle://me@db1/ORCL") << typed;
  EXPECT_EQ(completed("you@ORCL"), "oracle://you@ORCL");
  EXPECT_EQ(completed("db1：1521/ORCL"), "oracle://me@db1:1521/ORCL");
  EXPECT_THROW(completed("mirror/Tiger123"), UsageError);
  for (const char* typed : {"me@db1:99999/ORCL", "sys@db1/ORCL as sysdba"})
    EXPECT_THROW(parse_oracle_url("", completed(typed)), UsageError) << typed;
}

TEST(OracleDriverTest, ItIsLoadedWithTheLibrariesBesideIt) {
  const ScratchDirectory home;
  std::filesystem::create_directory(home / "lib");
  for (const char* name : {"libsqora.so.9.1", "libsqora.so.19.1"})
    std::filesystem::copy(program_path("needy-driver.so"), home / "lib" / name);
  const Path driver = oracle_drivers_in(home.path()).at(0);
  EXPECT_EQ(driver.filename(), "libsqora.so.19.1");
  EXPECT_THAT(load_oracle_driver(driver), StartsWith("libneeded-client.so: "));
  std::filesystem::copy(program_path("libneeded-client.so"), home / "lib");
  EXPECT_EQ(load_oracle_driver(driver), "");
}

TEST(OracleErrorsTest, ErrorsThatPassAreNotFinal) {
  const auto sorted = [](const std::string& state, const std::string& message) {
    return sort_oracle_error({state, 1, message});
  };
  for (const std::string code : {"12154", "12545", "12262", "12535", "12560", "12564", "12526", "12527",
                                 "01035", "12152", "12592", "03137", "02399", "16000"})
    EXPECT_EQ(sorted("HY000", "ORA-" + code + ": x"), OracleFailure::disconnected) << code;
  for (const std::string code : {"01655", "01659", "65114"})
    EXPECT_EQ(sorted("HY000", "ORA-" + code + ": x"), OracleFailure::no_space) << code;
  EXPECT_EQ(sorted("08S01", "ORA-99999: in no list"), OracleFailure::disconnected);
  EXPECT_EQ(
      oracle_code("ORA-12801: error signaled in parallel query server P001\nORA-01555: snapshot too old"),
      1555);
}

TEST(OracleUrlTest, AHostAloneIsATnsAlias) {
  const OracleAddress address = parse_oracle_url("target", "oracle://mirror@STANDBY", "secret");
  EXPECT_THAT(address.connection_string, StartsWith("DBQ=STANDBY;UID=mirror;PWD=secret;"));
  EXPECT_EQ(parse_oracle_url("target", "odbc:DBQ=me/secret@host/service").description,
            "odbc:DBQ=me@host/service");
  EXPECT_FALSE(address.names_driver);
}

TEST(OracleUrlTest, ASeparatePasswordWinsAndCannotAddSettings) {
  const OracleAddress address =
      parse_oracle_url("target", "odbc:DSN=dr; pwd={a;}}b};UID=mirror/old", "x};DBA=R");
  EXPECT_EQ(address.connection_string, "DSN=dr;UID=mirror/old;PWD={x}};DBA=R};");
  EXPECT_EQ(address.description, "odbc:DSN=dr;UID=mirror");
}

TEST(OracleUrlTest, ABadUrlIsRefusedWithoutShowingItsPassword) {
  for (const char* url :
       {"oracle:secret", "oracle://host/secret", "oracle://u:secret@", "oracle://u:secret@host:1521",
        "oracle://u/secret@host/s", "oracle://u:secret%@host/s", "oracle://u:secret@host/s?x=1",
        "odbc:", "odbc:PWD={secret", "odbc:DSN=a;secret"}) {
    try {
      parse_oracle_url("target", url);
      ADD_FAILURE() << url;
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), Not(HasSubstr("secret")));
    }
  }
}

TEST(OracleErrorsTest, TheCodeInTheMessageDecidesWhatToDo) {
  const auto sorted = [](const std::string& message) {
    return sort_oracle_error({"HY000", 1, "[Oracle][ODBC][Ora]" + message});
  };
  EXPECT_EQ(sorted("ORA-03113: end-of-file on communication channel"), OracleFailure::disconnected);
  EXPECT_EQ(sorted("ORA-00060: deadlock detected"), OracleFailure::transient);
  EXPECT_EQ(sorted("ORA-00604: error occurred at recursive SQL level 1\nORA-01653: unable to extend"),
            OracleFailure::no_space);
  EXPECT_EQ(sorted("ORA-02091: transaction rolled back\nORA-00001: unique constraint"),
            OracleFailure::duplicate_key);
  EXPECT_EQ(sorted("ORA-01722: invalid number 'ORA-03113: a user wrote this'"), OracleFailure::other);
  EXPECT_EQ(sorted("no code, though the native one is 1"), OracleFailure::other);
  EXPECT_EQ(sort_oracle_error({"08004", 1017, "ORA-01017: invalid username/password"}),
            OracleFailure::login_refused);
}

}  // namespace
}  // namespace redomirror::test
