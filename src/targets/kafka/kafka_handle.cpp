#include "targets/kafka/kafka_handle.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <thread>

#include "apply/errors.h"
#include "base/log.h"
#include "targets/kafka/listener_probe.h"

namespace redomirror {
namespace {

constexpr auto longest_kafka_wait = std::chrono::seconds(30);

KafkaOwned<rd_kafka_conf_t> client_configuration(const KafkaSettings& settings, KafkaHandle::Role role) {
  const bool writes = role == KafkaHandle::Role::producer;
  std::map<std::string, std::string> properties{{"bootstrap.servers", settings.brokers},
                                                {"client.id", "redomirror"},
                                                {"socket.nagle.disable", "true"},
                                                {"allow.auto.create.topics", "false"}};
  if (writes) {
    // A short queue spreads the rendering of a group over the time that its sending takes, and its messages
    // are still in the CPU's cache when they are compressed.
    const std::size_t queue_kb = std::max<std::size_t>(8192, settings.largest_message / 512);
    properties.insert({{"transactional.id", settings.transactional_id()},
                       {"transaction.timeout.ms", "900000"},  // The most that a broker allows by default.
                       {"partitioner", settings.partitioner()},
                       {"compression.type", "lz4"},
                       {"linger.ms", "100"},  // Full batches cost less, and a commit does not wait for this.
                       {"queue.buffering.max.kbytes", std::to_string(queue_kb)}});
  } else {
    const bool sees_all = role == KafkaHandle::Role::uncommitted_reader;
    properties.insert({{"isolation.level", sees_all ? "read_uncommitted" : "read_committed"},
                       {"enable.partition.eof", "true"},
                       {"auto.offset.reset", "error"},
                       {"fetch.wait.max.ms", "10"}});
  }
  for (const auto& [name, value] : settings.client_properties) {
    if (writes || name != "transactional.id") properties[name] = value;
  }
  if (writes) properties["delivery.report.only.error"] = "false";  // Each report frees its message's value.
  KafkaOwned<rd_kafka_conf_t> configuration(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const auto& [name, value] : properties) {
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), nullptr, 0);
    if (result == RD_KAFKA_CONF_OK) continue;
    throw UsageError("target",
                     name + (result == RD_KAFKA_CONF_UNKNOWN ? " is not a setting of a Kafka target"
                                                             : " has a value that librdkafka refuses"),
                     "see docs/kafka.md, and librdkafka's list of configuration properties");
  }
  return configuration;
}

const char* remedy_for(KafkaCode code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "give the mirror's user the permissions that docs/kafka.md lists";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "raise the brokers' transaction.max.timeout.ms, or lower transaction.timeout.ms in the target's "
             "URL";
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
      return "correct partitions and replication_factor in the target's URL";
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return "raise max.message.bytes on the topic, and message.max.bytes in the target's URL";
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      return "give the table another name with target_table, or delete the topic that is in the way";
    default: return "fix that on the cluster or in the target's URL: see docs/kafka.md";
  }
}

// These only say that another message has failed.
bool is_purge(KafkaCode code) {
  return code == RD_KAFKA_RESP_ERR__PURGE_QUEUE || code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
}

}  // namespace

void KafkaHandle::check_properties(const KafkaSettings& settings) {
  client_configuration(settings, Role::producer);
}

// Any other error would come again, and each try leaves aborted messages in the topics.
bool KafkaHandle::is_outage(KafkaCode code) {
  constexpr std::array outages{RD_KAFKA_RESP_ERR__TRANSPORT,
                               RD_KAFKA_RESP_ERR__RESOLVE,
                               RD_KAFKA_RESP_ERR__SSL,
                               RD_KAFKA_RESP_ERR__DESTROY,
                               RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN,
                               RD_KAFKA_RESP_ERR__TIMED_OUT,
                               RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE,
                               RD_KAFKA_RESP_ERR__MSG_TIMED_OUT,
                               RD_KAFKA_RESP_ERR__WAIT_COORD,
                               RD_KAFKA_RESP_ERR__WAIT_CACHE,
                               RD_KAFKA_RESP_ERR__PARTIAL,
                               RD_KAFKA_RESP_ERR__OUTDATED,
                               RD_KAFKA_RESP_ERR__STATE,
                               RD_KAFKA_RESP_ERR__CONFLICT,
                               RD_KAFKA_RESP_ERR__INCONSISTENT,
                               RD_KAFKA_RESP_ERR__UNKNOWN_BROKER,
                               RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC,
                               RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION,
                               RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET,
                               RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
                               RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
                               RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                               RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH,
                               RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH,
                               RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE,
                               RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
                               RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE,
                               RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE,
                               RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION,
                               RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS,
                               RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE,
                               RD_KAFKA_RESP_ERR_NOT_COORDINATOR,
                               RD_KAFKA_RESP_ERR_NOT_CONTROLLER,
                               RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
                               RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND,
                               RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR,
                               RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER,
                               RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID,
                               RD_KAFKA_RESP_ERR_INVALID_PRODUCER_ID_MAPPING,
                               RD_KAFKA_RESP_ERR_INVALID_TXN_STATE,
                               RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS,
                               RD_KAFKA_RESP_ERR_THROTTLING_QUOTA_EXCEEDED};
  return is_purge(code) || std::ranges::count(outages, code) > 0;
}

// librdkafka 2.0 may never finish this once a topic that it knew was deleted. No callback of ours is called
// from it, but it may still read the values of messages.
KafkaHandle::~KafkaHandle() {
  std::packaged_task<void()> task([handle = handle_, values = deliveries_] { rd_kafka_destroy(handle); });
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  done.wait_for(std::chrono::seconds(2));
}

KafkaHandle::KafkaHandle(const KafkaSettings& settings, Role role, const std::atomic<bool>& interrupted)
    : settings_(settings), interrupted_(interrupted) {
  auto configuration = client_configuration(settings, role);
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_log_cb(configuration.get(),
                           [](const rd_kafka_t*, int, const char*, const char* text) { log_debug(text); });
  rd_kafka_conf_set_error_cb(configuration.get(), [](rd_kafka_t*, int code, const char* text, void* self) {
    static_cast<KafkaHandle*>(self)->note_error(static_cast<KafkaCode>(code), text);
  });
  if (role == Role::producer) {
    rd_kafka_conf_set_dr_msg_cb(
        configuration.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
          static_cast<KafkaHandle*>(self)->deliveries().report(*message);
          Reports& noted = static_cast<KafkaHandle*>(self)->reports;
          if (message->err == 0 || (noted.delivery_error != 0 && !is_purge(noted.delivery_error))) return;
          noted.delivery_error = message->err;
          noted.undelivered_topic = rd_kafka_topic_name(message->rkt);
        });
  }
  std::array<char, 512> why{};
  handle_ = rd_kafka_new(role == Role::producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, configuration.get(),
                         why.data(), why.size());
  if (handle_ == nullptr) {
    throw UsageError(
        settings.description(), why.data(),
        std::string_view(why.data()).find("sasl.password") != std::string_view::npos
            ? "give sasl.username in the target's URL, and the password in password_file (--password-file)"
            : "fix the settings in the target's URL");
  }
  static_cast<void>(configuration.release());  // The handle owns it now.
}

// librdkafka tries a refused login again for ever. It has the same code for a connection that broke during a
// login, and marks that only in the text.
void KafkaHandle::note_error(KafkaCode code, std::string_view text) {
  const auto says = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if ((code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !says("Local: ")) ||
      (code == RD_KAFKA_RESP_ERR__SSL && says("certificate verify failed")))
    refusal_ = text;
  if (code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__BAD_MSG ||
      (code == RD_KAFKA_RESP_ERR__TRANSPORT && (says("Disconnected") || says("Receive failed"))))
    reports.last_hang_up = text;
  reports.lost_contact |= code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
  if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) reports.last_complaint = text;
}

KafkaOwned<rd_kafka_topic_t> KafkaHandle::topic(const std::string& name) {
  KafkaOwned<rd_kafka_topic_t> named(rd_kafka_topic_new(get(), name.c_str(), nullptr),
                                     rd_kafka_topic_destroy);
  if (!named) fail("name topic " + name, rd_kafka_last_error());
  return named;
}

KafkaCode KafkaHandle::ask_for_brokers(int timeout_ms) const {
  const rd_kafka_metadata_t* metadata = nullptr;
  const KafkaCode code = rd_kafka_metadata(get(), 0, nullptr, &metadata, timeout_ms);
  if (code == 0) rd_kafka_metadata_destroy(metadata);
  return code;
}

void KafkaHandle::log_in() {
  persist("reach a broker", [&](int timeout_ms) { return ask_for_brokers(timeout_ms); });
}

KafkaHandle::Answer KafkaHandle::request_topic(const std::string& action, rd_kafka_NewTopic_t* wanted,
                                               Creation creation) {
  const KafkaOwned<rd_kafka_AdminOptions_t> options(
      rd_kafka_AdminOptions_new(get(), RD_KAFKA_ADMIN_OP_CREATETOPICS), rd_kafka_AdminOptions_destroy);
  rd_kafka_AdminOptions_set_validate_only(options.get(), creation == Creation::trial ? 1 : 0, nullptr, 0);
  const KafkaOwned<rd_kafka_queue_t> answers(rd_kafka_queue_new(get()), rd_kafka_queue_destroy);
  rd_kafka_CreateTopics(get(), &wanted, 1, options.get(), answers.get());
  KafkaOwned<rd_kafka_event_t> answer(nullptr, rd_kafka_event_destroy);
  for (const SteadyTime began = real_clock().steady(); !answer; keep_waiting(action, began))
    answer.reset(rd_kafka_queue_poll(answers.get(), wait_slice_ms));

  if (const KafkaCode failure = rd_kafka_event_error(answer.get())) return {failure};
  std::size_t count = 0;
  const rd_kafka_topic_result_t** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &count);
  if (count != 1) return {RD_KAFKA_RESP_ERR__BAD_MSG};
  const char* detail = rd_kafka_topic_result_error_string(*results);
  return {rd_kafka_topic_result_error(*results), detail != nullptr ? detail : ""};
}

void KafkaHandle::require_right_protocol() {
  if (reports.last_hang_up.empty() || !refusal_.empty() || std::exchange(has_settled_protocol_, true)) return;
  const std::optional<std::string> other = other_security_protocol(settings_, interrupted_);
  if (!other) return;
  throw TargetError(Recovery::stop, settings_.description(),
                    "security.protocol is " + settings_.security_protocol() + ", but the brokers expect " +
                        *other + " at this address",
                    "correct security.protocol in the target's URL, or name the port of another listener");
}

void KafkaHandle::persist(const std::string& action, const std::function<KafkaCode(int)>& attempt) {
  constexpr int pause_ms = 20;
  const SteadyTime began = real_clock().steady();
  // A distant broker may need longer than a slice for one answer.
  for (int timeout_ms = wait_slice_ms;; timeout_ms = std::min(2 * timeout_ms, 8 * wait_slice_ms)) {
    const KafkaCode code = attempt(timeout_ms);
    if (code == 0) {
      has_settled_protocol_ = true;
      return;
    }
    rd_kafka_poll(get(), pause_ms);
    require_right_protocol();
    if (!is_outage(code) && code != RD_KAFKA_RESP_ERR__AUTHENTICATION) fail(action, code);
    keep_waiting(action, began, is_outage(code) ? code : RD_KAFKA_RESP_ERR__TRANSPORT);
  }
}

void KafkaHandle::keep_waiting(const std::string& action, SteadyTime last_progress, KafkaCode code) {
  rd_kafka_poll(get(), 0);
  if (!refusal_.empty() || interrupted_ || real_clock().steady() - last_progress > longest_kafka_wait)
    fail(action, code);
}

void KafkaHandle::fail(const std::string& action, KafkaCode code, const std::string& detail) const {
  if (!refusal_.empty()) {
    throw TargetError(Recovery::stop, settings_.description(), "cannot log in: " + refusal_,
                      "check the password, and the settings of SASL and TLS in the target's URL");
  }
  std::string problem = "cannot " + action + ": " + (detail.empty() ? rd_kafka_err2str(code) : detail);
  if (!is_outage(code)) throw TargetError(Recovery::stop, settings_.description(), problem, remedy_for(code));
  if (!reports.last_complaint.empty()) problem += " (" + reports.last_complaint + ")";
  throw TargetError(Recovery::reconnect, settings_.description(), problem,
                    "check that the brokers are up and can be reached");
}

}  // namespace redomirror
