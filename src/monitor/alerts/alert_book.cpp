#include "monitor/alerts/alert_book.h"

#include <algorithm>

#include "base/error.h"
#include "base/field_codec.h"
#include "base/log.h"
#include "journal/checkpoint_file.h"
#include "monitor/status.h"

namespace redomirror::monitor {
namespace {

constexpr std::uint32_t alert_book_version = 1;
constexpr std::size_t most_letters = 1000;

}  // namespace

template <class Codec, Is<Finding> T>
void fields(Codec& codec, T& finding) {
  codec(finding.cause, finding.severity, finding.summary, finding.evidence, finding.remedy, finding.table);
}

template <class Codec, Is<Alert> T>
void fields(Codec& codec, T& alert) {
  codec(alert.subject, alert.condition, alert.headline, alert.findings, alert.all_clear, alert.time_ms);
}

template <class Codec, Is<AlertBook::Letter> T>
void fields(Codec& codec, T& letter) {
  codec(letter.channel, letter.alert);
}

AlertBook::AlertBook(Disk& disk, Path file, const Clock& clock, std::vector<std::string> channels,
                     Duration patience)
    : disk_(disk),
      file_(std::move(file)),
      clock_(clock),
      channels_(std::move(channels)),
      patience_(patience) {
  try {
    load();
  } catch (const Error& error) {
    log_warning("alerts that were sent earlier may be sent again: " + error.where() + ": " + error.problem());
  }
}

bool AlertBook::has_lasted(const Key& key) {
  return clock_.steady() - changing_since_.try_emplace(key, clock_.steady()).first->second >= patience_;
}

void AlertBook::observe(const std::vector<Alert>& holding, const std::set<std::string>& in_doubt) {
  std::map<Key, const Alert*> now;
  for (const Alert& alert : holding) now[{alert.subject, alert.condition}] = &alert;
  for (const auto& [key, alert] : raised_) {
    if (in_doubt.contains(alert.subject)) now.try_emplace(key, &alert);
  }
  std::erase_if(changing_since_, [&](const auto& entry) {
    return now.contains(entry.first) == raised_.contains(entry.first);
  });

  std::vector<Key> changed;
  for (const auto& [key, alert] : now) {
    if (!raised_.contains(key) && has_lasted(key)) changed.push_back(key);
  }
  for (const auto& [key, alert] : raised_) {
    if (!now.contains(key) && has_lasted(key)) changed.push_back(key);
  }
  for (const Key& key : changed) {
    changing_since_.erase(key);
    if (now.contains(key)) {
      post(raised_[key] = *now[key]);
    } else {
      post({key.first, key.second, raised_[key].headline, {}, true});
      raised_.erase(key);
    }
  }
  if (!changed.empty()) save();
}

void AlertBook::keep_only(const std::set<std::string>& subjects) {
  if (std::erase_if(raised_, [&](const auto& entry) { return !subjects.contains(entry.first.first); }) > 0)
    save();
}

void AlertBook::post(Alert alert) {
  alert.time_ms = unix_ms(clock_.wall());
  for (const std::string& channel : channels_) letters_.push_back({channel, alert});
  if (letters_.size() <= most_letters) return;
  log_warning("too many alerts are undelivered; the oldest are dropped");
  letters_.erase(letters_.begin(), letters_.end() - most_letters);
}

std::optional<AlertBook::Letter> AlertBook::next_letter() const {
  for (const Letter& letter : letters_) {
    const auto retry = retries_.find(letter.channel);
    if (retry == retries_.end() || retry->second.at <= clock_.steady()) return letter;
  }
  return std::nullopt;
}

void AlertBook::delivered(const std::string& channel) {
  retries_.erase(channel);
  const auto oldest = std::ranges::find(letters_, channel, &Letter::channel);
  if (oldest != letters_.end()) letters_.erase(oldest);
  save();
}

void AlertBook::failed(const std::string& channel) {
  Retry& retry = retries_[channel];
  retry.at = clock_.steady() + retry.backoff.next();
}

void AlertBook::load() {
  const auto saved = journal::read_checkpoint_if_intact(disk_, file_, alert_book_version);
  if (!saved) return;
  Decoder in(saved->content.bytes(), "alerts");
  std::vector<Alert> raised;
  read_fields(in, raised, letters_);
  for (const Alert& alert : raised) raised_[{alert.subject, alert.condition}] = alert;
  std::erase_if(letters_,
                [&](const Letter& letter) { return std::ranges::count(channels_, letter.channel) == 0; });
}

// A full disk is one of the things to alert about, so it must not hold an alert back.
void AlertBook::save() const {
  std::vector<Alert> raised;
  raised.reserve(raised_.size());
  for (const auto& [key, alert] : raised_) raised.push_back(alert);
  ByteBuffer content;
  Encoder out(content);
  write_fields(out, raised, letters_);
  try {
    journal::write_checkpoint(disk_, file_, alert_book_version, content.bytes());
  } catch (const IoError& error) {
    log_warning(error.what());
  }
}

}  // namespace redomirror::monitor
