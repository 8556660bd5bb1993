#include "server/rejoin.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/log.h"

namespace redomirror::server {
namespace {

// Longer than an agent waits between two calls, so that one whose link has only just failed keeps its place.
constexpr Duration applicant_wait = link::Timing().longest_retry + std::chrono::seconds(1);
constexpr std::string_view set_aside_prefix = "journal-until-";

// Its checkpoint is lost, and the journal has been trimmed.
bool has_no_place(Mirror& reader, const journal::JournalStats& journal) {
  return journal.first > 1 && reader.engine().state() == mirror::State::stopped &&
         mirror::load_checkpoint(real_disk(), reader.folder(), journal.stream).next_batch < journal.first;
}

}  // namespace

Rejoiner::Survey Rejoiner::survey(const std::vector<std::shared_ptr<Mirror>>& mirrors) {
  Survey survey;
  survey.all_load = !mirrors.empty() && std::ranges::all_of(mirrors, [](const auto& reader) {
    return reader->config().baseline;
  });
  if (!survey.all_load) return survey;
  for (const auto& reader : mirrors) {
    const mirror::View view = reader->engine().summary();
    if (!view.has_read_ledger) survey.unheard = reader->config().name;
    // One that has yet to read its baseline needs an agent, and no journal.
    if (!view.source) continue;
    survey.held.push_back(*view.source);
    const Scn scn = view.apply.position.scn;
    survey.target_scn = survey.target_scn == 0 ? scn : std::min(survey.target_scn, scn);
    const journal::JournalStats journal = reader->engine().parts().journal.stats();
    // A checkpoint is taken only of what the target has committed.
    if (reader->first_needed() <= journal.appended) survey.behind = reader->config().name;
  }
  return survey;
}

bool Rejoiner::is_mirrored(const std::optional<control::Incarnation>& source) const {
  const auto is_same = [&](const control::Incarnation& held) { return held.is_same_as(*source); };
  return source &&
         (survey_.held.empty() ? !sender_ || is_same(*sender_) : std::ranges::all_of(survey_.held, is_same));
}

link::Advice Rejoiner::advise(const link::Greeting& agent, link::Fit fit) {
  const auto source = control::Incarnation::parse(agent.identity);
  const std::lock_guard lock(mutex_);
  if (fit == link::Fit::continues && !agent.probe) {
    sender_ = source;
    applicant_.reset();
  }
  if (!survey_.all_load || !source) return {};
  if (!survey_.unheard.empty())
    return {false, fmt::format("this is fixed automatically once mirror {} has reached its target",
                               survey_.unheard)};
  if (!is_mirrored(source)) {
    return {false,
            "the agent reads another database or incarnation than the mirrors hold, so stop it, or give it a "
            "mirror of its own"};
  }
  if (fit != link::Fit::new_stream) return {true, "the agent begins a new stream by itself"};
  const SteadyTime now = real_clock().steady();
  if (!agent.probe) {
    if (!applicant_ || applicant_->stream != agent.stream) applicant_ = {agent.stream, now};
    applicant_->last_at = now;
  }
  if (survey_.behind.empty()) return {true, "the server is about to take the new stream by itself"};
  return {true, fmt::format("the server takes the new stream by itself once mirror {} has applied the old "
                            "one; `redomirror rejoin --force` does not wait",
                            survey_.behind)};
}

Rejoiner::Verdict Rejoiner::look(const std::vector<std::shared_ptr<Mirror>>& mirrors,
                                 const journal::JournalStats& journal, bool is_connected) {
  const Survey found = survey(mirrors);
  const bool may_rejoin = found.all_load && found.unheard.empty() && !is_held_;
  const bool is_useless = may_rejoin && std::ranges::all_of(mirrors, [&](const auto& reader) {
                            return has_no_place(*reader, journal);
                          });
  const SteadyTime now = real_clock().steady();
  const std::lock_guard lock(mutex_);
  survey_ = found;
  if (is_connected || (applicant_ && now - applicant_->last_at > 2 * applicant_wait)) applicant_.reset();
  if (!may_rejoin) return {};
  const bool has_sender = is_connected && is_mirrored(sender_);
  const bool has_successor =
      applicant_ && now - applicant_->first_at >= applicant_wait && found.behind.empty();
  Verdict verdict{has_sender ? control::NewStreamOffer{found.target_scn}.text() : "",
                  has_successor || (is_useless && (has_sender || applicant_))};
  if (verdict.gives_up_journal) applicant_.reset();
  return verdict;
}

void set_journal_aside(const Path& feed_folder) {
  const Path journal = feed_folder / "journal";
  if (!real_disk().exists(journal) || real_disk().list(journal).empty()) return;
  const Path aside =
      feed_folder / fmt::format("{}{}", set_aside_prefix, monitor::unix_ms(real_clock().wall()));
  real_disk().rename(journal, aside);
  real_disk().sync_directory(feed_folder);
  log_warning(fmt::format(
      "the journal has been moved to {}, and is kept there for keep_journal. The restore window no longer "
      "includes it: take a snapshot, and see 'A lost state folder' in docs/operations.md",
      aside.string()));
}

void remove_journals_set_aside(const Path& feed_folder, WallTime before) {
  for (const std::string& name : real_disk().list(feed_folder)) {
    if (!name.starts_with(set_aside_prefix)) continue;
    monitor::UnixMs since = 0;
    std::from_chars(name.data() + set_aside_prefix.size(), name.data() + name.size(), since);
    if (since == 0 || monitor::wall_time(since) >= before) continue;
    std::error_code failure;
    std::filesystem::remove_all(feed_folder / name, failure);
    if (!failure) log_info(fmt::format("{} has been removed", (feed_folder / name).string()));
  }
}

}  // namespace redomirror::server
