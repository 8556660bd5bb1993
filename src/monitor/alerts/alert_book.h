// Decides what to send: one alert when a condition has lasted, one all-clear when it is over, each until it
// is delivered. It is kept on disk, so that a restart neither repeats nor forgets. Not thread-safe.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/backoff.h"
#include "base/disk.h"
#include "monitor/findings.h"

namespace redomirror::monitor {

struct Alert {
  std::string subject;    // "mirror orders" or "agent orders".
  std::string condition;  // "lag", or the cause of a finding.
  std::string headline;
  std::vector<Finding> findings;
  bool all_clear = false;
  std::int64_t time_ms = 0;
};

class AlertBook {
 public:
  struct Letter {
    std::string channel;
    Alert alert;
  };

  AlertBook(Disk& disk, Path file, const Clock& clock, std::vector<std::string> channels, Duration patience);

  // With every condition that holds now. The subjects that are `in_doubt` get no all-clear.
  void observe(const std::vector<Alert>& holding, const std::set<std::string>& in_doubt = {});
  // What was raised for any other subject ends without an all-clear, since nothing was mended.
  void keep_only(const std::set<std::string>& subjects);
  // The oldest letter of a channel that is not waiting to try again.
  std::optional<Letter> next_letter() const;
  void delivered(const std::string& channel);
  void failed(const std::string& channel);

 private:
  using Key = std::pair<std::string, std::string>;
  struct Retry {
    SteadyTime at;
    Backoff backoff{std::chrono::seconds(1), std::chrono::minutes(5)};
  };

  bool has_lasted(const Key& key);
  void post(Alert alert);
  void load();
  void save() const;

  Disk& disk_;
  Path file_;
  const Clock& clock_;
  std::vector<std::string> channels_;
  Duration patience_;
  std::map<Key, Alert> raised_;
  std::map<Key, SteadyTime> changing_since_;
  std::vector<Letter> letters_;
  std::map<std::string, Retry> retries_;
};

}  // namespace redomirror::monitor
