// librdkafka's transactional producer. Failures throw TargetError.
#pragma once

#include <array>
#include <exception>

#include "targets/kafka/kafka_reader.h"

namespace redomirror {

// How a topic is created if it is missing.
enum class TopicKind : std::uint8_t {
  events,  // With the brokers' retention.
  rows,    // Compacted after a week, so that the last message of a row never expires.
  state,   // One partition, compacted.
};

class KafkaProducer {
 public:
  // Fences any earlier producer of the same mirror, and waits for the outcome of its last transaction.
  KafkaProducer(const KafkaSettings& settings, KafkaReader& reader, const std::atomic<bool>& interrupted);
  ~KafkaProducer() { abort(); }

  void create_topic(const std::string& name, TopicKind kind) { topic(name, kind); }

  void begin();
  // Unless a partition is given, the key chooses it.
  void produce(const std::string& name, TopicKind kind, const KafkaMessageView& message,
               int partition = RD_KAFKA_PARTITION_UA);
  bool has_written() const { return first_write_.has_value(); }  // In the open transaction.
  void require_time_left();
  void wait_for_deliveries();
  DeliveredOffsets take_delivered_offsets() { return handle_.deliveries().take_offsets(); }
  void commit();
  void abort() noexcept;

  bool is_fenced() const { return is_fenced_; }

 private:
  struct Topic {
    KafkaOwned<rd_kafka_topic_t> handle;
    int partitions = 0;
    std::uint64_t last_transaction = 0;  // That wrote to it.
  };

  struct Failure {
    KafkaCode code;
    std::string detail;
  };

  Topic& topic(const std::string& name, TopicKind kind);
  KafkaCode request_topic(const std::string& name, TopicKind kind);
  void call(const std::string& action, const std::function<rd_kafka_error_t*()>& step);
  std::size_t lane_of(std::string_view key, int partitions) const;
  void hand_over();
  void wait_for_room(rd_kafka_topic_t* topic, KafkaCode refusal, std::optional<SteadyTime>& began);
  void require_deliveries();
  bool is_overdue() const;
  Failure cause_of(Failure seen);
  [[noreturn]] void fail_to_write(const std::string& topic, KafkaCode refusal);
  [[noreturn]] void fail(const std::string& action, const Failure& cause);

  const KafkaSettings& settings_;
  KafkaReader& reader_;
  KafkaHandle handle_;
  const bool partitions_by_murmur2_ = settings_.partitioner().starts_with("murmur2");
  std::map<std::string, Topic> topics_;
  std::chrono::milliseconds transaction_timeout_{};
  bool in_transaction_ = false;
  std::uint64_t transactions_ = 0;
  int partitions_in_use_ = 0;  // By the open transaction.
  std::optional<SteadyTime> first_write_;
  // The newest messages, all of one topic, by lane. librdkafka takes many in one call at less cost.
  std::array<std::vector<rd_kafka_message_t>, Deliveries::lanes> held_;
  rd_kafka_topic_t* held_topic_ = nullptr;
  std::size_t unpolled_bytes_ = 0;
  bool is_fenced_ = false;
  std::exception_ptr end_;  // Why it can begin no more transactions.
};

}  // namespace redomirror
