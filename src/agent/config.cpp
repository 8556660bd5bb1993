#include "agent/config.h"

#include "config/secret.h"
#include "control/agent_settings.h"
#include "control/link_settings.h"
#include "oracle/dictionary/filter.h"
#include "oracle/values/masks.h"
#include "sql/database_url.h"
#include "sql/oracle_connection.h"

namespace redomirror::agent {
namespace {

void read_connection(const config::Section& section, SourceConfig& source) {
  source.url = standard_source_url(section.text("url"));
  if (section.has("url")) section.at("url", [&] { return parse_oracle_url("", source.url); });
  for (const char* key : {"password_file", "schemas", "capture", "dump", "dictionary_scn"}) {
    if (section.has(key)) section.require("url", R"("oracle://mirror@localhost:1521/orcl")");
  }
  source.password_file = section.path("password_file");
  source.schemas = section.words("schemas");
  source.capture = section.flag("capture", true);
  const config::Section dump = section.table("dump");
  dump.allow_only({"programs", "login_file", "directory", "directory_path"});
  source.dump = {dump.path("programs"), dump.path("login_file"),
                 dump.has("directory") ? dump.name("directory") : "", dump.path("directory_path")};
}

void read_log_ways(const config::Section& section, SourceConfig& source) {
  const std::string way = section.choice("read_logs", {"auto", "files", "bfile"});
  if (way == "files") source.read_logs = ReadLogs::files;
  if (way == "bfile") source.read_logs = ReadLogs::bfile;
  const config::Section login = section.table("asm");
  login.allow_only({"url", "password_file"});
  if (section.has("asm")) {
    login.require("url", R"("oracle://asmreader@db1:1521/+ASM")");
    source.asm_url = standard_source_url(login.text("url"));
    login.at("url", [&] { return parse_oracle_url("", source.asm_url); });
    if (source.asm_url.starts_with("oracle:")) login.require("password_file", R"("asm-password")");
    source.asm_password_file = login.path("password_file");
  }
  if (way != "bfile" && source.asm_url.empty()) return;
  section.require("url", R"("oracle://mirror@localhost:1521/orcl")");
  for (const char* key : {"archive_dirs", "online_logs"}) {
    if (section.paths(key).empty()) continue;
    section.fail(key, "it names files, but logs are to be read through the database",
                 "leave it empty, and the source is asked where its logs are");
  }
}

SourceConfig read_source(const config::Section& section, const Path& state_dir) {
  section.allow_only({"archive_dirs", "online_logs", "threads", "read_logs", "asm", "dictionary",
                      "dictionary_scn", "read_from_scn", "missing_log_alarm", "url", "password_file",
                      "schemas", "capture", "dump", "wallet", "wallet_password_file"});
  SourceConfig source;
  read_connection(section, source);
  if (source.url.empty()) section.require("dictionary", R"("dictionary.json")");
  source.archive_dirs = section.paths("archive_dirs");
  source.online_logs = section.paths("online_logs");
  read_log_ways(section, source);
  source.threads = section.small_numbers("threads");
  if (source.archive_dirs.empty() && source.url.empty()) {
    section.fail("archive_dirs", "no folder of archived logs is named",
                 R"(write a line like archive_dirs = ["/u01/archive"] in the source section)");
  }
  source.dictionary = section.has("dictionary") ? section.path("dictionary") : state_dir / "dictionary.txt";
  source.dictionary_scn = section.integer("dictionary_scn", 1, INT64_MAX);
  source.read_from_scn = static_cast<Scn>(section.integer("read_from_scn", 1, INT64_MAX).value_or(0));
  if (const auto wait = section.duration("missing_log_alarm")) source.missing_log_alarm = *wait;
  if (section.has("wallet_password_file")) section.require("wallet", R"("/u01/wallet/tde")");
  source.wallet = section.path("wallet");
  source.wallet_password_file = section.path("wallet_password_file");
  return source;
}

FilterRules read_filter(const config::Section& section, bool fetches) {
  section.allow_only({"include", "exclude", "mask", "mask_key_file"});
  for (const char* key : {"include", "exclude"}) {
    for (const std::string& pattern : section.texts(key))
      section.at(key, [&] { return dictionary::Pattern::parse(pattern); });
  }
  FilterRules rules{section.texts("include"), section.texts("exclude"), fetches};
  if (const Path file = section.path("mask_key_file"); !file.empty())
    rules.mask_key = section.at("mask_key_file", [&] { return config::read_secret(file); });
  const config::Section masks = section.table("mask");
  for (const std::string& pattern : masks.keys()) {
    if (!masks.at(pattern, [&] { return dictionary::Pattern::parse(pattern); }).names_column)
      masks.fail(pattern, "it names no column", R"(write it in quotes, like "SALES.ORDERS.CARD" = "null")");
    const std::string mask = masks.text(pattern);
    rules.masks[pattern] = masks.at(pattern, [&] { return read_mask(mask, rules.mask_key); });
  }
  return rules;
}

LinkConfig read_link(const config::Section& section) {
  section.allow_only({"server", "secret_file", "channels", "bandwidth_limit", "compression", "certificate",
                      "private_key", "authority", "accept_settings"});
  section.require("server", R"("mirror-host:7420")");
  section.require("secret_file", R"("secret")");
  LinkConfig link;
  link.server = control::read_address(section, "server");
  link.secret_file = section.path("secret_file");
  link.accept_settings = section.flag("accept_settings", true);
  link.tls = control::read_tls_files(section);
  link.channels =
      static_cast<unsigned>(section.integer("channels", 1, link::max_channels).value_or(link.channels));
  link.bytes_per_second = section.rate("bandwidth_limit", control::least_bandwidth).value_or(0);
  const std::string compression = section.choice("compression", {"auto", "lz4", "zstd", "none"});
  if (compression == "lz4") link.compression = journal::Compression::lz4;
  if (compression == "zstd") link.compression = journal::Compression::zstd;
  if (compression == "none") link.compression = journal::Compression::none;
  return link;
}

JournalConfig read_journal(const config::Section& section) {
  section.allow_only({"quota", "keep"});
  JournalConfig journal;
  journal.quota = section.size("quota", control::least_journal_quota).value_or(journal.quota);
  if (const auto keep = section.duration("keep")) journal.keep = *keep;
  return journal;
}

}  // namespace

Config read_config(const config::Section& file) {
  if (file.has("mirror"))
    file.fail("mirror", "this is a server's configuration", "give the agent's, which has a [source] section");
  file.allow_only({"name", "state_dir", "source", "filter", "link", "journal", "alerts"});
  file.require("name", R"("orders")");
  return {.name = file.name("name"),
          .state_dir = file.path("state_dir", "agent-state"),
          .source = read_source(file.table("source"), file.path("state_dir", "agent-state")),
          .filter = read_filter(file.table("filter"), file.table("source").has("url")),
          .link = read_link(file.table("link")),
          .journal = read_journal(file.table("journal")),
          .alerts = monitor::read_alert_config(file.table("alerts"))};
}

}  // namespace redomirror::agent
