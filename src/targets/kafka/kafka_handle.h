// One of librdkafka's clients, with the rules for waiting and for telling an outage from a lasting fault.
#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "targets/kafka/deliveries.h"
#include "targets/kafka/kafka_settings.h"

namespace redomirror {

template <class T>
using KafkaOwned = std::unique_ptr<T, void (*)(T*)>;
using KafkaCode = rd_kafka_resp_err_t;

struct KafkaMessageView {
  std::string_view key;                   // Empty for none.
  std::optional<std::string_view> value;  // Nothing for a tombstone.
};

class KafkaHandle {
 public:
  enum class Role : std::uint8_t { producer, committed_reader, uncommitted_reader };

  // Waits are cut into slices, so that an interrupt is noticed.
  static constexpr int wait_slice_ms = 500;

  KafkaHandle(const KafkaSettings& settings, Role role, const std::atomic<bool>& interrupted);
  KafkaHandle(const KafkaHandle&) = delete;
  KafkaHandle& operator=(const KafkaHandle&) = delete;
  ~KafkaHandle();

  static void check_properties(const KafkaSettings& settings);  // Throws UsageError.
  static bool is_outage(KafkaCode code);

  rd_kafka_t* get() const { return handle_; }
  Deliveries& deliveries() { return *deliveries_; }
  const KafkaSettings& settings() const { return settings_; }
  KafkaOwned<rd_kafka_topic_t> topic(const std::string& name);
  KafkaCode ask_for_brokers(int timeout_ms) const;

  // The rest throws TargetError.

  void log_in();
  struct Answer {
    KafkaCode code = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::string detail{};
  };
  enum class Creation : std::uint8_t { real, trial };
  Answer request_topic(const std::string& action, rd_kafka_NewTopic_t* wanted, Creation creation);
  // Repeats `attempt`, which is given a timeout, for as long as an outage is worth waiting for.
  void persist(const std::string& action, const std::function<KafkaCode(int timeout_ms)>& attempt);
  // Between two slices of a wait. Throws if nothing has moved for too long, or a broker has refused us.
  void keep_waiting(const std::string& action, SteadyTime last_progress,
                    KafkaCode code = RD_KAFKA_RESP_ERR__TIMED_OUT);
  [[noreturn]] void fail(const std::string& action, KafkaCode code, const std::string& detail = {}) const;

  // What librdkafka has reported while it was polled.
  struct Reports {
    bool lost_contact = false;
    std::string last_complaint{};
    std::string last_hang_up{};  // Of those, the last about a connection that had been accepted.
    KafkaCode delivery_error = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::string undelivered_topic{};
  };
  Reports reports;

 private:
  void require_right_protocol();
  void note_error(KafkaCode code, std::string_view text);

  const KafkaSettings& settings_;
  const std::atomic<bool>& interrupted_;
  std::string refusal_;                // Of our login, or of the broker's certificate.
  bool has_settled_protocol_ = false;  // A broker has answered, or the other protocols were tried.
  std::shared_ptr<Deliveries> deliveries_ = std::make_shared<Deliveries>();
  rd_kafka_t* handle_ = nullptr;
};

}  // namespace redomirror
