#include "targets/kafka/kafka_reader.h"

#include <algorithm>
#include <span>

#include "apply/errors.h"

namespace redomirror {

int KafkaReader::partitions(const std::string& topic, bool must_exist) {
  const auto named = handle_.topic(topic);
  int count = 0;
  handle_.persist("look up topic " + topic, [&](int timeout_ms) {
    const rd_kafka_metadata_t* answer = nullptr;
    if (const KafkaCode code = rd_kafka_metadata(handle_.get(), 0, named.get(), &answer, timeout_ms))
      return code;
    const KafkaOwned<const rd_kafka_metadata_t> metadata(answer, rd_kafka_metadata_destroy);
    // A broker that has just started knows neither its peers nor any topic.
    if (metadata->broker_cnt == 0 || metadata->topic_cnt != 1) return RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE;
    const rd_kafka_metadata_topic_t& found = *metadata->topics;
    count = found.partition_cnt;
    if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !must_exist) return confirm_absence(topic);
    if (found.err != 0) return found.err;
    const bool is_led = count > 0 && std::ranges::all_of(std::span(found.partitions, count),
                                                         [](const auto& one) { return one.leader >= 0; });
    return is_led ? RD_KAFKA_RESP_ERR_NO_ERROR : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  });
  return count;
}

// A broker that has just started learns of its peers before it learns of the topics. The controller knows
// better, and tells by refusing to create the topic. If it refuses for another reason, the broker is
// believed.
KafkaCode KafkaReader::confirm_absence(const std::string& topic) {
  const KafkaOwned<rd_kafka_NewTopic_t> wanted(rd_kafka_NewTopic_new(topic.c_str(), 1, 1, nullptr, 0),
                                               rd_kafka_NewTopic_destroy);
  const KafkaCode code =
      handle_.request_topic("look up topic " + topic, wanted.get(), KafkaHandle::Creation::trial).code;
  if (code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  return KafkaHandle::is_outage(code) ? code : RD_KAFKA_RESP_ERR_NO_ERROR;
}

std::map<std::string, int> KafkaReader::topics() {
  std::map<std::string, int> counts;
  handle_.persist("list the topics", [&](int timeout_ms) {
    const rd_kafka_metadata_t* answer = nullptr;
    if (const KafkaCode code = rd_kafka_metadata(handle_.get(), 1, nullptr, &answer, timeout_ms)) return code;
    const KafkaOwned<const rd_kafka_metadata_t> metadata(answer, rd_kafka_metadata_destroy);
    for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt))
      counts[topic.topic] = topic.partition_cnt;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return counts;
}

// Offsets do not tell, since aborted messages take them too.
bool KafkaReader::has_messages(const std::string& topic) {
  struct Found : std::exception {};
  try {
    for (int partition = partitions(topic); partition-- > 0;) {
      const Offsets range = offsets(topic, partition);
      if (range.first < range.end)
        read(topic, partition, range.first, [](const KafkaMessageView&) { throw Found(); });
    }
  } catch (const Found&) {
    return true;
  }
  return false;
}

KafkaReader::Offsets KafkaReader::offsets(const std::string& topic, int partition) {
  Offsets found;
  handle_.persist("read topic " + topic, [&](int timeout_ms) {
    return rd_kafka_query_watermark_offsets(handle_.get(), topic.c_str(), partition, &found.first, &found.end,
                                            timeout_ms);
  });
  return found;
}

std::map<std::string, std::vector<std::int64_t>> KafkaReader::ends(const std::map<std::string, int>& topics) {
  std::map<std::string, Since> times;
  for (const auto& [topic, count] : topics) times[topic] = {count, RD_KAFKA_OFFSET_END};
  return first_offsets(times);
}

std::map<std::string, std::vector<std::int64_t>> KafkaReader::first_offsets(
    const std::map<std::string, Since>& topics) {
  constexpr int most_at_once = 500;  // librdkafka searches the list for each answer.
  std::map<std::string, std::vector<std::int64_t>> found;
  for (auto next = topics.begin(); next != topics.end();) {
    const KafkaOwned<rd_kafka_topic_partition_list_t> list(rd_kafka_topic_partition_list_new(0),
                                                           rd_kafka_topic_partition_list_destroy);
    for (; next != topics.end() && list->cnt < most_at_once; ++next) {
      rd_kafka_topic_partition_list_add_range(list.get(), next->first.c_str(), 0,
                                              next->second.partitions - 1);
      found[next->first].resize(next->second.partitions);
    }
    ask_for_offsets(*list, topics);
    for (const auto& one : std::span(list->elems, list->cnt)) found[one.topic].at(one.partition) = one.offset;
  }
  return found;
}

void KafkaReader::ask_for_offsets(rd_kafka_topic_partition_list_t& list,
                                  const std::map<std::string, Since>& times) {
  bool is_retry = false;
  handle_.persist("read the offsets of the topics", [&](int timeout_ms) {
    if (std::exchange(is_retry, true)) topics();  // The leaders may have changed.
    const std::span partitions(list.elems, list.cnt);
    for (auto& one : partitions) {
      one.offset = times.at(one.topic).time_ms;
      one.err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    if (const KafkaCode code = rd_kafka_offsets_for_times(handle_.get(), &list, timeout_ms)) return code;
    for (auto& one : partitions) {
      const std::int64_t asked = times.at(one.topic).time_ms;
      if (one.err != 0) return one.err;
      if (one.offset == asked) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;  // No broker has answered.
      if (one.offset < 0) one.offset = no_offset;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
}

void KafkaReader::read(const std::string& topic, int partition, std::int64_t from,
                       const std::function<void(const KafkaMessageView&)>& take) {
  const std::string action = "read topic " + topic;
  const auto named = handle_.topic(topic);
  if (rd_kafka_consume_start(named.get(), partition, from) != 0) handle_.fail(action, rd_kafka_last_error());
  const auto stop = [partition](rd_kafka_topic_t* started) { rd_kafka_consume_stop(started, partition); };
  const std::unique_ptr<rd_kafka_topic_t, decltype(stop)> reading(named.get(), stop);
  for (SteadyTime last_progress = real_clock().steady();;) {
    const KafkaOwned<rd_kafka_message_t> message(
        rd_kafka_consume(named.get(), partition, KafkaHandle::wait_slice_ms), rd_kafka_message_destroy);
    if (message) {
      if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return;
      if (message->err != 0) handle_.fail(action, message->err);
      KafkaMessageView view{{static_cast<const char*>(message->key), message->key_len}, std::nullopt};
      if (message->payload != nullptr)
        view.value.emplace(static_cast<const char*>(message->payload), message->len);
      take(view);
      last_progress = real_clock().steady();
    }
    handle_.keep_waiting(action, last_progress);
  }
}

std::map<std::string, std::string> KafkaReader::newest_of_each_key(const std::string& topic) {
  std::map<std::string, std::string> newest;
  const Offsets range = partitions(topic) > 0 ? offsets(topic, 0) : Offsets();
  if (range.first == range.end) return newest;
  read(topic, 0, range.first, [&](const KafkaMessageView& message) {
    newest.erase(std::string(message.key));
    if (message.value) newest.emplace(message.key, *message.value);
  });
  return newest;
}

// Commit markers and aborted messages take offsets too, so the search reaches ever further back.
std::optional<std::string> KafkaReader::last_value(const std::string& topic) {
  const Offsets range = partitions(topic) > 0 ? offsets(topic, 0) : Offsets();
  std::optional<std::string> last;
  for (std::int64_t reach = 16, from = range.end; !last && from > range.first; reach *= 16) {
    from = std::max(range.first, range.end - reach);
    read(topic, 0, from, [&](const KafkaMessageView& message) { last = message.value; });
  }
  if (last || range.first == 0) return last;
  throw TargetError(
      Recovery::stop, handle_.settings().description(),
      "the position in topic " + topic + " has expired or was deleted",
      "give that topic cleanup.policy=compact; delete it only if every change may be sent again");
}

}  // namespace redomirror
