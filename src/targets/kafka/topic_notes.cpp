#include "targets/kafka/topic_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "targets/kafka/kafka_state.h"

namespace redomirror {
namespace {

constexpr int topic_note_version = 1;

bool has_any_offset(std::span<const std::int64_t> ends) {
  return std::ranges::any_of(ends, [](std::int64_t end) { return end > 0; });
}

bool has_doubled(std::span<const std::int64_t> ends, std::span<const std::int64_t> stored) {
  for (std::size_t partition = 0; partition < ends.size(); ++partition) {
    if (ends[partition] > 2 * (partition < stored.size() ? stored[partition] : 0)) return true;
  }
  return false;
}

}  // namespace

TopicNotes::TopicNotes(const KafkaSettings& settings, KafkaReader& reader,
                       const std::map<std::string, std::string>& ledger, const std::atomic<bool>& interrupted)
    : settings_(settings), reader_(reader), interrupted_(interrupted) {
  for (const auto& [key, message] : ledger) {
    if (!is_note(key)) continue;
    const auto stored = nlohmann::json::parse(message, nullptr, false);
    if (!stored.is_object() || stored.value("version", 0) != topic_note_version) {
      throw Error("topic " + settings.ledger_topic(),
                  "this release does not read its message with the key " + key,
                  "upgrade redomirror, and let nothing else write to that topic");
    }
    const std::string topic = key.substr(key_prefix.size());
    const Note& note =
        notes_[topic] = {stored.value("partitions", 0),   stored.value("partitioner", ""),
                         stored.value("read_back", true), stored.value("ends", Ends()),
                         stored.value("replaced", false), stored.value("mark_ms", std::int64_t{0}),
                         stored.value("marked", Ends())};
    ends_[topic] = note.ends;
    if (note.is_replaced) replaced_.insert(topic);
  }
}

TopicNotes::Note TopicNotes::present_note(const std::string& topic) {
  return {reader_.partitions(topic), settings_.partitioner(), settings_.reads_back};
}

// One question tells of all topics, but a broker that has just started leaves some out.
TopicNotes::PartitionCounts TopicNotes::count_partitions() {
  PartitionCounts counts;
  PartitionCounts listed = notes_.empty() ? PartitionCounts() : reader_.topics();
  for (const auto& [topic, note] : notes_)
    counts[topic] = listed[topic] == note.partitions ? note.partitions : reader_.partitions(topic);
  return counts;
}

KafkaReader& TopicNotes::uncommitted() {
  if (!uncommitted_) uncommitted_.emplace(settings_, KafkaHandle::Role::uncommitted_reader, interrupted_);
  return *uncommitted_;
}

void TopicNotes::look_at_marks(const PartitionCounts& topics) {
  std::map<std::string, KafkaReader::Since> marks;
  for (const auto& [topic, count] : topics) {
    const Note& note = notes_.at(topic);
    if (note.mark_ms != 0 && count == std::ssize(note.marked)) marks[topic] = {count, note.mark_ms};
  }
  if (marks.empty()) return;
  for (const auto& [topic, firsts] : uncommitted().first_offsets(marks)) {
    if (!std::ranges::equal(notes_.at(topic).marked, firsts, std::less_equal())) replaced_.insert(topic);
  }
}

// The brokers are asked, since their clocks or an earlier one of ours may have been ahead.
void TopicNotes::mark_pending() {
  const auto now = std::chrono::ceil<std::chrono::milliseconds>(real_clock().wall().time_since_epoch());
  std::map<std::string, KafkaReader::Since> marks;
  for (const auto& [topic, note] : pending_) {
    if (note.partitions > 0 && !has_any_offset(note.marked) && has_any_offset(note.ends))
      marks[topic] = {note.partitions, now.count()};
  }
  if (marks.empty()) return;
  for (auto& [topic, firsts] : uncommitted().first_offsets(marks)) {
    Note& note = pending_.at(topic);
    for (std::size_t partition = 0; partition < firsts.size(); ++partition)
      firsts[partition] =
          std::min(firsts[partition], partition < note.ends.size() ? note.ends[partition] : 0);
    note.mark_ms = now.count();
    note.marked = std::move(firsts);
  }
}

void TopicNotes::look_at_ends(PartitionCounts topics) {
  std::erase_if(topics, [](const auto& topic) { return topic.second == 0; });
  if (topics.empty()) return;
  for (const auto& [topic, present] : uncommitted().ends(topics)) {
    Ends& known = ends_[topic];
    if (!has_any_offset(known)) {
      known = present;
      grown_.insert(topic);
    }
    if (present.size() < known.size() ||
        !std::equal(known.begin(), known.end(), present.begin(), std::less_equal()))
      replaced_.insert(topic);
  }
}

// Returns the topics of which that tells nothing, as their messages went only to partitions that had none.
std::vector<std::string> TopicNotes::follow_deliveries(KafkaProducer& producer) {
  std::vector<std::string> unproven;
  for (const auto& [topic, spans] : producer.take_delivered_offsets()) {
    if (!notes_.contains(topic) && !pending_.contains(topic)) continue;
    Ends& known = ends_[topic];
    bool is_proven = !has_any_offset(known);
    known.resize(std::max(known.size(), spans.size()));
    for (std::size_t partition = 0; partition < spans.size(); ++partition) {
      const OffsetSpan& span = spans[partition];
      if (span.messages == 0) continue;
      if (span.first < known[partition] || span.messages > span.end - span.first) replaced_.insert(topic);
      is_proven = is_proven || known[partition] > 0;
      known[partition] = std::max(known[partition], span.end);
    }
    grown_.insert(topic);
    if (!is_proven) unproven.push_back(topic);
  }
  return unproven;
}

bool TopicNotes::doubt(std::vector<LedgerEntry>& tables) {
  const PartitionCounts counts = count_partitions();
  look_at_ends(counts);
  look_at_marks(counts);
  for (const auto& [topic, count] : counts) {
    if (count > 0 && !replaced_.contains(topic)) continue;
    deleted_.insert(topic);
    notes_.erase(topic);
    ends_.erase(topic);
    grown_.erase(topic);
  }
  for (LedgerEntry& entry : tables) {
    const auto note = notes_.find(entry.spelled);
    const bool has_missed_changes =
        note != notes_.end() && !note->second.is_read_back && settings_.reads_back;
    if ((!deleted_.contains(entry.spelled) && !has_missed_changes) ||
        (!entry.takes_all_changes() && entry.loaded.empty()))
      continue;
    entry.become(
        LedgerEntry::State::lacking,
        has_missed_changes
            ? "its topic was written with read_back=false, and may lack what redo does not tell"
            : fmt::format("its topic {} {}", entry.spelled,
                          replaced_.contains(entry.spelled) ? replaced_topic_problem : "was deleted"));
    doubted_.push_back(entry);
  }
  replaced_.clear();
  return !doubted_.empty();
}

void TopicNotes::require_partitions(const std::string& topic, int present) const {
  const int noted = notes_.at(topic).partitions;
  if (present == noted || replaced_.contains(topic)) return;
  const std::string where = settings_.description() + ", topic " + topic;
  if (present == 0) throw TargetError(Recovery::reconnect, where, "it was deleted", lost_topic_remedy);
  throw TargetError(
      Recovery::stop, where,
      fmt::format("it had {} partitions and now has {}, so a key's messages would be out of order", noted,
                  present),
      "have its consumers drop their rows, delete the topic, and reload the table");
}

void TopicNotes::require_partitioner(const std::string& topic) const {
  const auto noted = notes_.find(topic);
  if (noted == notes_.end() || noted->second.partitioner == settings_.partitioner()) return;
  throw TargetError(Recovery::stop, settings_.description() + ", topic " + topic,
                    "another partitioner would put a key's messages out of order",
                    "put partitioner=" + noted->second.partitioner + " into the target's URL");
}

void TopicNotes::check_all() {
  const PartitionCounts counts = count_partitions();
  look_at_ends(counts);
  look_at_marks(counts);
  for (const auto& [topic, count] : counts) require_partitions(topic, count);
}

void TopicNotes::before_writing(const std::string& topic) {
  if (checked_.contains(topic) || pending_.contains(topic)) return;
  const Note present = present_note(topic);
  const std::string where = settings_.description() + ", topic " + topic;
  const auto noted = notes_.find(topic);
  if (noted == notes_.end()) {
    if (reader_.has_messages(topic)) {
      throw UsageError(where, "it has messages that this mirror did not send",
                       "give this mirror another prefix or rule for topics, or delete the topic");
    }
    pending_[topic] = present;
    return;
  }
  if (present.partitions != noted->second.partitions) look_at_ends({{topic, present.partitions}});
  require_partitions(topic, present.partitions);
  require_partitioner(topic);
  if (present.is_read_back == noted->second.is_read_back) {
    checked_.insert(topic);
  } else {
    (pending_[topic] = noted->second).is_read_back = present.is_read_back;
  }
}

void TopicNotes::adopt(const std::string& topic) {
  if (notes_.contains(topic)) return;
  pending_[topic];
  adopted_.push_back(topic);
}

void TopicNotes::begin(KafkaProducer& producer) {
  pending_.clear();
  adopted_.clear();
  for (const LedgerEntry& entry : doubted_)
    producer.produce(settings_.ledger_topic(), TopicKind::state,
                     {std::to_string(entry.object), entry_message(entry)});
  for (const std::string& topic : deleted_)
    producer.produce(settings_.ledger_topic(), TopicKind::state,
                     {std::string(key_prefix) + topic, std::nullopt});
}

void TopicNotes::store(KafkaProducer& producer, const std::string& topic, const Note& note) const {
  const nlohmann::json stored{{"version", topic_note_version},
                              {"partitions", note.partitions},
                              {"partitioner", note.partitioner},
                              {"read_back", note.is_read_back},
                              {"ends", note.ends},
                              {"replaced", note.is_replaced},
                              {"mark_ms", note.mark_ms},
                              {"marked", note.marked}};
  producer.produce(settings_.ledger_topic(), TopicKind::state,
                   {std::string(key_prefix) + topic, stored.dump()});
}

void TopicNotes::before_commit(KafkaProducer& producer) {
  for (auto& [topic, note] : pending_) {
    if (note.partitions == 0) note = present_note(topic);
  }
  PartitionCounts unproven;
  for (const std::string& topic : follow_deliveries(producer)) unproven[topic] = reader_.partitions(topic);
  for (const std::string& topic : adopted_) unproven[topic] = pending_.at(topic).partitions;
  look_at_ends(std::move(unproven));
  if (!replaced_.empty()) return;

  for (const std::string& topic : grown_) {
    const auto noted = notes_.find(topic);
    if (noted != notes_.end() && has_doubled(ends_.at(topic), noted->second.ends)) pending_.insert(*noted);
  }
  for (auto& [topic, note] : pending_) note.ends = ends_[topic];
  mark_pending();
  for (const auto& [topic, note] : pending_) {
    if (note.partitions > 0) store(producer, topic, note);
  }
}

void TopicNotes::committed() {
  for (const auto& [topic, note] : pending_) {
    if (note.partitions > 0) notes_[topic] = note;
  }
  pending_.clear();
  grown_.clear();
  deleted_.clear();
  doubted_.clear();
}

// Aborted messages may have brought a new topic's offsets up to the old ones, so the next session could not
// find out for itself.
void TopicNotes::rolled_back(KafkaProducer& producer) noexcept {
  try {
    follow_deliveries(producer);
    for (const std::string& topic : replaced_) {
      const auto noted = notes_.find(topic);
      if (noted == notes_.end() || std::exchange(noted->second.is_replaced, true)) continue;
      producer.begin();
      store(producer, topic, noted->second);
      producer.commit();
    }
  } catch (const std::exception& error) {
    log_debug(error.what());
    producer.abort();
  }
}

}  // namespace redomirror
