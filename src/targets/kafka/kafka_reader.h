// Reads topics. It joins no group, creates nothing and disturbs no writer. Failures throw TargetError.
#pragma once

#include "targets/kafka/kafka_handle.h"

namespace redomirror {

class KafkaReader {
 public:
  KafkaReader(const KafkaSettings& settings, KafkaHandle::Role role, const std::atomic<bool>& interrupted)
      : handle_(settings, role, interrupted) {}

  // 0 if there is no such topic. Otherwise it waits until each partition has a leader.
  int partitions(const std::string& topic, bool must_exist = false);
  std::map<std::string, int> topics();  // With their numbers of partitions.
  bool has_messages(const std::string& topic);

  struct Offsets {
    std::int64_t first = 0;
    std::int64_t end = 0;  // For a reader of committed messages, where the first open transaction begins.
  };
  Offsets offsets(const std::string& topic, int partition);
  // The ends of many topics at once, by partition. The topics come with their numbers of partitions.
  std::map<std::string, std::vector<std::int64_t>> ends(const std::map<std::string, int>& topics);
  // The first offset with a timestamp at or after each topic's time, or no_offset; by partition.
  static constexpr std::int64_t no_offset = INT64_MAX;
  struct Since {
    int partitions = 0;
    std::int64_t time_ms = 0;
  };
  std::map<std::string, std::vector<std::int64_t>> first_offsets(const std::map<std::string, Since>& topics);
  // From an offset within offsets(), to the end.
  void read(const std::string& topic, int partition, std::int64_t from,
            const std::function<void(const KafkaMessageView&)>& take);

  // These two are for our own topics of one partition. A tombstone takes its key out.
  std::map<std::string, std::string> newest_of_each_key(const std::string& topic);
  std::optional<std::string> last_value(const std::string& topic);

 private:
  KafkaCode confirm_absence(const std::string& topic);
  void ask_for_offsets(rd_kafka_topic_partition_list_t& list, const std::map<std::string, Since>& times);

  KafkaHandle handle_;
};

}  // namespace redomirror
