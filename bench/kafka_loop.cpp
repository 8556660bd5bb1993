// The baseline of the Kafka benchmark: a bare transactional producer, fed from memory.
//
// Usage: kafka-loop BROKERS TOPIC MESSAGES_A_TRANSACTION < FILE. The file has a key and a value on each line,
// parted by a tab; no value is a tombstone. It prints the seconds from the first message to the last commit.
#include <librdkafka/rdkafka.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

namespace {

void require(bool holds, const char* problem) {
  if (holds) return;
  std::cerr << "kafka-loop: " << problem << '\n';
  std::exit(1);
}

void require(rd_kafka_error_t* error) { require(error == nullptr, rd_kafka_error_string(error)); }

// With the settings of the Kafka target, but for a longer queue, which lets it run further ahead.
rd_kafka_t* open_producer(const char* brokers, const char* id) {
  rd_kafka_conf_t* configuration = rd_kafka_conf_new();
  for (const auto& [name, value] : {std::pair{"bootstrap.servers", brokers},
                                    {"transactional.id", id},
                                    {"transaction.timeout.ms", "900000"},
                                    {"partitioner", "murmur2_random"},
                                    {"compression.type", "lz4"},
                                    {"linger.ms", "100"},
                                    {"socket.nagle.disable", "true"},
                                    {"queue.buffering.max.kbytes", "65536"}})
    require(rd_kafka_conf_set(configuration, name, value, nullptr, 0) == RD_KAFKA_CONF_OK, name);
  rd_kafka_t* producer = rd_kafka_new(RD_KAFKA_PRODUCER, configuration, nullptr, 0);
  require(producer != nullptr, "no producer");
  require(rd_kafka_init_transactions(producer, -1));
  return producer;
}

}  // namespace

int main(int count, char** arguments) {
  require(count == 4, "give BROKERS TOPIC MESSAGES_A_TRANSACTION");
  const std::size_t at_once = std::stoul(arguments[3]);
  std::ios::sync_with_stdio(false);
  std::vector<std::pair<std::string, std::string>> messages;
  for (std::string key, value; std::getline(std::cin, key, '\t') && std::getline(std::cin, value);)
    messages.emplace_back(key, value);
  rd_kafka_t* producer = open_producer(arguments[1], arguments[2]);
  rd_kafka_topic_t* topic = rd_kafka_topic_new(producer, arguments[2], nullptr);
  const rd_kafka_metadata_t* metadata = nullptr;
  require(rd_kafka_metadata(producer, 0, topic, &metadata, 30'000) == 0, "no answer about the topic");
  rd_kafka_metadata_destroy(metadata);

  const auto began = std::chrono::steady_clock::now();
  for (std::size_t at = 0; at < messages.size(); ++at) {
    if (at % at_once == 0) require(rd_kafka_begin_transaction(producer));
    auto& [key, value] = messages[at];
    const int failed = rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_BLOCK,
                                        value.empty() ? nullptr : value.data(), value.size(), key.data(),
                                        key.size(), nullptr);
    require(failed == 0, "a message was refused");
    if ((at + 1) % at_once == 0 || at + 1 == messages.size())
      require(rd_kafka_commit_transaction(producer, -1));
  }
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() << '\n';
  rd_kafka_topic_destroy(topic);
  rd_kafka_destroy(producer);
}
