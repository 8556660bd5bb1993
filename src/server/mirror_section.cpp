#include "server/mirror_section.h"

#include <fmt/format.h>

#include "apply/lane_store.h"
#include "apply/rules/rule_checks.h"
#include "config/secret.h"
#include "oracle/dictionary/table_choice.h"
#include "oracle/values/text_rule.h"
#include "server/given_names.h"
#include "server/rules_section.h"
#include "sql/database_url.h"
#include "targets/sql/target_scan.h"

namespace redomirror::server {
namespace {

using config::Section;

ConflictPolicy read_conflict_policy(const Section& section) {
  const std::string word = section.choice("on_conflict", {"stop", "skip", "overwrite"});
  if (word == "stop") return ConflictPolicy::stop;
  return word == "skip" ? ConflictPolicy::skip : ConflictPolicy::overwrite;
}

UnfitValuePolicy read_unfit_value_policy(const Section& section) {
  const std::string word = section.choice("on_unfit_value", {"stop", "nearest", "null"});
  if (word == "stop") return UnfitValuePolicy::stop;
  return word == "nearest" ? UnfitValuePolicy::nearest : UnfitValuePolicy::null;
}

TableRule read_table_rule(const Section& section, bool for_oracle, const std::string& mask_key) {
  section.allow_only({"match", "target_table", "key_columns", "on_conflict", "on_unfit_value",
                      "automatic_indexes", "keep_rowids", "exclude", "exclude_columns", "rename_columns",
                      "where", "mask", "add_columns", "source_column", "soft_delete", "history"});
  section.require("match", R"("SALES.ORDERS")");
  TableRule rule{.pattern = section.text("match"),
                 .target_table = section.text("target_table"),
                 .key_columns = section.texts("key_columns")};
  rule.pattern = section.at("match", [&] { return read_table_pattern(rule.pattern); });
  if (section.has("target_table"))
    rule.target_table =
        section.at("target_table", [&] { return read_target_table(rule.target_table, for_oracle); });
  rule.key_columns = section.at("key_columns", [&] { return split_names(rule.key_columns); });
  if (section.has("on_conflict")) rule.on_conflict = read_conflict_policy(section);
  if (section.has("on_unfit_value")) rule.on_unfit_value = read_unfit_value_policy(section);
  if (section.has("automatic_indexes")) rule.automatic_indexes = section.flag("automatic_indexes", true);
  if (section.has("keep_rowids")) rule.keep_rowids = section.flag("keep_rowids", true);
  rule.rows = read_row_rules(section, mask_key);
  return rule;
}

std::map<std::string, std::string> read_mapping(const Section& section, const char* example,
                                                bool for_oracle) {
  std::map<std::string, std::string> mapping;
  for (const std::string& from : section.keys()) {
    section.require(from, example);
    const std::string to = section.text(from);
    section.at(from, [&] { add_mapping(mapping, from, to, for_oracle); });
  }
  return mapping;
}

DdlOptions read_ddl_options(const Section& mirror, bool for_oracle) {
  constexpr const char* only_on_oracle =
      "only an Oracle target runs the source's DDL, so it would do nothing";
  if (!for_oracle && !mirror.table("tablespaces").keys().empty())
    mirror.fail("tablespaces", only_on_oracle, "remove it");
  DdlOptions ddl;
  const Section kinds = mirror.table("ddl");
  for (const std::string& kind : kinds.keys()) {
    if (std::ranges::count(DdlOptions::kinds, kind) == 0)
      kinds.fail(kind, "that is no kind of DDL",
                 fmt::format("the kinds are {}", fmt::join(DdlOptions::kinds, ", ")));
    // Other targets get these three from us.
    if (!for_oracle && kind != "sequence" && kind != "index" && kind != "constraint")
      kinds.fail(kind, only_on_oracle, "remove it");
    ddl.replay(kind, kinds.flag(kind, true));
  }
  ddl.tablespaces = read_mapping(mirror.table("tablespaces"), R"("NEW_TABLESPACE")", for_oracle);
  return ddl;
}

ApplyOptions read_apply_options(const Section& section, bool for_oracle) {
  ApplyOptions apply;
  apply.owners = read_mapping(section.table("owners"), R"("NEW_OWNER")", for_oracle);
  if (const Path file = section.path("mask_key_file"); !file.empty())
    apply.mask_key = section.at("mask_key_file", [&] { return config::read_secret(file); });
  for (const Section& table : section.tables("table"))
    apply.tables.push_back(read_table_rule(table, for_oracle, apply.mask_key));
  apply.ddl = read_ddl_options(section, for_oracle);
  apply.on_conflict = read_conflict_policy(section);
  apply.on_unfit_value = read_unfit_value_policy(section);
  if (section.choice("on_table_fault", {"stop", "continue"}) == "continue")
    apply.on_table_fault = TableFaultPolicy::go_on;
  apply.automatic_indexes = section.flag("automatic_indexes", true);
  apply.keep_rowids = section.flag("keep_rowids", true);
  if (const auto rows = section.integer("group_rows", 1, INT32_MAX))
    apply.group.cap_rows(static_cast<std::size_t>(*rows));
  apply.text_rules = section.texts("text_rules");
  for (const std::string& rule : apply.text_rules)
    section.at("text_rules", [&] { return parse_text_rule(rule); });
  return apply;
}

VerifyConfig read_verify(const Section& section, const MirrorConfig& mirror) {
  constexpr std::int64_t most_range_rows = 1'000'000'000;
  section.allow_only({"rate", "range_rows", "longest_hold", "patience", "every", "window", "weekdays",
                      "start_date", "end_date", "overdue_after", "tables", "repair"});
  VerifyConfig read;
  verify::Limits& limits = read.limits;
  limits.rate = section.rate("rate").value_or(limits.rate);
  if (const auto rows = section.integer("range_rows", 1, most_range_rows))
    limits.range_rows = static_cast<std::uint64_t>(*rows);
  if (const auto hold = section.duration("longest_hold")) limits.longest_hold = *hold;
  if (const auto patience = section.duration("patience")) limits.patience = *patience;
  read.tables = section.texts("tables");
  section.at("tables", [&] { return dictionary::TableChoice(read.tables); });
  read.repairs = section.flag("repair", false);
  for (const char* key : {"every", "window", "weekdays", "start_date", "end_date"}) {
    if (!section.has(key)) continue;
    section.at(key, [&] { return verify::make_target_scan(mirror.target, mirror.target_options); });
    read.schedule = jobs::read_schedule(section);
  }
  for (const char* key : {"tables", "repair", "overdue_after"}) {
    if (section.has(key) && !read.schedule)
      section.fail(key, "it is for a schedule, and there is none", R"(add every = "24h", or a window)");
  }
  return read;
}

DrillConfig read_drill(const Section& section, const MirrorConfig& mirror) {
  section.allow_only(
      {"target", "password_file", "exclude", "every", "window", "weekdays", "start_date", "end_date"});
  if (section.keys().empty()) return {};
  section.require("target", R"("postgresql://mirror@localhost/drill")");
  DrillConfig read{
      standard_url(section.text("target")), section.path("password_file"), section.texts("exclude"), {}};
  section.at("target", [&] { return make_target(read.target, mirror.target_options); });
  section.at("exclude", [&] { return dictionary::Filter({}, read.exclude); });
  for (const char* key : {"every", "window", "weekdays", "start_date", "end_date"}) {
    if (section.has(key)) read.schedule = jobs::read_schedule(section);
  }
  return read;
}

}  // namespace

void read_target(const Section& section, const Path& main_file, MirrorConfig& mirror) {
  mirror.target = standard_url(section.text("target"));
  mirror.password_file = section.path("password_file");
  mirror.target_options.base_directory = std::filesystem::absolute(main_file).parent_path();
  mirror.added_in_console = section.file() != main_file;
  mirror.target_options.position_name = section.name("position_name", mirror.target_options.position_name);
  section.at("target", [&] { return make_target(mirror.target, mirror.target_options); });
  mirror.apply = read_apply_options(section, oracle_kind().takes(mirror.target));
  if (!kafka_kind().takes(mirror.target)) return;
  const std::vector<Section> rules = section.tables("table");
  for (std::size_t at = 0; at < rules.size(); ++at)
    rules[at].at("match", [&] { require_rules_fit_log(mirror.apply.tables[at].rows); });
}

MirrorConfig read_mirror(const Section& section, const Path& main_file) {
  constexpr std::uint64_t least_transaction_memory = 64 << 10;
  section.allow_only({"name",
                      "agent",
                      "secret_file",
                      "keep_journal",
                      "journal_quota",
                      "restore_window",
                      "target",
                      "password_file",
                      "position_name",
                      "baseline",
                      "start_scn",
                      "delay",
                      "transaction_memory",
                      "connections",
                      "verify",
                      "drill",
                      "owners",
                      "tablespaces",
                      "ddl",
                      "table",
                      "on_conflict",
                      "on_unfit_value",
                      "on_table_fault",
                      "automatic_indexes",
                      "keep_rowids",
                      "group_rows",
                      "text_rules",
                      "mask_key_file"});
  section.require("name", R"("orders")");
  section.require("target", R"("sqlite:mirror.db")");
  MirrorConfig mirror;
  mirror.name = section.name("name");
  mirror.agent = section.name("agent", mirror.name);
  read_target(section, main_file, mirror);
  mirror.verify = read_verify(section.table("verify"), mirror);
  mirror.restore_window = section.flag("restore_window", true);
  mirror.drill = read_drill(section.table("drill"), mirror);
  mirror.baseline = section.flag("baseline", false);
  mirror.start_scn = static_cast<Scn>(section.integer("start_scn", 1, INT64_MAX).value_or(0));
  if (mirror.baseline && mirror.start_scn != 0)
    section.fail("start_scn", "a baseline chooses its own SCN", "give baseline or start_scn, not both");
  mirror.connections =
      static_cast<std::size_t>(section.integer("connections", 1, LaneOptions::most_connections).value_or(1));
  section.at("connections", [&] {
    require_room_for_connections(*make_target(mirror.target, mirror.target_options), mirror.connections);
  });
  if (const auto delay = section.duration("delay")) mirror.delay = *delay;
  mirror.transaction_memory =
      section.size("transaction_memory", least_transaction_memory).value_or(mirror.transaction_memory);
  return mirror;
}

}  // namespace redomirror::server
