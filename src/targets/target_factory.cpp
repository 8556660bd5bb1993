#include "targets/target_factory.h"

#include <fmt/format.h>

#include "sql/database_url.h"
#include "targets/sql/sql_target.h"

namespace redomirror {

TargetKind kind_of_target(const std::string& url) {
  std::vector<const char*> forms;
  for (const TargetKind& kind : {oracle_kind(), sqlite_kind(), postgres_kind(), kafka_kind()}) {
    if (kind.takes(standard_url(url))) return kind;
    forms.push_back(kind.url_form);
  }
  // The rest of the URL may hold a password.
  throw UsageError(
      "target", "the URL does not start with a known kind of target",
      fmt::format("write {} or {}", fmt::join(forms.begin(), forms.end() - 1, ", "), forms.back()));
}

std::unique_ptr<Target> make_target(const std::string& url, const TargetOptions& options) {
  return kind_of_target(url).make(standard_url(url), options);
}

void reach_target(const std::string& url, const TargetOptions& options) {
  const TargetKind kind = kind_of_target(url);
  if (kind.reach != nullptr) return kind.reach(standard_url(url), options);
  const std::unique_ptr<Target> target = kind.make(standard_url(url), options);
  dynamic_cast<SqlTarget&>(*target).writer().connect();
}

TargetWait ask_target_wait(const std::string& url, const std::string& password, const std::string& session) {
  const TargetKind kind = kind_of_target(url);
  return session.empty() || kind.ask_wait == nullptr ? TargetWait{} : kind.ask_wait(url, password, session);
}

}  // namespace redomirror
