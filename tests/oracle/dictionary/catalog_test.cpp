#include <gmock/gmock.h>

#include <set>
#include <stdexcept>

#include "model/schema_codec.h"
#include "model/table_schema.h"
#include "oracle/dictionary/sys_tables.h"
#include "tests/oracle/dictionary/source_dictionary.h"

namespace redomirror::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using RowEffect = SchemaChange::Rows;

SchemaChange sole_change(const std::vector<SchemaChange>& changes) {
  if (changes.size() != 1)
    throw std::runtime_error(std::to_string(changes.size()) + " changes instead of one");
  return changes[0];
}

class AdaptiveDictionaryTest : public testing::Test {
 protected:
  static constexpr std::uint32_t orders = 500;
  static constexpr std::uint32_t sales = 600;

  AdaptiveDictionaryTest() {
    source.add_table(orders, "ORDERS", {"ID", "NOTE", "TOTAL"});
    source.add_constraint(orders, 1, 2, {1});
    source.add_constraint(orders, 2, 14, {});
    source.add_table(sales, "SALES", {"DAY"});
    source.add_partition(sales, 601, "P1");
    source.add_partition(sales, 602, "P2");
    source.open();
  }

  void rename(std::uint32_t object, const std::string& name, std::uint64_t flags = 0) {
    source.update(SysTable::obj, {{"OBJ#", object}}, {{"NAME", name}, {"FLAGS", flags}});
  }

  void add_sequence(std::uint32_t object, const std::string& name) {
    source.add_object(object, name, dictionary::object_type::sequence);
    source.insert(SysTable::seq, {{"OBJ#", object}, {"INCREMENT$", -1}, {"HIGHWATER", 1}});
  }

  SourceDictionary source;
};

TEST_F(AdaptiveDictionaryTest, ANewTableInAMirroredSchemaIsPickedUp) {
  EXPECT_FALSE(source.catalog().knows_object(700));
  source.add_table(700, "Mixed Case", {"X"});
  const SchemaChange change = sole_change(
      source.commit_statements({statement_by_app(R"(create table "Mixed Case" as select 1 x from dual)"),
                                statement_by_app(R"(CREATE UNIQUE INDEX i ON "Mixed Case" (x))")}));
  EXPECT_EQ(change.before, nullptr);
  EXPECT_EQ(change.after, source.table("Mixed Case"));
  EXPECT_EQ(change.action, DdlAction::create_as_select);
  EXPECT_EQ(change.rows, RowEffect::untouched);
  EXPECT_TRUE(source.catalog().knows_object(700));
}

TEST_F(AdaptiveDictionaryTest, ATableOfAnotherSchemaIsKnownButLeavesNoColumnsBehind) {
  const auto saved_size = [&] {
    ByteBuffer saved;
    Encoder out(saved);
    source.catalog().save(out);
    return saved.size();
  };
  const std::size_t size_before = saved_size();
  std::vector<std::string> columns(200);
  for (std::size_t index = 0; index < columns.size(); ++index)
    columns[index] = "C" + std::to_string(index * 7919);
  source.add_table(700, "STAFF", columns, SourceDictionary::hr);
  EXPECT_THAT(source.commit("create table hr.staff (c0 number)", 700), IsEmpty());
  EXPECT_TRUE(source.catalog().knows_object(700));
  EXPECT_LT(saved_size(), size_before + 100);
}

TEST_F(AdaptiveDictionaryTest, ANewUsersTablesAreMirroredOnlyIfAPatternIncludesThem) {
  for (const bool included : {false, true}) {
    SourceDictionary fresh;
    fresh.open(included ? FilterRules{{"TENANT_*.*"}, {}} : FilterRules{});
    fresh.insert(SysTable::user, {{"USER#", 200}, {"NAME", "TENANT_1"}, {"TYPE#", 1}});
    const std::vector<SchemaChange> created =
        fresh.commit("create user tenant_1 identified by VALUES 'S:0123'", 0, 51);
    fresh.save_and_restore();
    fresh.add_table(700, "T", {"X"}, 200);
    EXPECT_EQ(fresh.commit("create table tenant_1.t (x number)", 700).size(), included ? 1 : 0);
    ASSERT_EQ(created.size(), included ? 1 : 0);
    if (included) {
      EXPECT_EQ(created[0].text, "create user tenant_1 identified by VALUES ********");
      EXPECT_TRUE(created[0].password_masked);
    }
  }
}

TEST_F(AdaptiveDictionaryTest, ALoginCostsNothingAndItsPasswordIsNeverAskedFor) {
  const std::uint64_t revision = source.catalog().revision();
  source.update(SysTable::user, {{"NAME", "APP"}},
                {{"USER#", SourceDictionary::app}, {"NAME", "APP"}, {"PASSWORD", "hash"}});
  EXPECT_THAT(source.commit(), IsEmpty());
  EXPECT_EQ(source.catalog().revision(), revision);
  EXPECT_THAT(column_names(*source.catalog().system_tables().front()),
              ElementsAre("USER#", "NAME", "TYPE#", "SPARE1"));
}

TEST_F(AdaptiveDictionaryTest, ADdlRebuildsOnlyTheTableThatItTouches) {
  const TablePtr untouched = source.table("SALES");
  source.update(SysTable::tab, {{"OBJ#", sales}}, {{"FLAGS", 16}});  // Statistics were gathered.
  source.add_column(orders, 4, "EXTRA");
  EXPECT_EQ(sole_change(source.commit("alter table orders add extra number")).object, orders);
  EXPECT_EQ(source.table("SALES"), untouched);
}

TEST_F(AdaptiveDictionaryTest, AnAddedColumnBringsItsFastDefault) {
  source.add_column(orders, 4, "SYS_NC00004$", {{"COL#", 0}, {"PROPERTY", bit(5) | bit(39)}});
  source.add_column(orders, 5, "WEIGHT",
                    {{"COL#", 4},
                     {"PRECISION#", 7},
                     {"SCALE", -2},
                     {"PROPERTY", "618970019642690138523303936"}});  // Bits 89 and 30.
  source.insert(SysTable::ecol,
                {{"TABOBJ#", orders}, {"COLNUM", 5}, {"GUARD_ID", 0}, {"BINARYDEFVAL", "\xC2\x06"}});
  const SchemaChange change =
      sole_change(source.commit("alter table orders add weight number(7,-2) default 5 * 100", orders));
  EXPECT_THAT(change.columns, ElementsAre(ColumnChange{{}, 3, false, false, "5 * 100"}));
  EXPECT_EQ(change.after->columns[3].fast_default, "\xC2\x06");
  EXPECT_EQ(change.after->columns[3].guard_bit, 0);
  EXPECT_EQ(change.after->columns[3].scale, -2);
  EXPECT_EQ(change.after->guard_position, 4);
}

TEST_F(AdaptiveDictionaryTest, ADroppedColumnIsNotMistakenForARenameOfItsNeighbour) {
  source.update(SysTable::col, {{"NAME", "TOTAL"}}, {{"COL#", 2}, {"SEGCOL#", 2}, {"INTCOL#", 2}});
  source.erase(SysTable::col, {{"NAME", "NOTE"}});
  const SchemaChange change = sole_change(source.commit("alter table orders drop column note", orders));
  EXPECT_THAT(change.columns, ElementsAre(ColumnChange{1, {}, false, false, ""}));
  EXPECT_EQ(change.before->columns[2].stored_position, 3);
  EXPECT_EQ(change.after->columns[1].stored_position, 2);
}

TEST_F(AdaptiveDictionaryTest, ColumnsAreRenamedModifiedAndSetUnused) {
  source.update(SysTable::col, {{"NAME", "NOTE"}}, {{"NAME", "REMARK"}});
  EXPECT_THAT(sole_change(source.commit()).columns, ElementsAre(ColumnChange{1, 1, true, false, ""}));
  source.update(SysTable::col, {{"NAME", "TOTAL"}}, {{"PRECISION#", 14}});
  EXPECT_THAT(sole_change(source.commit()).columns, ElementsAre(ColumnChange{2, 2, false, true, ""}));
  source.update(SysTable::col, {{"NAME", "REMARK"}},
                {{"NAME", "SYS_C00002_1$"}, {"COL#", 0}, {"PROPERTY", bit(5) | bit(15)}});
  EXPECT_THAT(sole_change(source.commit()).columns, ElementsAre(ColumnChange{1, {}, false, false, ""}));
  EXPECT_EQ(source.table("ORDERS")->columns[1].stored_position, 3);
}

TEST_F(AdaptiveDictionaryTest, AColumnRenamedIntoTheFilterNeedsAReload) {
  source.open({{"APP.ORDERS.ID", "APP.ORDERS.REMARK"}, {}});
  source.update(SysTable::col, {{"NAME", "NOTE"}}, {{"NAME", "REMARK"}});
  EXPECT_EQ(sole_change(source.commit("alter table orders rename column note to remark")).rows,
            RowEffect::reload_required);
}

TEST_F(AdaptiveDictionaryTest, ATableRenamedOutOfTheFilterLeavesAndOneRenamedInNeedsAReload) {
  source.open({{}, {"APP.OLD_*"}});
  rename(orders, "OLD_ORDERS");
  EXPECT_EQ(sole_change(source.commit("rename orders to old_orders", orders, 28)).after, nullptr);
  source.add_column(orders, 4, "MEANWHILE");
  EXPECT_THAT(source.commit("alter table old_orders add meanwhile number", orders), IsEmpty());

  source.erase(SysTable::obj, {{"OBJ#", orders}});  // Oracle may write the row anew.
  source.add_object(orders, "ORDERS", dictionary::object_type::table);
  const SchemaChange change = sole_change(source.commit("alter table old_orders rename to orders", orders));
  EXPECT_EQ(change.rows, RowEffect::reload_required);
  EXPECT_EQ(change.after->columns.size(), 4);
}

TEST_F(AdaptiveDictionaryTest, NamesSwappedInOneCommitNeverCollide) {
  rename(orders, "SALES");
  rename(sales, "ORDERS");
  std::set<std::string> names{"ORDERS", "SALES"};
  for (const SchemaChange& change : source.commit()) {
    EXPECT_EQ(names.erase(change.before->name), 1);
    EXPECT_TRUE(names.insert(change.after->name).second) << change.after->name;
  }
  EXPECT_THAT(names, ElementsAre("ORDERS", "SALES"));
  EXPECT_EQ(source.table("SALES")->object, orders);
}

TEST_F(AdaptiveDictionaryTest, ADropToTheRecycleBinIsADropAndAFlashbackNeedsAReload) {
  rename(orders, "BIN$abc==$0", bit(7));
  const SchemaChange drop = sole_change(source.commit_statements(
      {statement_by_app(R"(ALTER TABLE "APP"."ORDERS" RENAME TO "BIN$abc==$0")", orders),
       statement_by_app(R"(drop table orders AS "BIN$abc==$0" )", orders)}));
  EXPECT_EQ(drop.after, nullptr);
  EXPECT_EQ(drop.text, "drop table orders");
  rename(orders, "ORDERS");
  EXPECT_EQ(sole_change(source.commit("flashback table orders to before drop", orders)).rows,
            RowEffect::reload_required);
  source.drop_table(orders);
  EXPECT_EQ(sole_change(source.commit("drop table orders purge", orders)).action, DdlAction::drop);
}

TEST_F(AdaptiveDictionaryTest, TruncateAndMoveDifferOnlyInTheirText) {
  source.set_data_object(orders, 900);
  EXPECT_EQ(sole_change(source.commit("alter table orders move", orders)).rows, RowEffect::moved);
  source.set_data_object(orders, 901);
  const SchemaChange change = sole_change(source.commit("/* nightly */ truncate table orders", orders));
  EXPECT_EQ(change.rows, RowEffect::emptied);
  EXPECT_EQ(change.after->segments[0].data_object, 901);
  EXPECT_TRUE(source.catalog().knows_object(901));
  EXPECT_EQ(sole_change(source.commit("truncate table orders", orders)).rows, RowEffect::emptied);
}

TEST_F(AdaptiveDictionaryTest, ANewSegmentThatTheTextDoesNotExplainNeedsAReload) {
  source.set_data_object(orders, 900);
  EXPECT_EQ(sole_change(source.commit("alter table orders do something new", orders)).rows,
            RowEffect::reload_required);
  source.set_data_object(orders, 901);
  EXPECT_EQ(sole_change(source.commit("alter table orders move including rows where id > 5", orders)).rows,
            RowEffect::reload_required);
}

TEST_F(AdaptiveDictionaryTest, ATruncatedPartitionIsFoundWhenItsSegmentWasSwappedBeforeARestart) {
  source.set_data_object(601, 900);
  EXPECT_EQ(sole_change(source.commit()).rows, RowEffect::untouched);
  source.save_and_restore();
  const SchemaChange change =
      sole_change(source.commit("alter table sales truncate partition for (5)", sales));
  EXPECT_EQ(change.rows, RowEffect::segments_gone);
  EXPECT_THAT(change.gone_data_objects, ElementsAre(601));
}

TEST_F(AdaptiveDictionaryTest, ATruncatedPartitionThatKeepsItsSegmentIsFoundByNameOrNeedsAReload) {
  EXPECT_THAT(
      sole_change(source.commit("alter table sales truncate partition p2 update indexes")).gone_data_objects,
      ElementsAre(602));
  EXPECT_EQ(sole_change(source.commit("alter table sales truncate partition for (5)")).rows,
            RowEffect::reload_required);
}

TEST_F(AdaptiveDictionaryTest, PartitionsAreAddedSplitAndDropped) {
  source.add_partition(sales, 603, "SYS_P1");  // An interval partition has no statement.
  const SchemaChange added = sole_change(source.commit());
  EXPECT_EQ(added.after->segments.size(), 3);
  EXPECT_EQ(added.rows, RowEffect::untouched);

  source.add_partition(sales, 604, "P1B");
  source.set_data_object(601, 900);
  EXPECT_EQ(sole_change(source.commit("alter table sales split partition p1 at (5)", sales)).rows,
            RowEffect::moved);

  source.erase(SysTable::tab_part, {{"OBJ#", 602}});
  source.erase(SysTable::obj, {{"OBJ#", 602}});
  EXPECT_THAT(sole_change(source.commit("alter table sales drop partition p2", 602)).gone_data_objects,
              ElementsAre(602));
}

TEST_F(AdaptiveDictionaryTest, AnExchangeReloadsWhicheverSidesAreMirrored) {
  const std::string exchange = "alter table sales exchange partition p1 with table orders";
  source.set_data_object(601, orders);
  source.set_data_object(orders, 601);
  const auto reloads = testing::Field(&SchemaChange::rows, RowEffect::reload_required);
  EXPECT_THAT(source.commit(exchange, sales), ElementsAre(reloads, reloads));
  source.open({{"APP.ORDERS"}, {}});
  EXPECT_THAT(source.commit(exchange, sales), ElementsAre(reloads));
}

TEST_F(AdaptiveDictionaryTest, TruncateCascadeEmptiesTheChildrenToo) {
  source.set_data_object(orders, 900);
  source.set_data_object(601, 901);
  source.set_data_object(602, 902);
  const auto empties = testing::Field(&SchemaChange::rows, RowEffect::emptied);
  EXPECT_THAT(source.commit("truncate table orders cascade", orders), ElementsAre(empties, empties));
}

TEST_F(AdaptiveDictionaryTest, LoweredSupplementalLoggingIsReportedWithTheStatementThatRestoresIt) {
  source.erase(SysTable::cdef, {{"CON#", 2}});
  EXPECT_THAT(
      sole_change(source.commit("alter table orders drop supplemental log data (primary key) columns"))
          .warning,
      HasSubstr(R"(ALTER TABLE "APP"."ORDERS" ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS)"));
  EXPECT_EQ(source.commit("alter database add supplemental log data (all) columns").size(), 2);
  EXPECT_EQ(source.table("SALES")->logging, SupplementalLogging::all);
  EXPECT_THAT(source.commit("alter database drop supplemental log data (all) columns")[0].warning,
              HasSubstr("(ALL) COLUMNS"));
}

TEST_F(AdaptiveDictionaryTest, ADdlThatMakesATableUndecodableSaysSo) {
  source.add_column(orders, 4, "SCAN", {{"TYPE#", 114}});
  EXPECT_THAT(sole_change(source.commit("alter table orders add scan bfile")).warning,
              HasSubstr("SCAN is BFILE"));
}

TEST_F(AdaptiveDictionaryTest, ASequencesHighWaterMarkIsFollowedToAllItsDigits) {
  add_sequence(700, "IDS");
  EXPECT_EQ(sole_change(source.commit("create sequence ids increment by -1", 0, 13)).sequence,
            (SequenceDef{"APP", "IDS", "-1", "1"}));
  const std::string lowest = "-999999999999999999999999999";
  source.update(SysTable::seq, {{"OBJ#", 700}}, {{"HIGHWATER", lowest}});
  EXPECT_EQ(sole_change(source.commit()).sequence, (SequenceDef{"APP", "IDS", "-1", lowest}));
  source.save_and_restore();
  EXPECT_EQ(source.catalog().database().sequences.at(700).high_water, lowest);

  source.erase(SysTable::seq, {{"OBJ#", 700}});
  source.erase(SysTable::obj, {{"OBJ#", 700}});
  EXPECT_EQ(sole_change(source.commit("drop sequence ids", 700, 16)).action, DdlAction::drop);
  EXPECT_THAT(source.catalog().database().sequences, IsEmpty());
}

TEST_F(AdaptiveDictionaryTest, AFullWidthCommaMakesNoPatternThatKeepsNothingOut) {
  EXPECT_THROW(source.open({{}, {"APP.SALES，APP.ORDERS"}}), UsageError);
  source.open({{}, {"APP。SALES"}});
  EXPECT_EQ(source.catalog().mirrored_tables().size(), 1U);
}

TEST_F(AdaptiveDictionaryTest, OtherObjectsPassByKindAndFollowTheirTable) {
  source.open({{}, {"APP.SALES", "view:APP.TMP_*", "code:*"}});
  const auto kind_passed = [&](const std::string& sql) {
    const std::vector<SchemaChange> changes = source.commit(sql);
    return changes.empty() ? "" : changes[0].object_kind;
  };
  EXPECT_EQ(kind_passed("create or replace force view v as select 1 from dual"), "view");
  EXPECT_EQ(kind_passed("create view tmp_v as select 1 from dual"), "");
  EXPECT_EQ(kind_passed("create view hr.v as select 1 from dual"), "");
  EXPECT_EQ(kind_passed("create package body p as end;"), "");
  EXPECT_EQ(kind_passed("create index i on orders (total)"), "index");
  EXPECT_EQ(kind_passed("create index i on sales (day)"), "");
  EXPECT_EQ(kind_passed("create trigger g before update of id on orders begin null; end;"), "trigger");
  EXPECT_EQ(kind_passed("grant select on orders to hr"), "grant");
  EXPECT_EQ(kind_passed("grant select on sales to hr"), "");
  EXPECT_EQ(kind_passed("grant create view to hr"), "");
  EXPECT_EQ(kind_passed("comment on column orders.id is 'key'"), "table");
  EXPECT_EQ(kind_passed("create tablespace big"), "");
  EXPECT_EQ(kind_passed("alter system switch logfile"), "");
  EXPECT_EQ(kind_passed("?? not SQL '"), "");
}

TEST_F(AdaptiveDictionaryTest, TheJournalOfAnOnlineIndexRebuildIsNoUserTable) {
  source.add_table(700, "SYS_JOURNAL_501", {"C0"});
  EXPECT_THAT(source.commit(R"(create table "APP"."SYS_JOURNAL_501" (c0 number))", 700), IsEmpty());
}

TEST_F(AdaptiveDictionaryTest, ATemporaryTablePassesAsAStatementOnly) {
  source.add_table(700, "SCRATCH", {"X"});
  rename(700, "SCRATCH", bit(1));
  const SchemaChange change =
      sole_change(source.commit("create global temporary table scratch (x number)", 700));
  EXPECT_EQ(change.after, nullptr);
  EXPECT_EQ(change.name, "SCRATCH");
}

TEST_F(AdaptiveDictionaryTest, NamesAndTextAreConvertedFromTheDatabaseCharacterSet) {
  SourceDictionary chinese("ZHS16GBK");
  chinese.open({{"APP.订?"}, {}});
  const std::string name_in_gbk = "\xB6\xA9\xB5\xA5";
  chinese.add_table(700, name_in_gbk, {"X"});
  const SchemaChange change =
      sole_change(chinese.commit("create table " + name_in_gbk + " (x number)" + '\0'));
  EXPECT_EQ(change.after->name, "订单");
  EXPECT_EQ(change.text, "create table 订单 (x number)");
  EXPECT_THAT(sole_change(chinese.commit("comment on table " + name_in_gbk + " is '\x81'")).warning,
              HasSubstr("invalid"));
}

TEST_F(AdaptiveDictionaryTest, ANewFilterAddsTablesToLoadAndTakesOthersAway) {
  source.open({{"APP.ORDERS"}, {}});
  EXPECT_THAT(source.catalog().change_filter({{"APP.ORDERS"}, {}}, 5), IsEmpty());
  const std::vector<SchemaChange> changes = source.catalog().change_filter({{"APP.SALES"}, {}}, 5);
  ASSERT_EQ(changes.size(), 2);
  EXPECT_TRUE(changes[0].filter_changed && changes[0].name == "ORDERS" && !changes[0].after);
  EXPECT_EQ(changes[1].rows, RowEffect::reload_required);
  source.save_and_restore();
  EXPECT_EQ(source.table("ORDERS"), nullptr);
}

TEST_F(AdaptiveDictionaryTest, ASavedCatalogShowsEachLaterChangeAndRefusesDamage) {
  ByteBuffer saved;
  Encoder out(saved);
  source.catalog().save(out);
  source.add_column(orders, 4, "EXTRA");
  source.commit();
  const std::uint64_t revision = source.catalog().revision();
  source.save_and_restore();
  EXPECT_THAT(column_names(*source.table("ORDERS")), ElementsAre("ID", "NOTE", "TOTAL", "EXTRA"));
  EXPECT_EQ(source.catalog().revision(), revision);

  for (std::size_t size = 0; size < saved.size(); size += 97) {
    Decoder in(saved.bytes().first(size), "saved catalog");
    EXPECT_THROW(Catalog::restore(in), Error) << size;
  }
}

TEST_F(AdaptiveDictionaryTest, AnUpgradeThatReshapesASysTableStopsCapture) {
  source.add_column(static_cast<std::uint32_t>(SysTable::col) + 1, 40, "SPARE99");
  EXPECT_THAT([&] { source.commit(); }, testing::ThrowsMessage<Error>(HasSubstr("SYS.COL$: the layout")));
}

class DetailedDictionaryTest : public testing::Test {
 protected:
  static constexpr std::uint32_t orders = 500;

  DetailedDictionaryTest() {
    source.dictionary().detailed_schemas = {"APP"};
    source.add_table(orders, "ORDERS", {"ID"});
    set_default({{"DEFLENGTH", 4}, {"DEFAULT$", "'订'"}});
    source.open();
  }

  void set_default(const SysValues& values) { source.update(SysTable::col, {{"OBJ#", orders}}, values); }
  bool is_known() const { return source.table("ORDERS")->schema != nullptr; }

  SourceDictionary source;
};

TEST_F(DetailedDictionaryTest, ATextThatIsMissingCutOrDamagedLeavesTheSchemaUnknown) {
  for (const SysValues& values :
       {SysValues{{"DEFLENGTH", 5}}, SysValues{{"DEFLENGTH", 5}, {"DEFAULT$", "123"}},
        SysValues{{"DEFLENGTH", 3}, {"DEFAULT$", "'\xFF'"}}}) {
    ASSERT_TRUE(is_known());
    set_default(values);
    EXPECT_EQ(sole_change(source.commit()).after->schema, nullptr);
    set_default({{"DEFLENGTH", 5}, {"DEFAULT$", "'订'"}});
    source.commit();
  }
}

TEST_F(DetailedDictionaryTest, AnUpgradeThatReshapesATableOfCommentsLeavesItUnknown) {
  source.add_column(static_cast<std::uint32_t>(SysTable::com) + 1, 40, "SPARE99");
  EXPECT_EQ(sole_change(source.commit()).after->schema, nullptr);
  source.save_and_restore();
  EXPECT_FALSE(is_known());
}

TEST_F(DetailedDictionaryTest, ACommentWithoutItsTableLeavesItUnknown) {
  source.save_and_restore();
  ASSERT_TRUE(is_known());
  source.insert(SysTable::com, {{"COMMENT$", "whose?"}});
  source.commit();
  EXPECT_FALSE(is_known());
}

TEST_F(DetailedDictionaryTest, ANewUsersTablesHaveItAndAParentInAnotherSchemaHasNoName) {
  source.open({{"*.*"}, {}});
  source.insert(SysTable::user, {{"USER#", 102}, {"NAME", "NEW"}, {"TYPE#", 1}});
  source.add_table(700, "THEIRS", {"ID"}, SourceDictionary::hr);
  source.add_table(701, "T", {"ID"}, 102);
  source.add_constraint(701, 1, 4, {1}, {{"ROBJ#", 700}, {"RCON#", 2}});
  const ConstraintDef key = sole_change(source.commit()).after->schema->constraints.at(0);
  EXPECT_EQ(key.parent_object, 700);
  EXPECT_EQ(key.parent_table, "");
}

TEST_F(DetailedDictionaryTest, ItsDefinitionOfALaterVersionOrWithAnUnknownKindIsRefused) {
  auto table = std::make_shared<TableDef>(*source.table("ORDERS"));
  table->schema =
      std::make_shared<TableSchema>(TableSchema{.indexes = {{"APP", "X", static_cast<IndexDef::Kind>(9)}}});
  for (const bool is_later : {false, true}) {
    ByteBuffer stored;
    Encoder out(stored);
    if (is_later) out.number(std::uint64_t{99} << 32U);
    encode(out, *table);
    Decoder in(stored.bytes(), "definition");
    TablePtr read;
    EXPECT_THAT([&] { decode(in, read); },
                testing::ThrowsMessage<Error>(HasSubstr(is_later ? "a later release" : "unknown kind")));
  }
}

TEST_F(AdaptiveDictionaryTest, DdlThatCannotBeFollowedStopsOnlyItsOwnTable) {
  SourceDictionary blind;
  blind.add_table(700, "T", {"X"});
  blind.drop_table(static_cast<std::uint32_t>(SysTable::col) + 1);
  EXPECT_THAT(blind.open().warnings(), ElementsAre(HasSubstr("DDL cannot be followed")));
  EXPECT_THAT(blind.commit("alter table hr.staff drop column x"), IsEmpty());
  EXPECT_THAT(sole_change(blind.commit("alter table t drop column x")).after->undecodable,
              HasSubstr("DDL changed it"));
}

}  // namespace
}  // namespace redomirror::test
