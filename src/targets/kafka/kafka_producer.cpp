#include "targets/kafka/kafka_producer.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "apply/target_taken.h"

namespace redomirror {
namespace {

using KafkaFault = KafkaOwned<rd_kafka_error_t>;

std::map<std::string, std::string> topic_configuration(const KafkaSettings& settings, TopicKind kind) {
  constexpr std::size_t batch_overhead = 1024;
  const std::string week_ms = "604800000";  // The brokers' default retention.
  std::map<std::string, std::string> configuration;
  if (kind != TopicKind::events) configuration["cleanup.policy"] = "compact";
  if (kind == TopicKind::rows) configuration["min.compaction.lag.ms"] = week_ms;
  if (settings.client_properties.contains("message.max.bytes"))
    configuration["max.message.bytes"] = std::to_string(settings.largest_message + batch_overhead);
  return configuration;
}

}  // namespace

KafkaProducer::KafkaProducer(const KafkaSettings& settings, KafkaReader& reader,
                             const std::atomic<bool>& interrupted)
    : settings_(settings), reader_(reader), handle_(settings, KafkaHandle::Role::producer, interrupted) {
  std::array<char, 32> timeout{};
  std::size_t size = timeout.size();
  rd_kafka_conf_get(rd_kafka_conf(handle_.get()), "transaction.timeout.ms", timeout.data(), &size);
  transaction_timeout_ = std::chrono::milliseconds(std::stoll(timeout.data()));
  handle_.log_in();  // Without a connection, librdkafka would ask for its coordinator only after a pause.
  call("start transactions",
       [&] { return rd_kafka_init_transactions(handle_.get(), KafkaHandle::wait_slice_ms); });
}

KafkaProducer::Topic& KafkaProducer::topic(const std::string& name, TopicKind kind) {
  if (const auto known = topics_.find(name); known != topics_.end()) return known->second;
  int partitions = reader_.partitions(name);
  if (partitions == 0) {
    handle_.persist("create topic " + name, [&](int) { return request_topic(name, kind); });
    // The brokers learn of it only after the controller has answered.
    partitions = reader_.partitions(name, true);
  }
  return topics_.emplace(name, Topic{handle_.topic(name), partitions}).first->second;
}

KafkaCode KafkaProducer::request_topic(const std::string& name, TopicKind kind) {
  const std::string action = "create topic " + name;
  const int partitions = kind == TopicKind::state ? 1 : settings_.partitions;
  std::array<char, 512> why{};
  const KafkaOwned<rd_kafka_NewTopic_t> wanted(
      rd_kafka_NewTopic_new(name.c_str(), partitions, settings_.replication_factor, why.data(), why.size()),
      rd_kafka_NewTopic_destroy);
  if (!wanted) handle_.fail(action, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS, why.data());
  for (const auto& [setting, value] : topic_configuration(settings_, kind))
    rd_kafka_NewTopic_set_config(wanted.get(), setting.c_str(), value.c_str());
  const auto [code, detail] = handle_.request_topic(action, wanted.get(), KafkaHandle::Creation::real);
  if (code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) {
    throw TargetError(Recovery::stop, settings_.description(),
                      "cannot " + action + ": a broker before Kafka 2.4 does not apply its own defaults",
                      "add both partitions and replication_factor to the target's URL");
  }
  if (code == 0 || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return RD_KAFKA_RESP_ERR_NO_ERROR;
  if (KafkaHandle::is_outage(code)) return code;
  handle_.fail(action, code, detail);
}

void KafkaProducer::call(const std::string& action, const std::function<rd_kafka_error_t*()>& step) {
  const SteadyTime began = real_clock().steady();
  while (const KafkaFault error{step(), rd_kafka_error_destroy}) {
    if (rd_kafka_error_is_retriable(error.get()) == 0)
      fail(action, cause_of({rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get())}));
    handle_.keep_waiting(action, began);
  }
}

void KafkaProducer::begin() {
  if (end_) std::rethrow_exception(end_);
  rd_kafka_poll(handle_.get(), 0);
  handle_.reports = {};
  call("begin a transaction", [&] { return rd_kafka_begin_transaction(handle_.get()); });
  in_transaction_ = true;
  ++transactions_;
  partitions_in_use_ = 0;
}

void KafkaProducer::produce(const std::string& name, TopicKind kind, const KafkaMessageView& message,
                            int partition) {
  Topic& known = topic(name, kind);
  rd_kafka_topic_t* const into = known.handle.get();
  if (std::exchange(known.last_transaction, transactions_) != transactions_)
    partitions_in_use_ += known.partitions;
  if (!first_write_) first_write_ = real_clock().steady();
  if (kind == TopicKind::state) partition = 0;
  const std::string_view value = message.value.value_or(std::string_view());
  if (into != held_topic_) hand_over();
  const std::size_t lane = lane_of(message.key, known.partitions);
  if (partition == RD_KAFKA_PARTITION_UA &&
      handle_.deliveries().keep(message.key, value, lane, held_[lane])) {
    held_topic_ = into;
  } else {
    hand_over();
    for (std::optional<SteadyTime> began;
         rd_kafka_produce(into, partition, RD_KAFKA_MSG_F_COPY, const_cast<char*>(value.data()), value.size(),
                          message.key.empty() ? nullptr : message.key.data(), message.key.size(),
                          nullptr) != 0;)
      wait_for_room(into, rd_kafka_last_error(), began);
  }
  // A message counts against the queue until its report has been served.
  constexpr std::size_t bytes_between_polls = 256 << 10;
  unpolled_bytes_ += message.key.size() + value.size();
  if (unpolled_bytes_ < bytes_between_polls) return;
  unpolled_bytes_ = 0;
  hand_over();
  rd_kafka_poll(handle_.get(), 0);
  require_time_left();
}

// A partition must keep to one lane, or its messages would change their order.
std::size_t KafkaProducer::lane_of(std::string_view key, int partitions) const {
  if (partitions == 1 || !partitions_by_murmur2_) return 0;
  return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partitions, nullptr, nullptr) %
         Deliveries::lanes;
}

// Once the queue is full, librdkafka refuses all later messages of the call too, so their order holds.
void KafkaProducer::hand_over() {
  for (std::vector<rd_kafka_message_t>& lane : held_) {
    for (std::optional<SteadyTime> began; !lane.empty();) {
      rd_kafka_produce_batch(held_topic_, RD_KAFKA_PARTITION_UA, 0, lane.data(),
                             static_cast<int>(lane.size()));
      if (std::erase_if(lane, [](const rd_kafka_message_t& message) { return message.err == 0; }) > 0)
        began.reset();
      if (!lane.empty()) wait_for_room(held_topic_, lane.front().err, began);
    }
  }
}

void KafkaProducer::wait_for_room(rd_kafka_topic_t* topic, KafkaCode refusal,
                                  std::optional<SteadyTime>& began) {
  constexpr int pause_ms = 2;
  constexpr int longest_batch_ms = 5;
  constexpr int most_partitions_with_full_batches = 5;  // The queue has 8 MB, and a batch 1 MB.
  const bool is_full = refusal == RD_KAFKA_RESP_ERR__QUEUE_FULL;
  // With many partitions, the queue can be full of batches that are not. A flush ends their lingering. With
  // few, a full batch is on its way, and a flush would only send the others early, at more cost.
  if (is_full && (partitions_in_use_ > most_partitions_with_full_batches ||
                  rd_kafka_poll(handle_.get(), longest_batch_ms) == 0))
    rd_kafka_flush(handle_.get(), pause_ms);
  rd_kafka_poll(handle_.get(), 0);
  require_deliveries();
  const std::string name = rd_kafka_topic_name(topic);
  if (!is_full) fail_to_write(name, refusal);
  if (!began) began = real_clock().steady();
  handle_.keep_waiting("write to topic " + name, *began);
}

bool KafkaProducer::is_overdue() const {
  return first_write_ && real_clock().steady() - *first_write_ > transaction_timeout_;
}

void KafkaProducer::require_time_left() {
  if (is_overdue()) fail("go on", cause_of({RD_KAFKA_RESP_ERR__TIMED_OUT, {}}));
}

void KafkaProducer::require_deliveries() {
  const KafkaHandle::Reports& reports = handle_.reports;
  if (reports.delivery_error != 0) fail_to_write(reports.undelivered_topic, reports.delivery_error);
}

void KafkaProducer::wait_for_deliveries() {
  hand_over();
  SteadyTime last_progress = real_clock().steady();
  for (int waiting = rd_kafka_outq_len(handle_.get());
       rd_kafka_flush(handle_.get(), KafkaHandle::wait_slice_ms) != 0;) {
    const int before = std::exchange(waiting, rd_kafka_outq_len(handle_.get()));
    if (waiting < before) last_progress = real_clock().steady();
    require_deliveries();
    handle_.keep_waiting("deliver messages", last_progress);
  }
  require_deliveries();
}

void KafkaProducer::commit() {
  require_time_left();
  wait_for_deliveries();
  call("commit", [&] { return rd_kafka_commit_transaction(handle_.get(), KafkaHandle::wait_slice_ms); });
  in_transaction_ = false;
  first_write_.reset();
}

// If this fails too, the next producer's start aborts the transaction.
void KafkaProducer::abort() noexcept {
  constexpr int abort_timeout_ms = 3000;
  first_write_.reset();
  for (std::vector<rd_kafka_message_t>& lane : held_) {
    for (const rd_kafka_message_t& message : lane) handle_.deliveries().release(message._private);
    lane.clear();
  }
  if (std::exchange(in_transaction_, false))
    rd_kafka_error_destroy(rd_kafka_abort_transaction(handle_.get(), abort_timeout_ms));
}

// A failed transaction purges its messages and refuses new ones. Only a call about transactions names the
// cause, and this one has no effect while one is open.
KafkaProducer::Failure KafkaProducer::cause_of(Failure seen) {
  rd_kafka_poll(handle_.get(), 0);
  if (!in_transaction_) return seen;
  const KafkaFault cause(rd_kafka_begin_transaction(handle_.get()), rd_kafka_error_destroy);
  if (rd_kafka_error_is_fatal(cause.get()) == 0 && rd_kafka_error_txn_requires_abort(cause.get()) == 0)
    return seen;
  return {rd_kafka_error_code(cause.get()), rd_kafka_error_string(cause.get())};
}

// If the transaction failed for another cause, the topic at hand need not be the one at fault.
void KafkaProducer::fail_to_write(const std::string& topic, KafkaCode refusal) {
  const std::string writing = "write to topic " + topic;
  const Failure cause = cause_of({refusal, {}});
  fail(cause.code == refusal ? writing : "deliver messages", cause);
}

void KafkaProducer::fail(const std::string& action, const Failure& cause) {
  const auto& [code, detail] = cause;
  // A broker ends a transaction that is overdue by fencing its producer, as a rival's start does.
  if (is_overdue() && handle_.reports.lost_contact) handle_.fail(action, RD_KAFKA_RESP_ERR__TIMED_OUT);
  if (is_overdue()) {
    end_ = std::make_exception_ptr(TargetError(
        Recovery::stop, settings_.description(),
        fmt::format("a transaction took longer to send than transaction.timeout.ms, which is {}",
                    transaction_timeout_.count()),
        "raise transaction.timeout.ms in the target's URL, and transaction.max.timeout.ms on the brokers"));
  } else if (code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
             code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH) {
    is_fenced_ = true;
    end_ = std::make_exception_ptr(TargetTaken(
        settings_.description(),
        "this mirror is fenced: another process has begun to write as " + settings_.transactional_id()));
  }
  if (end_) std::rethrow_exception(end_);
  handle_.fail(action, code, detail);
}

}  // namespace redomirror
