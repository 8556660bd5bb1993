// What the mirror knows of each topic to which it has sent rows. The notes lie in the ledger's topic and
// commit with the rows, so they show a topic that was deleted since, one whose keys would go to other
// partitions, and one that is somebody else's.
//
// A topic that was deleted and made again has nothing to tell it from the old one but its offsets, which
// went back. So each partition's end is compared with what we knew: at each look, and with the offsets that
// a transaction's messages got, before it commits. In case it was filled again meanwhile, each look also asks
// where the messages after a noted time begin. In the old topic, that offset can only rise.
#pragma once

#include <set>

#include "targets/kafka/kafka_producer.h"

namespace redomirror {

inline constexpr std::string_view replaced_topic_problem =
    "was deleted and made again, or has lost its newest messages";

inline constexpr const char* lost_topic_remedy =
    "the mirror goes on by itself; `status --tables` then shows the table that needs a reload";

class TopicNotes {
 public:
  static bool is_note(std::string_view key) { return key.starts_with(key_prefix); }

  // `ledger` is the newest message of each key.
  TopicNotes(const KafkaSettings& settings, KafkaReader& reader,
             const std::map<std::string, std::string>& ledger, const std::atomic<bool>& interrupted);

  // Right after connecting. Changes the entries whose topics no longer hold their rows; false if there is
  // none.
  bool doubt(std::vector<LedgerEntry>& tables);
  // These three throw TargetError if a topic is not as it was noted, unless it was replaced.
  void check_all();
  void require_partitioner(const std::string& topic) const;
  void before_writing(const std::string& topic);  // Throws UsageError for one that has somebody else's rows.
  void adopt(const std::string& topic);           // Whatever it holds is vouched for.
  // The topics that were found to be deleted and made again. Nothing may be committed while there are any.
  const std::set<std::string>& replaced() const { return replaced_; }

  void begin(KafkaProducer& producer);
  void before_commit(KafkaProducer& producer);  // All rows have been delivered.
  void committed();
  void rolled_back(KafkaProducer& producer) noexcept;

 private:
  static constexpr std::string_view key_prefix = "topic ";

  using Ends = std::vector<std::int64_t>;  // By partition.
  using PartitionCounts = std::map<std::string, int>;

  struct Note {
    int partitions = 0;
    std::string partitioner;
    bool is_read_back = true;
    Ends ends{};  // Stored anew only when one has doubled, to keep the ledger's topic short.
    bool is_replaced = false;
    std::int64_t mark_ms = 0;  // 0 until the topic has had messages.
    Ends marked{};             // No message before these is as late as that.
  };

  Note present_note(const std::string& topic);
  PartitionCounts count_partitions();
  void look_at_ends(PartitionCounts topics);
  void look_at_marks(const PartitionCounts& topics);
  void mark_pending();
  KafkaReader& uncommitted();
  std::vector<std::string> follow_deliveries(KafkaProducer& producer);
  void require_partitions(const std::string& topic, int present) const;
  void store(KafkaProducer& producer, const std::string& topic, const Note& note) const;

  const KafkaSettings& settings_;
  KafkaReader& reader_;
  const std::atomic<bool>& interrupted_;
  std::optional<KafkaReader> uncommitted_;  // The other's ends lag behind a commit.
  std::map<std::string, Note> notes_;
  std::map<std::string, Ends> ends_;  // The highest that we have seen.
  std::set<std::string> grown_;       // Whose `ends_` have changed since the last commit.
  std::set<std::string> checked_;
  std::set<std::string> replaced_;
  std::set<std::string> deleted_;     // Their notes go with the next commit,
  std::vector<LedgerEntry> doubted_;  // and these come with it.
  std::map<std::string, Note> pending_;
  std::vector<std::string> adopted_;  // Among those.
};

}  // namespace redomirror
