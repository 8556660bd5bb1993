#include "source/schema_objects.h"

#include <gmock/gmock.h>

namespace redomirror::test {
namespace {

using source::SchemaObject;
using testing::HasSubstr;

TEST(SchemaObjectsTest, WhatTheFilterExcludesIsKeptBack) {
  const dictionary::Filter filter({}, {"APP.STAFF.PIN", "APP.VAULT", "code:APP.KEYS", "trigger:APP.HUSH"});
  dictionary::Withheld withheld;
  withheld.follow(filter, {500, {"APP", "STAFF"}, {{"ID", 1, 1}, {"PIN", 2, 2}}});
  const auto object = [](const char* kind, const char* name, const char* statement) {
    return SchemaObject{kind, "APP", name, statement, ""};
  };
  std::vector objects{
      object("USER", "APP", R"(CREATE USER "APP")"),
      object("CONSTRAINT", "KNOWN",
             R"(ALTER TABLE "APP"."STAFF" ADD CONSTRAINT "KNOWN" CHECK (pin <> 'sesame'))"),
      object("CONSTRAINT", "SANE", R"(ALTER TABLE "APP"."STAFF" ADD CONSTRAINT "SANE" CHECK (id > 7))"),
      object("CONSTRAINT", "LOCKED", R"(ALTER TABLE "APP"."VAULT" ADD CHECK (word <> 'sesame'))"),
      object("INDEX", "WORDS", R"(CREATE INDEX "APP"."WORDS" ON "APP"."VAULT" (NVL(word, 'sesame')))"),
      object("FUNCTION", "KEYS",
             R"(CREATE FUNCTION "APP"."KEYS" RETURN CHAR IS BEGIN RETURN 'sesame'; END;)"),
      object("TRIGGER", "HUSH",
             R"(CREATE TRIGGER "APP"."HUSH" AFTER INSERT ON staff BEGIN say('sesame'); END;)"),
      object("TRIGGER", "HUSH", R"(ALTER TRIGGER "APP"."HUSH" ENABLE)"),
      object("VIEW", "PINS", R"(CREATE VIEW "APP"."PINS" AS SELECT pin FROM orders WHERE pin = 'plain')")};

  source::keep_back(objects, filter, withheld);
  std::vector<std::string> kept;
  for (const SchemaObject& left : objects) {
    EXPECT_THAT(left.statement, testing::Not(HasSubstr("sesame")));
    kept.push_back(left.name + (left.problem.empty() ? "" : " without its values"));
  }
  EXPECT_THAT(kept, testing::ElementsAre("APP", "KNOWN without its values", "SANE", "PINS"));
}

}  // namespace
}  // namespace redomirror::test
